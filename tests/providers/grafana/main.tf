terraform {
  required_providers {
    grafana = { source = "grafana/grafana" }
  }
}

resource "grafana_folder" "daily" {
  title = "daily"
}
