# What no other test does: the published Action and binary, on the default source.
name: Smoke

on:
  schedule:
    - cron: "29 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: smoke

jobs:
  smoke:
    strategy:
      fail-fast: false
      matrix:
        engine: [terraform, opentofu]
    runs-on: ubuntu-latest
    timeout-minutes: 12 # too short to compile, so a missing image and binary fail it
    env:
      ENGINE: ${{ matrix.engine }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Write a root with a provider and a registry module
        run: |
          mkdir smoke
          cat >smoke/main.tf <<'END'
          terraform {
            required_providers {
              random = { source = "hashicorp/random", version = "3.6.0" }
            }
          }
          resource "random_pet" "name" {}
          module "label" {
            source  = "cloudposse/label/null"
            version = "0.25.0"
          }
          END
      - id: canary
        uses: tfsleuth/tfsleuth@v0
        with:
          directory: smoke
          engine: ${{ matrix.engine }}
          on_schedule: canary
          post: false
          cache: false
      - run: test "$VERDICT" = safe
        env:
          VERDICT: ${{ steps.canary.outputs.verdict }}
      - name: Run the README's report with the released binary
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --pattern "tfsleuth-$(uname -m)-linux.tar.gz" --output - | tar -xz tfsleuth
          ./tfsleuth triage examples/reports/random-password.md --engine "$ENGINE" --format json >report.json
          jq --exit-status '.bisection.first_bad == "3.5.0"' report.json

  # One resource on the newest release of each provider in docs/environments.md.
  providers:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Plan each with the released binary
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          gh release download --pattern "tfsleuth-$(uname -m)-linux.tar.gz" --output - | tar -xz tfsleuth
          .ci/providers ./tfsleuth
