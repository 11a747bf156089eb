provider "vault" {
  address = "https://vault.example:8200"
  auth_login_userpass {
    username = "deploy"
  }
}

resource "vault_mount" "apps" {
  path = "apps"
  type = "transit"
}

resource "vault_generic_secret" "key" {
  path      = "secret/key"
  data_json = jsonencode({ key = "made-up" })
}

resource "vault_policy" "mistaken" {
  name   = "mistaken"
  policy = "path \"apps/*\" { capabilities = [\"peruse\"] }"
}
