terraform {
  required_providers {
    cloudflare = { source = "cloudflare/cloudflare" }
  }
}

resource "cloudflare_filter" "daily" {
  zone_id    = "0123456789abcdef0123456789abcdef"
  expression = "ip.src eq 192.0.2.1"
}
