terraform {
  required_providers {
    vault = { source = "hashicorp/vault" }
  }
}

resource "vault_mount" "daily" {
  path = "daily"
  type = "kv"
}
