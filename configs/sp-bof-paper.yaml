# sp-bof as published by Qiu et al. (2018), with a box of fixed size.
# Values that the paper does not give are marked "ours", and were not tuned. BoF means bag of features.
tracker: sp-bof-paper  # the implementation that these settings are for

region: 1.5             # the side of the square region around the target, as a multiple of the target's diagonal
region_min_pixels: 48   # ours: a smaller region is enlarged to this side, so that it has room for the superpixels
region_max_pixels: 400  # ours: a larger region is shrunk to this side
superpixels: 300        # the approximate number of superpixels in the region
compactness: 10         # higher makes superpixels more square, and lower makes them follow colour edges
slic_iterations: 10     # ours: iterations of SLIC, the superpixel algorithm; 10 is the usual number
bins: {hue: 8, saturation: 8, intensity: 8}  # ours: the HSI histogram's bins, as in SPT's code

clusters: 80           # ours: the number of clusters in the superpixel dictionary
codewords: 20          # ours: the number of codewords in the BoF dictionary
kmeans_iterations: 10  # ours: iterations of K-means when a dictionary is built
bof_cell: 5            # a BoF cell's side, in the region's pixels
training_frames: 5     # after this many frames, the dictionaries are rebuilt and the occlusion test starts
sample_set: 12         # the number of frames from which the dictionaries are built
protected_samples: 3   # this many of the latest unoccluded frames stay in the sample set during an occlusion
rebuild_every: 12      # the dictionaries are rebuilt once per this many frames

particles: 600    # the number of candidate boxes in each frame
spread_pixels: 8  # ours: the standard deviation of the particles' positions, in the frame's pixels
mu2: 0.5          # ours: the weight of BoF in equation 8; the superpixels get mu1 = 1 - mu2
lambda_sp: 0.8    # a frame is occluded if the superpixel similarity Psi_sp is below this
lambda_bof: 0.8   # and the BoF similarity Psi_BoF is also below this
