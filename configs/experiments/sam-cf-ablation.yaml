# sam-cf with each interaction between the filter and SAM changed or switched off in turn.
trackers:         # the runs to make; `set` changes settings, which sam-cf.yaml explains
  - sam-cf
  - {tracker: sam-cf, name: sam-cf-no-feedback, set: {feedback.enabled: false}}  # the mask does not correct the filter
  # the mask's box and the filter's box have equal weight
  - {tracker: sam-cf, name: sam-cf-even-shares, set: {fusion.steepness: 0}}
  - tracker: sam-cf
    name: sam-cf-unguarded-mask  # the filter does not help to choose, check or crop the mask
    set: {mask_choice.overlap_weight: 0, mask_choice.min_support: 0, feedback.memory_margin: null}
  - {tracker: sam-cf, name: sam-cf-every-frame, set: {sam.every: 1}}  # SAM runs in every frame
baseline: sam-cf  # the run that the others are compared with
