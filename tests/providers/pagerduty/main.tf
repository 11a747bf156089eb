terraform {
  required_providers {
    pagerduty = { source = "PagerDuty/pagerduty" }
  }
}

resource "pagerduty_team" "daily" {
  name = "daily"
}
