# Posts what forks.yml or a provider's workflow found. It checks out nothing and runs nothing of
# the pull request's, and the event alone decides which pull request gets the comment.
name: tfsleuth publish

on: # zizmor: ignore[dangerous-triggers] the report is only read, as untrusted data
  workflow_run:
    workflows: [tfsleuth check, tfsleuth verify, tfsleuth release-check]
    types: [completed]

permissions: {}

concurrency: tfsleuth-publish-${{ github.event.workflow_run.id }}

jobs:
  publish:
    name: Publish
    if: contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # for the other run's artifact
      pull-requests: write # for the comment
      checks: write # for the check run and its annotations
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: tfsleuth
          path: ${{ runner.temp }}/reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: tfsleuth/tfsleuth@v0
        with:
          reports: ${{ runner.temp }}/reports
