terraform {
  required_providers {
    auth0 = { source = "auth0/auth0" }
  }
}

resource "auth0_role" "daily" {
  name = "daily"
}
