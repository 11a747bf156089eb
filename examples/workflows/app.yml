# Answers issues as a GitHub App, which needs read and write access to issues.
name: tfsleuth issues as an App

on:
  issues:
    types: [opened, edited, reopened, labeled]

permissions: {}

concurrency: tfsleuth-issue-${{ github.event.issue.number }}

jobs:
  triage:
    name: Triage
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment: tfsleuth # holds the App's key
    permissions:
      contents: read # for tfsleuth.toml
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: tfsleuth/tfsleuth@v0
        with:
          app_id: ${{ vars.TFSLEUTH_APP_ID }}
          app_private_key: ${{ secrets.TFSLEUTH_APP_PRIVATE_KEY }}
