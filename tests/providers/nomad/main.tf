terraform {
  required_providers {
    nomad = { source = "hashicorp/nomad" }
  }
}

resource "nomad_namespace" "daily" {
  name = "daily"
}
