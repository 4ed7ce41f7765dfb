# Correlation filters on DINOv2 and VGG-16, with size estimation and re-detection of a lost target.
# A "target side" is sqrt(w*h), for a target of width w and height h.
tracker: block-hcf-plus  # the implementation that these settings are for

# Features
backbone: vgg16       # the convolutional network: vgg16, vgg19 or resnet18; `layers` must name its layers
weights: null         # a local .safetensors or .pth file; null downloads the weights from Hugging Face
input_size: 160       # for the backbone, the search window is resized to this many pixels per side
dino_weights: null    # a local model.safetensors of DINOv2-small; null downloads it from Hugging Face
dino_patches: 14      # for DINOv2, the search window is resized to this many 14-pixel patches per side
precision: auto       # the networks' number format: auto, float32, float16, bfloat16, int8 or int7
layers:               # for each layer: its weight in the response (0 turns it off), and the channels to keep
  dino7: {weight: 1.3, channels: 128}
  conv5: {weight: 1.2, channels: 128}
  conv4: {weight: 0.7, channels: 96}
  conv3: {weight: 0.6, channels: 48}
channel_weighting: 2  # each channel is weighted by its preference to this power; 0 gives equal weights. A channel's
                      # "preference" measures how much more active it is on the target than in the whole window

# Filters
search: 4.0                   # the search window's side, in target sides
train_window: 2.2             # the size of the Hann window for training, as a multiple of the target's size
motion_sigma: 1.8             # the sigma of a Gaussian prior on the motion per frame, in target sides; null for none
sigma: 0.1                    # the standard deviation of the Gaussian label, in target sides
relative_regularisation: 0.3  # lambda, as a fraction of a filter's mean energy; it damps weak frequencies
eta_clear: 0.025              # the learning rate of the filters and of the size template
first_frame_share: 0.15       # the first frame's fixed weight in the filters and the size template, against drift

sizing:             # estimation of scale and aspect ratio
  enabled: true     # false keeps the first box's size
  context: 1.2      # features are taken from the box enlarged by this factor, to include the target's outline
  grid: 9           # those features are pooled to this many cells per side
  step: 0.25        # the change of log size over which the features' gradient is measured; also the largest change that
                    # one frame can measure
  aspect_rate: 0.5  # the fraction of a measured change of aspect ratio that is applied
  pull: 0.015       # in each frame, the size moves back towards the first box's size by this fraction
  window_rate: 0.1  # after the box shrinks, the search window follows by this fraction in each frame

# Deciding whether the target is visible, partly hidden or lost.
# The "confidence" is the mean of two scores, each divided by its running mean: the filters' peak response, and the
# similarity to the appearance memory. When the box may be on a distractor, it is multiplied by the similarity of
# colours.
occlusion:
  enabled: true        # false treats the target as always visible
  memory_slots: 6      # the number of appearances in the memory: the first frame's and the most recent ones
  memory_every: 20     # an appearance is stored once per this many frames in which the target is fully visible
  usual_rate: 0.03     # the update rate of the scores' running means
  occluded_share: 0.1  # that rate is multiplied by this while the target is partly hidden
  hidden_below: 0.7    # a half of the box is hidden if its similarity is below this fraction of the best half's
  lost_below: 0.22     # the target is lost below this confidence
  found_above: 0.45    # the target is recognised above this confidence
  patience: 20         # after this many frames without recognition, the last position is no longer trusted
  cut_above: 0.4       # a cut is detected if 1 - (correlation of consecutive thumbnails) is above this

recovery:          # re-detection of a lost target in the whole frame
  enabled: true    # false looks for a lost target only around its last position
  every: 5         # the whole frame is searched once per this many frames, and at a cut that loses the target
  input_size: 560  # for that search, the frame is resized to at most the area of a square with this side
  candidates: 3    # the number of best-matching places that are then checked with the filters
  zoom: 1.5        # every second search is for a target that is smaller or larger by this factor
