# OpenCV's version of KCF (Henriques et al., 2015), with OpenCV's defaults.
tracker: opencv  # the implementation: a wrapper around OpenCV
algorithm: KCF   # which of OpenCV's trackers to run
