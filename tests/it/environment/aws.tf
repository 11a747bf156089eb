provider "aws" {
  profile             = "live"
  allowed_account_ids = ["111111111111"]
  endpoints {
    s3 = "http://localhost:4566"
  }
}

provider "aws" {
  alias  = "audit"
  region = "eu-west-1"
  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/deploy"
  }
}

locals {
  trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role" "main" {
  name               = "same-name"
  assume_role_policy = local.trust
}

resource "aws_iam_role" "audit" {
  provider           = aws.audit
  name               = "same-name"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "managed" {
  role       = aws_iam_role.main.name
  policy_arn = "arn:aws:iam::aws:policy/ReadOnlyAccess"
}

resource "aws_s3_bucket" "assets" {
  bucket = "assets"
}

resource "aws_s3_object" "index" {
  bucket  = aws_s3_bucket.assets.id
  key     = "site/index.html"
  content = "hello"
}

resource "aws_accessanalyzer_analyzer" "unknown_to_moto" {
  analyzer_name = "main"
}
