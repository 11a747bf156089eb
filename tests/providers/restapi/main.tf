terraform {
  required_providers {
    restapi = { source = "Mastercard/restapi" }
  }
}

provider "restapi" {
  uri = "https://api.example.com"
}

resource "restapi_object" "daily" {
  path = "/things"
  data = jsonencode({ id = "daily" })
}
