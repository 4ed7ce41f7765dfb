"""Converting tensors for `otbrun inspect`. That command tracks one target, so only the first row is read."""

from collections.abc import Iterable

import torch
from torch import Tensor

from otbrun.core.box import Box
from otbrun.core.views import SEARCH_WINDOW, Map, Views


def box_of(centre: Tensor, size: Tensor) -> Box:
    return Box.around(*centre[0].tolist(), *size[0].tolist())


def named(names: Iterable[str], values: Tensor) -> dict[str, float]:
    return dict(zip(names, values[0].tolist(), strict=True))


def search_views(centre: Tensor, window_size: Tensor, strengths: Tensor) -> Views:
    """The search window and its response map.

    `strengths` (N x grid x grid) is the response divided by the running mean of its peak, so that the map's colours can
    be compared between frames.
    """
    # A circular correlation has zero shift at index 0. fftshift moves that to half a cell past the window's centre.
    centred, half_cell = torch.fft.fftshift(strengths[0]), window_size / (2 * strengths.shape[-1])
    response = Map(centred.cpu().numpy(), box_of(centre - half_cell, window_size), (0, 1))
    return {SEARCH_WINDOW: box_of(centre, window_size), "response, over its usual peak": response}
