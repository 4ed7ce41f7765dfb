"""Re-detection: searching the whole frame, in one pass of the backbone, for places that resemble a lost target.

It handles one target at a time, because the frame is resized according to the target's size. Sizes are (width, height).
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from otbrun.trackers.block_hcf_plus.memory import GRID
from otbrun.trackers.block_hcf_plus.settings import BlockHcfPlusSettings
from otbrun.trackers.block_hcf_plus.sighting import Target
from otbrun.trackers.correlation.features import FeatureExtractor
from otbrun.vision.patches import Frames, cell_centres

_SIZE_STEP = 32  # sizes are rounded to a multiple of this, because libraries make a new plan for each input size
_PLACES_PER_CELL = 2  # positions tested per cell of the feature map, along each axis


def candidates(
    extractor: FeatureExtractor,
    target: Target,
    frames: Frames,
    size: Tensor,
    window_size: Tensor,
    settings: BlockHcfPlusSettings,
) -> Tensor:
    """Candidates x 2: the centres, in pixels, of the boxes of `size` that best match the memory, best first.

    `size` and `window_size` are 1 x 2, in pixels.
    """
    layer, frame_size = settings.searched_layer, frames.size
    assert layer
    width, height = picture_size(frame_size[0], window_size[0], settings.input_size, settings.recovery.input_size)
    maps = extractor.backbone_maps(frames.crop(frame_size / 2, frame_size, width, height))
    relative_size = (size / frame_size)[0]
    matches = resemblance(maps[layer][0], target.memory.appearances.cells[layer][0], relative_size)
    least = settings.occlusion.lost_below * float(target.usual.similarity.mean())
    return frame_size * best_places(matches, relative_size, settings.recovery.candidates, least)


def picture_size(frame_size: Tensor, window_size: Tensor, input_size: int, largest: int) -> tuple[int, int]:
    """The size to resize the frame to: the same scale as the search window, but about `largest`^2 pixels at most."""
    size = frame_size / window_size * input_size
    size *= min(1, largest / math.sqrt(size.prod()))
    width, height = (_SIZE_STEP * max(2, round(side / _SIZE_STEP)) for side in size.tolist())
    return width, height


def resemblance(layer: Tensor, remembered: Tensor, relative_size: Tensor) -> Tensor:
    """A map of the frame (rows x columns): the mean cosine similarity to the memory of a box centred at each place.

    `layer` is the frame's map (C x height x width), `remembered` is slots x cells x C, and `relative_size` is the
    box's size as a fraction of the frame's.
    """
    layer = layer.float()
    features = F.normalize(layer - layer.mean((1, 2), keepdim=True), dim=0)
    cell_matches = (remembered @ features.flatten(1)).amax(0).unflatten(1, layer.shape[1:])

    # Each cell's map of matches is read at that cell's offset from the box's centre.
    rows, columns = (cell_centres(_PLACES_PER_CELL * side, layer.device) for side in layer.shape[1:])
    places = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
    along_box = cell_centres(GRID, layer.device)
    offsets = torch.cartesian_prod(along_box, along_box).flip(1) * relative_size
    read_at = 2 * (places + offsets[:, None, None])
    return F.grid_sample(cell_matches[:, None], read_at, padding_mode="border", align_corners=False).mean((0, 1))


def best_places(resemblance: Tensor, relative_size: Tensor, count: int, least: float) -> Tensor:
    """Up to `count` x 2: the highest peaks above `least`, half a box or more apart, as fractions of the frame."""
    rows, columns = resemblance.shape
    width, height = relative_size.clamp_max(1).tolist()
    reach = [max(1, int(rows * height / 2)), max(1, int(columns * width / 2))]
    nearby = F.max_pool2d(resemblance[None], [2 * each + 1 for each in reach], stride=1, padding=reach)[0]
    heights, indices = (resemblance * (resemblance >= nearby)).flatten().topk(count)
    indices = indices[heights > least]
    return torch.stack([(indices % columns + 0.5) / columns, (indices // columns + 0.5) / rows], dim=1)
