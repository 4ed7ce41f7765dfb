# Our HCF (Ma et al., 2015) on VGG-16: block-hcf without blocks. It is not the authors' code.
extends: block-hcf  # all other settings come from block-hcf.yaml
blocks: false       # no block filters, and so no occlusion handling
eta_clear: 0.01     # the filter's learning rate
