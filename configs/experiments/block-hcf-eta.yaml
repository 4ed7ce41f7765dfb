# block-hcf's learning rates, chosen on OTB2013 and reported on the other sequences.
trackers:  # `sweep` makes a run for each combination of values
  - tracker: block-hcf
    sweep: {eta_clear: [0.01, 0.03, 0.05], eta_occluded: [0.04, 0.08, 0.12]}
choose_on: {attributes: [OTB2013], by: auc}  # the best combination is chosen by AUC on these sequences
baseline: block-hcf_eta_clear=0.03_eta_occluded=0.08  # the default values, which the best is compared with
