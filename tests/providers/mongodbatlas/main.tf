terraform {
  required_providers {
    mongodbatlas = { source = "mongodb/mongodbatlas" }
  }
}

resource "mongodbatlas_project" "daily" {
  name   = "daily"
  org_id = "0123456789abcdef01234567"
}
