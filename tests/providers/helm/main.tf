terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
  }
}

resource "helm_release" "daily" {
  name       = "daily"
  repository = "https://charts.example.com"
  chart      = "daily"
  version    = "1.0.0"
}
