# Applies the default branch, and leaves a snapshot for pull requests to plan on.
name: apply

on:
  push:
    branches: [main]

permissions: {}

concurrency: apply

jobs:
  apply:
    name: Apply
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # for the root
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@b9cd54a3c349d3f38e8881555d616ced269862dd # v3.1.2
        with:
          terraform_wrapper: false # it would copy the state into the step's outputs
      # Sign in to the cloud and the backend here.
      - run: terraform init && terraform apply -auto-approve -var-file=prod.tfvars
        working-directory: envs/app
      - uses: tfsleuth/tfsleuth@v0
        if: ${{ !cancelled() }} # a failed apply changes the state too
        with:
          snapshot: envs/app
          var_files: prod.tfvars
