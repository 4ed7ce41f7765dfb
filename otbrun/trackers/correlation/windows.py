"""The search window: the part of a frame, centred on the target, that the network sees."""

import math

from torch import Tensor

from otbrun.core.box import Box
from otbrun.trackers.correlation.settings import WindowLimits


def first_window_size(
    box: Box, frame_shape: tuple[int, ...], search: float | str, limits: WindowLimits
) -> tuple[float, float]:
    """The search window's width and height in the first frame, in pixels."""
    w, h = max(box.w, limits.min_target_pixels), max(box.h, limits.min_target_pixels)
    if isinstance(search, str):
        return _hcf_window_size(w, h, frame_area=frame_shape[0] * frame_shape[1])
    side = search * math.sqrt(w * h)
    return max(side, limits.min_padding * w), max(side, limits.min_padding * h)


def _hcf_window_size(w: float, h: float, frame_area: int) -> tuple[float, float]:
    """The rule of HCF's own code: 2.8 times the target, but less for a tall one or one over 5% of the frame."""
    if h / w > 2:
        return 2.8 * w, 1.4 * h
    padding = 2 if w * h > 0.05 * frame_area else 2.8
    return padding * w, padding * h


def size_in_window(size: Tensor, window_size: Tensor, limits: WindowLimits) -> Tensor:
    """A box's size as a fraction of its window's. All three are N x 2."""
    return (size / window_size).clamp_min(limits.min_target_share)


def moved(origin: Tensor, shift: Tensor, window_size: Tensor, frame_size: Tensor) -> tuple[Tensor, Tensor]:
    """Move the target by `shift`, but keep its centre inside the frame. Returns that centre and the actual shift.

    All tensors are N x 2. `origin` is the window's centre. Shifts are fractions of the window, and the rest are pixels.
    """
    centre = (origin + shift * window_size).clamp_min(0).minimum(frame_size)
    return centre, (centre - origin) / window_size
