# hcf-fast with each of its parts switched off in turn.
trackers:           # the runs to make; `set` changes settings, which block-hcf-plus.yaml explains
  - hcf-fast
  - {tracker: hcf-fast, name: fast-no-first-frame, set: {first_frame_share: 0}}
  - {tracker: hcf-fast, name: fast-no-sizing, set: {sizing.enabled: false}}
  - {tracker: hcf-fast, name: fast-no-occlusion, set: {occlusion.enabled: false}}
  - {tracker: hcf-fast, name: fast-no-recovery, set: {recovery.enabled: false}}
  - {tracker: hcf-fast, name: fast-no-cuts, set: {occlusion.cut_above: 2}}  # 2 can never be exceeded
baseline: hcf-fast  # the run that the others are compared with
