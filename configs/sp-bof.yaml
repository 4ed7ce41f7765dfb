# Superpixels and a bag of features in a particle filter (Qiu et al., 2018). Needs no network or GPU.
# Section and equation numbers refer to the paper. BoF means bag of features.
# A "target side" is sqrt(w*h), for a target of width w and height h.
tracker: sp-bof  # the implementation that these settings are for

# The observed region (section 1.1)
region: 1.5            # the side of the square region around the target, as a multiple of the target's diagonal
region_pixels: 102     # the region is resized to this many pixels per side
superpixels: 300       # the approximate number of superpixels in the region
compactness: 10        # higher makes superpixels more square, and lower makes them follow colour edges
slic_iterations: 2     # iterations of SLIC, the superpixel algorithm; two are enough for so small an image
bins:                  # the HSI histogram of each superpixel
  hue: 8               # the number of hue bins
  saturation: 3        # the number of saturation bins
  intensity: 6         # the number of intensity bins
  grey: 16             # the number of extra, intensity-only bins for grey pixels
  min_chroma: 8        # a pixel is grey if mean(R, G, B) - min(R, G, B) is below this
  max_saturation: 0.6  # the saturation bins cover 0 to this value, which real scenes seldom exceed
bin_smoothing: 0.35    # the sigma of a Gaussian blur of the histogram, in bins

# The dictionaries (sections 1.1, 1.2 and 2.3)
clusters: 60              # the number of clusters in the superpixel dictionary
codewords: 24             # the number of codewords in the BoF dictionary
kmeans_iterations: 2      # iterations of K-means; few are needed, because the next rebuild replaces the centres
bof_cell: 2               # a BoF cell's side, in the region's pixels
bof_grid: [2, 3]          # the box is divided into these columns and rows, each part with its own codeword histogram
training_frames: 5        # after this many frames, the dictionaries are rebuilt and the occlusion test starts
sample_set: 12            # the number of frames, besides the first, from which the dictionaries are built
protected_samples: 3      # this many of the latest unoccluded frames stay in the sample set during an occlusion
rebuild_every: 12         # the dictionaries are rebuilt once per this many frames
first_frame_weight: 3     # the first frame is used in every rebuild, with the weight of this many frames
memory: 0.7               # the weight with which the old clusters are carried into a rebuild
labelling:                # how a frame's superpixels are labelled as target or background
  foreground_weight: 3    # in K-means, target area has this many times the weight of background area
  margin: 1.3             # the target may extend beyond the box, up to this multiple of the box's size
  background_from: 0.25   # in that margin, area starts to lose its background label above this target probability
  ramp: 0.5               # the label is gone when the probability is higher by this much. Inside the box, area counts
                          # fully as target from this probability
  min_inside_weight: 0.1  # area inside the box that looks like background still has this weight as target

# The similarities (section 2.2): Psi_sp from the superpixels' confidence, and Psi_BoF from the codewords
mu2: 0.5                  # the weight of Psi_BoF in equation 8, with mu1 = 1 - mu2; 0 uses only superpixels
similarity:
  sharpness: 0.3          # the factor on the squared distance in equation 4; it is 1 in the paper
  core: 0.6               # the size of the box's central part, as a fraction of the box
  core_weight: 1          # the weight of the central part's confidence when locating; the whole box has weight 1
  ring: 1.5               # the outer size of a ring around the box, as a multiple of the box
  ring_weight: 1          # the weight with which the ring's confidence is subtracted when locating
  first_frame_share: 0.4  # the fraction of Psi_BoF that comes from the first frame's histogram
  codeword_from: 0.1      # a cell with a lower confidence than this votes only for the codeword "background"
  codeword_ramp: 0.3      # a cell's vote for its own codeword is largest when its confidence is higher by this much

# The particles (section 2.1)
particles: 600          # the number of candidate boxes in each frame, for position and size together
spread: 0.1             # the standard deviation of the particles' positions, in target sides
far_every: 2            # one in this many particles moves further, to follow fast motion
far_spread: 2.5         # the factor by which those particles move further
motion_penalty: 0.05    # this, times the squared move in target sides, is subtracted from a particle's similarity
elite: 10               # the new position is the mean of this many best particles
scale_spread: 0.08      # the standard deviation of log scale, for the particles that estimate the size
aspect_spread: 0.03     # the standard deviation of the value that they add to log width and subtract from log height
size_rate: 0.15         # the fraction of each estimated change of size that is applied
resizing:
  particle_share: 0.25  # the fraction of the particles that estimate the size
  elite_factor: 2       # the size is the mean of the best elite_factor * elite of those particles
  jitter: 0.5           # the standard deviation of those particles' positions, in the region's pixels
  dead_zone: 0.04       # this much of each estimated change of log size is ignored as noise
  aspect_pull: 0.15     # in each frame, the aspect ratio moves back towards the first box's by this fraction
  shrink_above: 0.93    # the box shrinks only if both similarities would reach this fraction of their running means
  min_pixels: 4         # the smallest width and height of the box

# The occlusion test (section 2.3). It uses relative similarities, sqrt((Psi - Psi_0) / (mean Psi - Psi_0)), where Psi_0
# is the similarity of a box without the target, and mean Psi is a running mean.
occlusion: true              # false turns the test off
lambda_sp: 0.8               # a frame is occluded if the relative Psi_sp is below this
lambda_bof: 0.8              # and the relative Psi_BoF is also below this
occlusion_rule:
  rise_rate: 0.1             # the running means' update rate when a similarity is above its mean
  fall_rate: 0.01            # the rate when it is below its mean; 1 / frame number is used while that is larger
  occluded_fall_rate: 0.004  # the rate when it is below its mean in an occluded frame
  min_range: 0.02            # the lower limit of the denominator, mean Psi - Psi_0
  lost_below: 0.7            # an occluded target is flagged as lost, and its box does not move, if the relative Psi_sp
                             # is below this
  widening: 0.08             # the region grows by this fraction of its normal size with each occluded frame
  max_widening: 2.0          # the largest factor by which the region grows
  spread_power: 2            # the particles' spread grows by the region's factor to this power
