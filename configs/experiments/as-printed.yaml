# Both papers' methods as published, except that block-hcf-paper uses VGG-16 instead of VGG-19.
trackers:  # the runs to make; `set` changes a tracker's settings
  - {tracker: block-hcf-paper, name: block-hcf-paper-vgg16, set: {backbone: vgg16}}
  - sp-bof-paper
baseline: block-hcf-paper-vgg16  # the run that the others are compared with
