terraform {
  required_providers {
    newrelic = { source = "newrelic/newrelic" }
  }
}

resource "newrelic_alert_policy" "daily" {
  name = "daily"
}
