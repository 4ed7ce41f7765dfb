# Correlation filters on VGG-16 with block-wise occlusion handling (Chu et al., 2020).
# Section numbers refer to the paper. A "target side" is sqrt(w*h), for a target of width w and height h.
# The "whole filter" covers the whole target. The four "blocks" are its top, bottom, left and right halves.
tracker: block-hcf  # the implementation that these settings are for

# Features (section 1)
backbone: vgg16           # the feature network: vgg16 or vgg19
weights: null             # a local .safetensors or .pth file; null downloads the weights from Hugging Face
precision: auto           # the network's number format: auto, float32, float16, bfloat16, int8 or int7
input_size: 192           # the search window is resized to this many pixels per side
layers:                   # for each layer: its weight in the response, the number of channels to keep, and whether the
                          # blocks also have filters on it
  conv5: {weight: 1.0, channels: 128, blocks: true}
  conv4: {weight: 1.0, channels: 96, blocks: true}
  conv3: {weight: 0.4, channels: 48, blocks: false}
channel_weighting: 2      # each channel is weighted by its preference to this power; 0 gives equal weights. A channel's
                          # "preference" measures how much more active it is on the target than in the whole window
channel_choice:           # how the channels are selected in the first frame
  region: 2               # the size of the area that counts as target, as a multiple of the target's size
  min_target_share: 0.08  # for that area, the target counts as at least this fraction of the window
  preference_power: 4     # higher keeps the channels that most prefer the target; lower keeps the strongest
subtract_mean: true       # subtract each channel's mean over the window

# Filters (sections 1 and 2.3)
search: 3.6                  # the search window's side, in target sides; hcf selects the window of Ma et al.'s code
train_window: 2.4            # the size of the Hann window for training, as a multiple of the target's size; null uses
                             # the whole search window
window_limits:               # limits for very small or very thin targets
  min_target_pixels: 6       # a smaller width or height counts as this many pixels when the window is sized
  min_padding: 1.5           # the window is at least this many times the target's width and height
  min_target_share: 0.03125  # the target's width and height count as at least this fraction of the window
  min_train_share: 0.2       # the Hann window for training is at least this fraction of the search window
sigma: 0.12                  # the standard deviation of the Gaussian label, in target sides
regularisation: 1.0e-4       # lambda in the filter W = A / (B + lambda)

# The occlusion test (section 2.2) and the fusion of positions (section 2.4)
# S is a filter's peak response. V is S_top / S_bottom (or S_left / S_right), divided by its value in the previous
# frame.
blocks: true       # false uses only the whole filter, with no occlusion handling
block_region: 0.3  # responses are weighted by a Gaussian around the whole filter's peak before S and the blocks'
                   # positions are found. This is its sigma, in target sides; null for no weighting
warmup: 10         # the test starts after this many frames, and compares S with this many earlier frames
clear_rank: 4      # a frame is not occluded if the whole filter's S ranks this high among those frames
theta1: 1.32       # otherwise, the bottom (or right) block is occluded if V is above this
theta2: 0.78       # and the top (or left) block is occluded if V is below this
fused_blocks: 3    # an occluded target is placed at the mean position of this many best blocks

# Learning rates (section 2.3)
eta_warmup: 0.01               # for all filters, during the first `warmup` frames
eta_clear: 0.03                # for the whole filter, in a frame without occlusion
eta_occluded: 0.08             # for the unoccluded blocks, in a frame with occlusion
blocks_learn_when_clear: true  # also update the blocks, at eta_clear, without occlusion; the paper does not

# The reported confidence is the peak response divided by its running mean. It has no effect on the boxes.
confidence:
  min_taper: 0.4       # the response is divided by the Hann window, but never by less than this
  peak_radius: 0.125   # the peak is taken within 1.18 times this distance of the target, in target sides
  rate: 0.03           # the update rate of the running mean; 1 / (frames seen) is used while that is larger
  occluded_share: 0.1  # under occlusion, the rate is multiplied by this
