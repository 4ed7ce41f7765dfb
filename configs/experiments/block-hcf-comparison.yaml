# Chu et al.'s Figures 3 to 5.
trackers:             # the runs to make; `set` changes a tracker's settings
  - block-hcf
  - {tracker: block-hcf, name: one-block, set: {fused_blocks: 1}}
published: [HCF, MEEM, KCF, SCM, TLD, Struck]  # trackers whose scores ship with otbrun
imported: [TGPR]      # no TGPR scores ship with otbrun, so it is shown only if you have imported its results
baseline: block-hcf   # the run that the others are compared with
highlight: block-hcf  # the run that is emphasised in the report
figures:              # each figure's plots, attributes and trackers; OCC is occlusion, and FM is fast motion
  figure-3:
    plots: [success, precision]
    trackers: &compared [block-hcf, HCF, MEEM, KCF, TGPR, SCM, TLD*, Struck*]
  figure-4: {plots: precision, attributes: [OCC, FM], trackers: *compared}
  figure-5: {plots: precision, attributes: [OCC, FM], trackers: [block-hcf, one-block]}
