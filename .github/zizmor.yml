rules:
  unpinned-uses:
    config:
      policies:
        # The example workflows name these by tag, as people paste them.
        actions/*: ref-pin
        tfsleuth/tfsleuth: ref-pin
