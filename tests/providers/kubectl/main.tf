terraform {
  required_providers {
    kubectl = { source = "alekc/kubectl" }
  }
}

resource "kubectl_manifest" "daily" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "Namespace", metadata = { name = "daily" } })
}
