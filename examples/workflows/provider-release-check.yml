# For a provider's own repository: plans the last release's documented examples with each pull request's build.
# The token is read-only, since the build is the pull request's code. forks-publish.yml posts the result.
name: tfsleuth release-check

on:
  pull_request:

permissions: {}

concurrency:
  group: tfsleuth-release-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  release-check:
    name: Release check
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read # for the base commit and the release's tag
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
          release_check: latest
          provider_binary: acme/dns=${{ runner.temp }}/provider
          post: false
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.tfsleuth.outputs.report != '' }}
        with:
          name: tfsleuth
          path: ${{ steps.tfsleuth.outputs.report }}
          overwrite: true
