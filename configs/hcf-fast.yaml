# The fastest tracker with a network: block-hcf-plus on three stages of ResNet-18, in a smaller window.
extends: block-hcf-plus  # all other settings come from block-hcf-plus.yaml
backbone: resnet18       # the feature network
layers:                  # each layer's weight in the response, and the channels to keep; a weight of 0 turns off the
                         # inherited DINOv2 and VGG layers
  dino7: {weight: 0}
  conv5: {weight: 0}
  conv4: {weight: 0}
  conv3: {weight: 0}
  layer3: {weight: 1.0, channels: 128}
  layer2: {weight: 0.7, channels: 48}
search: 3.5              # the search window's side, as a multiple of the target's sqrt(w*h)
train_window: 1.9        # the size of the Hann window for training, as a multiple of the target's size
motion_sigma: null       # no prior on the motion
sizing:
  context: 1.4           # to estimate the size, features are taken from the box enlarged by this factor
  grid: 5                # those features are pooled to this many cells per side
occlusion:
  lost_below: 0.17       # the target is lost below this confidence
