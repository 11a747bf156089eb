terraform {
  required_providers {
    google-beta = { source = "hashicorp/google-beta" }
  }
}

resource "google_pubsub_topic" "daily" {
  provider = google-beta
  name     = "daily"
}
