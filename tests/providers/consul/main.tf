terraform {
  required_providers {
    consul = { source = "hashicorp/consul" }
  }
}

resource "consul_acl_policy" "daily" {
  name  = "daily"
  rules = "operator = \"read\""
}
