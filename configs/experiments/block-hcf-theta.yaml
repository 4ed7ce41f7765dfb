# block-hcf's occlusion thresholds, chosen on OTB2013 and reported on the other sequences.
trackers:  # `sweep` makes a run for each combination of values
  - tracker: block-hcf
    sweep: {theta1: [1.15, 1.32, 1.5], theta2: [0.66, 0.78, 0.87]}
choose_on: {attributes: [OTB2013], by: auc}  # the best combination is chosen by AUC on these sequences
baseline: block-hcf_theta1=1.32_theta2=0.78  # the paper's values, which the best is compared with
