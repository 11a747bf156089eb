# Tries newer providers each day, and keeps one issue for each that breaks a root.
name: tfsleuth canary

on:
  schedule:
    - cron: "43 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency: tfsleuth-canary

jobs:
  canary:
    name: Canary
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # for the snapshots
      contents: read # for the roots
      issues: write # for the issues
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: tfsleuth/tfsleuth@v0
        with:
          on_schedule: canary
