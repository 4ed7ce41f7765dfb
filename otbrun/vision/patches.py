"""Cropping windows from a batch of frames on the device, at a cost that does not depend on the window's size."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from otbrun.core.tracker import Frame, Mask

# The mean and standard deviation of red, green and blue.
_IMAGENET = ((0.485, 0.229), (0.456, 0.224), (0.406, 0.225))
_FAR_OUTSIDE = -10.0  # as a logit


def normalise(images: Tensor) -> Tensor:
    """Normalise RGB `images` (batch x 3 x height x width, 0 to 255) with ImageNet's mean and standard deviation."""
    return torch.stack([(images[:, i] - 255 * mean) / (255 * std) for i, (mean, std) in enumerate(_IMAGENET)], dim=1)


def as_batch(images: Iterable[Frame], size: int) -> Tensor:
    """Resized and normalised: images x 3 x size x size."""
    resized = np.stack([cv2.resize(image, (size, size)) for image in images])
    return normalise(torch.from_numpy(resized).permute(0, 3, 1, 2))


@cache
def cell_centres(count: int, device: torch.device) -> Tensor:
    """The centres of `count` equal cells in a window that runs from -0.5 to 0.5."""
    return (torch.arange(count, device=device) + 0.5) / count - 0.5


def mask_in_frame(
    logits: NDArray[np.float32], centre: NDArray[np.float32], extent: NDArray[np.float32], frame: Frame
) -> Mask:
    """Convert a window's `logits` (side x side) to a mask of the whole frame. `centre` and `extent` are in pixels."""
    step = extent / len(logits)
    first = centre - extent / 2 + step / 2 - 0.5  # where the first logit is, as a pixel's index
    to_frame = np.column_stack([np.diag(step), first])
    return cv2.warpAffine(logits, to_frame, frame.shape[1::-1], borderValue=(_FAR_OUTSIDE,)) > 0


class Frames(NamedTuple):
    """N frames of any sizes, concatenated in one buffer."""

    pixels: Tensor
    """One int32 per pixel, holding R, G, B and a spare byte."""
    layout: Tensor
    """N x 4. For each frame: its first pixel's index, its stored width and height, and the factor it was shrunk by."""

    @property
    def size(self) -> Tensor:
        """N x 2: each frame's width and height before it was shrunk."""
        return (self.layout[:, 1:3] * self.layout[:, 3:]).float()

    def rows(self, which: slice | Tensor) -> Frames:
        return Frames(self.pixels, self.layout[which])

    def crop(self, centre: Tensor, extent: Tensor, width: int, height: int) -> Tensor:
        """Crop one window from each frame, resampled bilinearly to N x 3 x height x width.

        `centre` and `extent` are N x 2, in pixels. Outside the frame, the edge pixels are repeated.
        """
        first_pixel, stored_size, shrink = self.layout[:, :1], self.layout[:, 1:3], self.layout[:, 3:]

        def neighbours(axis: int, count: int) -> tuple[Tensor, Tensor]:
            """The stored pixels on either side of each sample (2 x N x count), and the second one's weight."""
            positions = centre[:, axis, None] + extent[:, axis, None] * cell_centres(count, centre.device)
            positions = positions / shrink - 0.5
            before = positions.floor()
            either_side = torch.stack([before, before + 1]).long().clamp_min(0)
            return either_side.minimum(stored_size[:, axis, None] - 1), positions - before

        (columns, across), (rows, down) = neighbours(0, width), neighbours(1, height)
        rows = rows * stored_size[:, :1] + first_pixel
        # 2 x 2 x N x height x width x RGBA: the four pixels around each position.
        corners = self.pixels.take(rows[:, None, :, :, None] + columns[None, :, :, None, :])
        corners = corners[..., None].view(torch.uint8).float()

        left, right = torch.lerp(corners[0], corners[1], down[:, :, None, None])
        across = across[:, None, :, None].expand(-1, -1, -1, 4).contiguous()  # lets the CPU vectorise whole rows
        return torch.lerp(left, right, across)[..., :3].permute(0, 3, 1, 2)
