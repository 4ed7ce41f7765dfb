# OpenCV's version of CSRT (Lukezic et al., 2017), with OpenCV's defaults.
tracker: opencv  # the implementation: a wrapper around OpenCV
algorithm: CSRT  # which of OpenCV's trackers to run
