terraform {
  required_providers {
    awscc = { source = "hashicorp/awscc" }
  }
}

resource "awscc_sns_topic" "daily" {
  topic_name = "daily"
}
