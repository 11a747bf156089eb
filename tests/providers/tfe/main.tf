terraform {
  required_providers {
    tfe = { source = "hashicorp/tfe" }
  }
}

resource "tfe_workspace" "daily" {
  name         = "daily"
  organization = "daily"
}
