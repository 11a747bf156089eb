terraform {
  required_providers {
    datadog = { source = "DataDog/datadog" }
  }
}

resource "datadog_monitor" "daily" {
  name    = "daily"
  type    = "metric alert"
  message = "Look at it"
  query   = "avg(last_1h):avg:system.load.1{*} > 4"
}
