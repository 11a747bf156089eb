terraform {
  required_providers {
    azapi = { source = "Azure/azapi" }
  }
}

resource "azapi_resource" "daily" {
  type     = "Microsoft.Resources/resourceGroups@2021-04-01"
  name     = "daily"
  location = "westeurope"
}
