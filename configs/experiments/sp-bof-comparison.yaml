# Qiu et al.'s Table 1 (sequences-success.tex) and Figure 4, on their three sequences.
trackers:                     # the runs to make; `set` changes a tracker's settings
  - sp-bof
  - {tracker: sp-bof, name: superpixels-only, set: {mu2: 0}}  # close to SPT
published: [MIL, L1APG, TLD]  # shipped scores on OTB2013, which has Lemming and Woman. On Bird2, the only score is from
                              # a re-run of TLD
imported: [SPT]               # no SPT scores ship with otbrun, so it is shown only if you have imported its results
sequences: [Bird2, Lemming, Woman]  # the sequences to track
seeds: [0, 1, 2]              # every run is repeated with each of these random seeds
baseline: sp-bof              # the run that the others are compared with
highlight: sp-bof             # the run that is emphasised in the report
columns: [success]            # the tables show the success rate at an IoU of 0.5
figures:                      # a grid of these frames, with each run's box drawn on them
  figure-4:
    frames: {Bird2: [13, 58, 97], Lemming: [557, 896, 1130], Woman: [126, 513, 562]}
