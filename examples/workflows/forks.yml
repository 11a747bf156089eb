# Checks each pull request with a read-only token. forks-publish.yml posts the result.
name: tfsleuth check

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions: {}

concurrency:
  group: tfsleuth-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: Check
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
        id: tfsleuth
        with:
          post: false
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.tfsleuth.outputs.report != '' }}
        with:
          name: tfsleuth
          path: ${{ steps.tfsleuth.outputs.report }}
          overwrite: true
