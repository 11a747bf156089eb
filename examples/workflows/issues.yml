# Reproduces and bisects each bug report, and answers on the issue.
name: tfsleuth issues

on:
  issues:
    types: [opened, edited, reopened, labeled]
  issue_comment:
    types: [created, edited]
  schedule:
    - cron: "17 5 * * *" # tries reproduced issues on new releases, and saves the cache

permissions: {}

jobs:
  triage:
    name: Triage
    # Saves a runner for other people's comments. tfsleuth makes its own checks.
    if: >-
      !github.event.issue.pull_request && (!github.event.comment
      || github.event.comment.user.id == github.event.issue.user.id
      || contains(github.event.comment.body, '/tfsleuth'))
    runs-on: ubuntu-latest
    timeout-minutes: 100
    # A newer run replaces a waiting one, so each command has a queue of its own.
    concurrency: >-
      tfsleuth-issue-${{ github.event.issue.number }}-${{
      contains(github.event.comment.body, '/tfsleuth') && github.event.comment.id }}
    permissions:
      contents: read # for tfsleuth.toml
      issues: write # for the comment and labels
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: tfsleuth/tfsleuth@v0
        with:
          on_schedule: recheck
