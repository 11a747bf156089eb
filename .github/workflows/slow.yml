name: Slow tests

on:
  schedule:
    - cron: "43 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

concurrency: slow

jobs:
  slow:
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/slow, .ci/score]
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      SCRIPT: ${{ matrix.script }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Allow user namespaces, for bubblewrap
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: '"$SCRIPT"'
