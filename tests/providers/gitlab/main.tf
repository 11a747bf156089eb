terraform {
  required_providers {
    gitlab = { source = "gitlabhq/gitlab" }
  }
}

resource "gitlab_group" "daily" {
  name = "daily"
  path = "daily"
}
