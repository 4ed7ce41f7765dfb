# Chu et al.'s ablations: no blocks, and locating with one block instead of three.
trackers:            # the runs to make; `set` changes a tracker's settings
  - block-hcf
  - {tracker: block-hcf, name: no-blocks, set: {blocks: false}}
  - {tracker: block-hcf, name: one-block, set: {fused_blocks: 1}}
baseline: no-blocks  # the run that the others are compared with
