"""Boxes as tensors."""

from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.vision.patches import cell_centres


class Boxes(NamedTuple):
    """Boxes by centre and size. Both tensors are ... x 2."""

    centre: Tensor
    size: Tensor

    def shared_area(self, other: Boxes) -> Tensor:
        top_left = torch.maximum(self.centre - self.size / 2, other.centre - other.size / 2)
        bottom_right = torch.minimum(self.centre + self.size / 2, other.centre + other.size / 2)
        return (bottom_right - top_left).clamp_min(0).prod(-1)

    def overlap(self, other: Boxes) -> Tensor:
        """The IoU."""
        shared = self.shared_area(other)
        return shared / (self.size.prod(-1) + other.size.prod(-1) - shared).clamp_min(1e-9)

    def covers(self, window: Boxes, cells: int) -> Tensor:
        """N x cells x cells: whether the centre of each cell of `window` lies inside the box."""
        places = window.centre[..., None] + window.size[..., None] * cell_centres(cells, self.centre.device)
        in_x, in_y = ((places - self.centre[..., None]).abs() <= self.size[..., None] / 2).unbind(1)
        return in_y[:, :, None] & in_x[:, None, :]
