terraform {
  required_providers {
    azuread = { source = "hashicorp/azuread" }
  }
}

resource "azuread_group" "daily" {
  display_name     = "daily"
  security_enabled = true
}
