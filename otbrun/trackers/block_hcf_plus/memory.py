"""The appearance memory: a few samples of the target, from frames in which it was fully visible.

The correlation filters are updated whenever the target is not lost, so they adapt to whatever the box drifts to. The
memory resists drift: it always keeps the first frame, and adds only frames in which the whole target was recognised.

N is the number of targets, and C is the number of channels in a layer. A shift or a relative size is N x 2, as a
fraction of the search window.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from otbrun.trackers.batching.rows import map_tensors
from otbrun.trackers.correlation.features import Maps
from otbrun.vision.patches import Frames
from otbrun.vision.pooling import pool

GRID = 4
"""A box is divided into GRID x GRID cells. GRID is even, so that each half of the box consists of whole cells."""
_COLOUR_LEVELS = 6  # histogram bins per colour channel
_COLOUR_SAMPLES = 12  # the number of pixels sampled along each side of the box
_MIDDLE = 0.7  # colours come from this central fraction of the box, because its corners are mostly background


class Appearance(NamedTuple):
    """The appearance of one box. In a `Memory`, each tensor has an extra axis after N, for the slots."""

    cells: Maps
    """For each layer, N x cells x C: the feature vector of each cell of the box, with unit norm."""
    colours: Tensor
    """N x bins.

    Colours are kept because CNN features mostly encode shape, and confuse a blue shirt with a white one.
    """


class Memory(NamedTuple):
    appearances: Appearance
    """Slot 0 holds the first frame. The other slots are overwritten in rotation."""
    sure_frames: Tensor
    """N: the number of frames in which the target has been fully visible."""


def cell_features(layer: Tensor, shift: Tensor, relative_size: Tensor) -> Tensor:
    """N x cells x C: the box's features, pooled from `layer` (N x C x side x side).

    The window's mean feature is subtracted, because it does not distinguish the target from the background.
    """
    layer = layer.float()
    cells = pool(layer, shift, relative_size[:, None], GRID).flatten(1, 3)
    return F.normalize(cells - layer.mean((2, 3))[:, None], dim=2)


def colours(frames: Frames, centre: Tensor, size: Tensor) -> Tensor:
    """N x bins: the square root of each box's RGB histogram. `centre` and `size` are N x 2, in pixels.

    The dot product of two results is their Bhattacharyya coefficient. Each pixel is split between the two nearest bins
    of each channel, so that a small change of lighting has a small effect.
    """
    pixels = frames.crop(centre, _MIDDLE * size, _COLOUR_SAMPLES, _COLOUR_SAMPLES).flatten(2)
    levels = torch.arange(_COLOUR_LEVELS, device=pixels.device)[:, None]
    distances = (pixels[:, :, None] * ((_COLOUR_LEVELS - 1) / 255) - levels).abs()
    red, green, blue = (1 - distances).clamp_min(0).unbind(1)  # each N x levels x pixels
    green_and_blue = (green[:, :, None] * blue[:, None]).flatten(1, 2)
    return ((red @ green_and_blue.mT).flatten(1) / _COLOUR_SAMPLES**2).sqrt()


def start(first: Appearance, slots: int) -> Memory:
    appearances = map_tensors(lambda each: each[:, None].repeat_interleave(slots, dim=1), first)
    return Memory(appearances, torch.zeros_like(first.colours[:, 0], dtype=torch.long))


def remember(memory: Memory, appearance: Appearance, is_sure: Tensor, every: int) -> None:
    """Store `appearance` in one of every `every` frames in which the target is fully visible (`is_sure`, N).

    It replaces the oldest slot, but never slot 0.
    """
    count, slots = memory.sure_frames.add_(is_sure), memory.appearances.colours.shape[1]
    next_slot = 1 + count // every % (slots - 1)
    is_renewed = (torch.arange(slots, device=count.device) == next_slot[:, None]) & (is_sure & (count % every == 0))[
        :, None
    ]

    def renew(kept: Tensor, new: Tensor) -> None:
        kept.lerp_(new[:, None], is_renewed.view(-1, slots, *[1] * (new.dim() - 1)).float())

    map_tensors(renew, memory.appearances, appearance)


def similarity_of_halves(memory: Memory, appearance: Appearance, layer: str) -> Tensor:
    """N x 4: the similarity to the memory of the box's top, bottom, left and right halves.

    Each cell takes its highest cosine similarity over the slots, and these are averaged over each half.
    """
    similarity = (memory.appearances.cells[layer] * appearance.cells[layer][:, None]).sum(3).amax(1)
    # The cells' axis becomes: upper or lower half, row within it, left or right half, column within it.
    halves = similarity.unflatten(1, (2, GRID // 2, 2, GRID // 2))
    return torch.cat([halves.mean((2, 3, 4)), halves.mean((1, 2, 4))], dim=1)


def similarity_of_colours(memory: Memory, colours: Tensor) -> Tensor:
    """N: the best colour match over the slots, from 0 (no colour in common) to 1 (the same histogram).

    The Bhattacharyya coefficient is squared, because otherwise it stays high for boxes that share only a background.
    """
    return (memory.appearances.colours * colours[:, None]).sum(2).amax(1).square()
