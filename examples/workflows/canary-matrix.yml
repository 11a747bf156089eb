# The canary for many roots: four jobs run them, and a fifth keeps the issues.
name: tfsleuth canary in shards

on:
  schedule:
    - cron: "43 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency: tfsleuth-canary

jobs:
  shard:
    name: Shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # for the snapshots
      contents: read # for the roots
      issues: read # for what earlier runs left in the issues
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
    name: Publish
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # for tfsleuth.toml
      issues: write # for the issues
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: tfsleuth-*
          path: ${{ runner.temp }}/reports
      - uses: tfsleuth/tfsleuth@v0
        with:
          reports: ${{ runner.temp }}/reports
