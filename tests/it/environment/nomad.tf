terraform {
  required_providers {
    # Later releases drop the body of a 500.
    http = { source = "hashicorp/http", version = "3.2.1" }
  }
}

data "http" "register" {
  url    = "http://127.0.0.1:4646/v1/jobs"
  method = "POST"
  request_body = jsonencode({
    Job = {
      ID         = "ledger"
      NodePool   = "absent"
      TaskGroups = [{ Name = "main", Tasks = [{ Name = "main", Driver = "docker" }] }]
    }
  })

  lifecycle {
    postcondition {
      condition     = self.status_code == 200
      error_message = self.response_body
    }
  }
}
