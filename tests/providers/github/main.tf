terraform {
  required_providers {
    github = { source = "integrations/github" }
  }
}

provider "github" {
  owner = "daily"
}

resource "github_repository" "daily" {
  name = "daily"
}
