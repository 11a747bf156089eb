unit "web" {
  source = "git::https://127.0.0.1:1/units.git//web?ref=v1"
  path   = "web"
}
