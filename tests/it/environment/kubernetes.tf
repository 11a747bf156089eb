provider "kubernetes" {
  host = "https://cluster.example"
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
  }
}

provider "helm" {
  kubernetes {
    config_path = "~/.kube/config"
  }
}

resource "kubernetes_namespace" "shop" {
  metadata {
    name = "shop"
  }
}

resource "kubernetes_deployment" "web" {
  metadata {
    name      = "web"
    namespace = kubernetes_namespace.shop.id
  }
  spec {
    replicas = 2
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "web"
          image = "example/web"
        }
      }
    }
  }
}

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = "default" }
    data       = { colour = "blue" }
  }
}

resource "helm_release" "local" {
  name      = "local"
  chart     = "./chart"
  namespace = kubernetes_namespace.shop.id
}
