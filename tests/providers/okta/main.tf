terraform {
  required_providers {
    okta = { source = "okta/okta" }
  }
}

resource "okta_group" "daily" {
  name = "daily"
}
