"""Detecting cuts between shots, by comparing thumbnails of consecutive frames."""

import torch.nn.functional as F
from torch import Tensor

from otbrun.vision.patches import Frames

# The thumbnail is this small so that motion within a shot hardly changes it.
_THUMBNAIL_SIDE = 8
_SAMPLES_PER_PIXEL = 4


def thumbnail(frames: Frames) -> Tensor:
    """N x 192: the RGB thumbnails, with zero mean and unit norm, so that a flash or fade does not look like a cut."""
    size, side = frames.size, _THUMBNAIL_SIDE * _SAMPLES_PER_PIXEL
    pixels = F.avg_pool2d(frames.crop(size / 2, size, side, side), _SAMPLES_PER_PIXEL).flatten(1)
    return F.normalize(pixels - pixels.mean(1, keepdim=True))


def change(thumbnail: Tensor, earlier: Tensor) -> Tensor:
    """N: 1 minus the correlation of two thumbnails. It is 0 for identical frames, and about 1 for unrelated ones."""
    return (thumbnail - earlier).square().sum(1) / 2
