terraform {
  required_providers {
    keycloak = { source = "keycloak/keycloak" }
  }
}

resource "keycloak_realm" "daily" {
  realm = "daily"
}
