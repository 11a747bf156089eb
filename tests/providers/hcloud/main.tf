terraform {
  required_providers {
    hcloud = { source = "hetznercloud/hcloud" }
  }
}

resource "hcloud_network" "daily" {
  name     = "daily"
  ip_range = "10.0.0.0/16"
}
