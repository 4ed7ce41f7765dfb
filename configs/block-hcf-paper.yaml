# block-hcf as published: HCF's windows and VGG-19 features, and the paper's update rule.
extends: block-hcf              # all other settings come from block-hcf.yaml
backbone: vgg19                 # the feature network
input_size: 224                 # the search window is resized to this many pixels per side
layers:                         # HCF's layer weights, with all channels; the blocks use all three layers
  conv5: {weight: 1.0, channels: 512}
  conv4: {weight: 0.5, channels: 512}
  conv3: {weight: 0.02, channels: 256, blocks: true}
channel_weighting: 0            # all channels have equal weight
subtract_mean: false            # use the raw activations
search: hcf                     # the search window of Ma et al.'s code
train_window: null              # train on the whole search window
sigma: 0.1                      # the standard deviation of the Gaussian label, as a multiple of sqrt(w*h)
blocks_learn_when_clear: false  # after the warm-up, the blocks are updated only under occlusion
block_region: null              # each block's peak may be anywhere in the search window
