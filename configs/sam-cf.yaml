# The most accurate tracker: a correlation filter locates the target, and SAM 2.1 segments it.
# A "target side" is sqrt(w*h), for a target of width w and height h.
extends: block-hcf-plus  # the filter is block-hcf-plus, and its other settings come from block-hcf-plus.yaml
tracker: sam-cf          # the implementation that these settings are for

# The filter uses ResNet-18 instead of VGG-16, and a smaller window, to leave more time per frame for SAM.
backbone: resnet18  # the convolutional network
dino_patches: 10    # for DINOv2, the search window is resized to this many 14-pixel patches per side
layers:             # each layer's weight in the response, and the channels to keep; a weight of 0 turns off the
                    # inherited VGG layers
  conv5: {weight: 0}
  conv4: {weight: 0}
  conv3: {weight: 0}
  layer3: {weight: 1.4, channels: 128}
  layer2: {weight: 0.8, channels: 64}
search: 3.2         # the search window's side, in target sides
train_window: 2.0   # the size of the Hann window for training, as a multiple of the target's size
motion_sigma: null  # no prior on the motion
sizing:
  grid: 6           # to estimate the size, the box's features are pooled to this many cells per side
recovery:
  every: 3          # the whole frame is searched for a lost target once per this many frames

sam:
  checkpoint: tiny    # the size of SAM 2.1: tiny, small, base-plus or large
  weights: null       # a local model.safetensors; null downloads it from Hugging Face
  input_size: 224     # SAM's window is resized to this many pixels per side; 448 suits a GPU
  context: 2.6        # the side of SAM's window, in target sides
  min_window: 48      # the smallest side of that window, in the frame's pixels
  memory_slots: 3     # the number of frames in SAM's memory: the first, the last usable one, and older ones
  memory_stride: 4    # each older slot is updated this many times less often than the slot before it
  every: 6            # while the target is tracked, SAM runs at least once per this many frames
  steady_above: 0.86  # SAM runs again in the next frame unless the fused box's IoU with the expected box is above this

# A mask's "quality" is the IoU that SAM predicts for it. Its "overlap" is the IoU of its box with the expected box.
# The "expected box" is the filter's box, moved and resized as it was after the last mask.
mask_choice:
  min_part: 0.1        # a separate part of a mask is removed if it has less than this fraction of the largest part's
                       # area
  calibration: 0.5     # the fraction of the difference between the first box and the first mask's box that is applied
                       # to later masks' boxes
  overlap_weight: 0.5  # of SAM's three masks, the one with the highest quality + overlap_weight * overlap is chosen
  good_above: 0.4      # a mask is usable above this quality
  conflict_below: 0.3  # a mask conflicts with the filter below this overlap
  sure_above: 0.65     # a conflicting mask overrules the filter if its quality, times the Bhattacharyya coefficient
                       # between its colours and the target's, is above this
  min_support: 0.3     # unless the target is lost, that mask also needs this fraction of the filter's peak response at
                       # its position
  partial_below: 0.8   # under occlusion, a mask inside the expected box with less than this fraction of its area covers
                       # only part of the target, and is not used for the box

# The reported box is a weighted mean of the filter's box and the mask's box. The mask's weight grows with its "lead": a
# running mean of the mask's quality minus the IoU of the two boxes.
fusion:
  rate: 0.3        # the update rate of the lead. Also the rate at which the box returns to the filter's without a
                   # usable mask, and the highest rate at which a mask gradually corrects the filter
  even_lead: 0.08  # at this lead, the two boxes have equal weight
  steepness: 12    # the slope of the sigmoid from the lead to the mask's weight; 0 always gives equal weights

feedback:              # how the mask corrects the filter, and how the box limits SAM's memory
  enabled: true        # false stops the mask from correcting the filter
  from_share: 0.8      # the mask starts to correct the filter when its weight in the box is above this
  eta: 0.2             # the filter's learning rate when the mask overrules it; smaller corrections use less
  memory_margin: 1.25  # masks are cropped to the box enlarged by this factor, for SAM's memory and for saving; null for
                       # no cropping
