# For a provider's own repository: tries each pull request's build on the issues that it says it fixes.
# The token is read-only, since the build is the pull request's code. forks-publish.yml posts the result.
name: tfsleuth verify

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]

permissions: {}

concurrency:
  group: tfsleuth-verify-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    name: Verify
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # for the base commit
      issues: read # for the reports
      pull-requests: read # for the description
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: CGO_ENABLED=0 go build -o "$RUNNER_TEMP/provider" .
      - uses: tfsleuth/tfsleuth@v0
        id: tfsleuth
        with:
          provider_binary: acme/dns=${{ runner.temp }}/provider
          post: false
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.tfsleuth.outputs.report != '' }}
        with:
          name: tfsleuth
          path: ${{ steps.tfsleuth.outputs.report }}
          overwrite: true
