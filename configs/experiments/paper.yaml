# A paper's results section on OTB2015, LaSOT, UAV123 and NfS. Copy it, and add your own tracker.
benchmarks: [otb2015, lasot, uav123, nfs]  # every tracker runs on each of these
trackers:            # the runs to make; `set` changes a tracker's settings
  - hcf-fast
  - {tracker: hcf-fast, name: fixed-size, set: {sizing.enabled: false}}
  - {tracker: hcf-fast, name: no-recovery, set: {recovery.enabled: false}}
published: [ATOM, DiMP50, SiamBAN, SiamFDB, OSTrack-256-rerun, HCF, ARCF]  # trackers whose scores ship with otbrun
reported: [ATOM, DiMP50, KeepTrack, OSTrack-256, ARTrack-256]  # trackers whose scores are quoted from papers
baseline: hcf-fast   # the run that the others are compared with
highlight: hcf-fast  # the run that is emphasised in the report
figures:             # each is written to figures/<name>.pdf
  success: {plots: success, caption: Success plots. The legends give the area under each curve.}
  attributes:
    plots: radar
    benchmarks: [otb2015, lasot]
    caption: AUC on each attribute. Each spoke runs from the lowest score on it to the highest.
