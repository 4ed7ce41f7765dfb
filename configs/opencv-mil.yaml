# OpenCV's version of MIL (Babenko et al., 2011), with OpenCV's defaults.
tracker: opencv  # the implementation: a wrapper around OpenCV
algorithm: MIL   # which of OpenCV's trackers to run
