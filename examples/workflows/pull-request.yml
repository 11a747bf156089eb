# Checks each pull request. A fork's gets the job summary and annotations;
# for a comment there too, use forks.yml with forks-publish.yml.
name: tfsleuth check

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main] # saves the cache that pull requests read
  issue_comment:
    types: [created] # for /tfsleuth retry

permissions: {}

jobs:
  check:
    name: Check
    if: >-
      !github.event.comment
      || (github.event.issue.pull_request && contains(github.event.comment.body, '/tfsleuth'))
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency:
      group: tfsleuth-check-${{ github.event.comment.id || github.ref }}
      cancel-in-progress: true
    permissions:
      actions: read # for the snapshots
      contents: read # for the base commit
      pull-requests: write # for the comment
      checks: write # for the check run and its annotations
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: tfsleuth/tfsleuth@v0
