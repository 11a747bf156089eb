# issues.yml for a provider's own repository. The answer also says when the default branch has a fix,
# and `/tfsleuth bisect --commits` adds the commits with the cause and the fix.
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
          fetch-depth: 0 # the commits and their tags
          persist-credentials: false # or the build could read the token
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: tfsleuth/tfsleuth@v0
        with:
          on_schedule: recheck
          build: CGO_ENABLED=0 go build -o "$TFSLEUTH_OUTPUT" .
