terraform {
  required_providers {
    databricks = { source = "databricks/databricks" }
  }
}

resource "databricks_job" "daily" {
  name = "daily"
}
