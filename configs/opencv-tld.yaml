# OpenCV's version of TLD (Kalal et al., 2012), with OpenCV's defaults.
tracker: opencv  # the implementation: a wrapper around OpenCV
algorithm: TLD   # which of OpenCV's trackers to run
