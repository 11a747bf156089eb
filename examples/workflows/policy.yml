# Runs conftest and Checkov on each pull request's plans, with no credentials.
name: policy

on: pull_request

permissions: {}

concurrency:
  group: policy-${{ github.ref }}
  cancel-in-progress: true

jobs:
  policy:
    name: Policy
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # for the snapshots
      contents: read # for the base commit
      pull-requests: read # for the labels
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: tfsleuth/tfsleuth@v0
        with:
          post: false
          plans: plans
      - if: hashFiles('plans/*.json') != ''
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/tools" --override-channels --channel conda-forge conftest checkov
          "$RUNNER_TEMP/tools/bin/conftest" test --policy policy plans/*.json
          "$RUNNER_TEMP/tools/bin/checkov" --framework terraform_plan --directory plans
