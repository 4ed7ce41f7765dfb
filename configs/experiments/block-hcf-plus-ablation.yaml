# block-hcf-plus with each of its parts switched off in turn.
trackers:                 # the runs to make; `set` changes settings, which block-hcf-plus.yaml explains
  - block-hcf-plus
  - {tracker: block-hcf-plus, name: plus-no-first-frame, set: {first_frame_share: 0}}
  - {tracker: block-hcf-plus, name: plus-no-regularisation, set: {relative_regularisation: 0}}
  - {tracker: block-hcf-plus, name: plus-no-sizing, set: {sizing.enabled: false}}
  - {tracker: block-hcf-plus, name: plus-no-occlusion, set: {occlusion.enabled: false}}
  - {tracker: block-hcf-plus, name: plus-no-recovery, set: {recovery.enabled: false}}
  - {tracker: block-hcf-plus, name: plus-no-dino, set: {layers.dino7.weight: 0}}
baseline: block-hcf-plus  # the run that the others are compared with
