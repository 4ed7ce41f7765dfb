# What the bag of features and the occlusion test each add to sp-bof, over three seeds.
trackers:         # the runs to make; `set` changes a tracker's settings
  - sp-bof
  - {tracker: sp-bof, set: {mu2: 0}}  # without the bag of features
  - {tracker: sp-bof, set: {occlusion: false}}  # without the occlusion test
seeds: [0, 1, 2]  # every run is repeated with each of these random seeds
baseline: sp-bof  # the run that the others are compared with
