self-hosted-runner:
  # GitHub hosts it, but it is newer than actionlint's list.
  labels: [ubuntu-26.04]
