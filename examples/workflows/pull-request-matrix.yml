# Splits a pull request's roots among four jobs, and posts one comment.
name: tfsleuth check in shards

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions: {}

concurrency:
  group: tfsleuth-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  shard:
    name: Shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # for the snapshots
      contents: read # for the base commit
      pull-requests: read # for the labels
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: tfsleuth/tfsleuth@v0
        id: tfsleuth
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.tfsleuth.outputs.report != '' }}
        with:
          name: tfsleuth-${{ matrix.shard }}
          path: ${{ steps.tfsleuth.outputs.report }}
          overwrite: true

  publish:
    name: Check
    needs: shard
    # A required job that is skipped counts as passed. This one fails if a shard is missing.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      pull-requests: write # for the comment
      checks: write # for the check run and its annotations
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: tfsleuth-*
          path: ${{ runner.temp }}/reports
      - uses: tfsleuth/tfsleuth@v0
        with:
          reports: ${{ runner.temp }}/reports
