terraform {
  required_providers {
    dns = { source = "hashicorp/dns" }
  }
}

resource "dns_a_record_set" "daily" {
  zone      = "example.com."
  name      = "daily"
  addresses = ["192.0.2.1"]
}
