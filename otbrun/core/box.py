"""Boxes. In memory x and y count from 0; files and the command line use OTB's pixels, which count from 1."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from otbrun.core.errors import OtbrunError

type Floats = NDArray[np.float64]
OTB_ORIGIN = 1
_CORNER = np.array([1.0, 1.0, 0.0, 0.0])


class Box(NamedTuple):
    """Left, top, width and height in pixels: `frame[y : y + h, x : x + w]`."""

    x: float
    y: float
    w: float
    h: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @classmethod
    def around(cls, x: float, y: float, w: float, h: float) -> Box:
        return cls(float(x - w / 2), float(y - h / 2), float(w), float(h))

    @classmethod
    def of(cls, value: Any) -> Box:
        """Make a box from any four numbers: a list, an array or a tensor."""
        try:
            return cls(*map(float, np.ravel(value.tolist() if hasattr(value, "tolist") else value)))
        except TypeError, ValueError:
            shown = " ".join(repr(value).split())
            raise OtbrunError(f"malformed box {shown:.80}; a box is four numbers: x, y, w, h") from None


def from_file(boxes: ArrayLike, origin: int = OTB_ORIGIN) -> Floats:
    """Convert boxes, of shape (4,) or (N, 4), from a file's coordinates to coordinates that count from 0.

    `origin` is the coordinate of the first pixel in the file: 0 for GOT-10k, and 1 for all other benchmarks.
    """
    return np.asarray(boxes, dtype=float) - origin * _CORNER


def to_file(boxes: ArrayLike, origin: int = OTB_ORIGIN) -> Floats:
    return np.asarray(boxes, dtype=float) + origin * _CORNER


def transform_boxes(boxes: Floats, matrix: Floats) -> Floats:
    """Apply a 3 x 3 affine `matrix` that keeps edges parallel to the axes to N x 4 boxes, which count pixels from 0."""
    size_change = boxes[:, 2:] @ matrix[:2, :2].T
    corner = boxes[:, :2] @ matrix[:2, :2].T + matrix[:2, 2]
    return np.hstack([corner + np.minimum(size_change, 0), np.abs(size_change)])


def first_box(value: Any, frame_shape: tuple[int, ...]) -> Box:
    """Convert `value` to a box, and check that a tracker can be initialised with it in a frame of this shape."""
    box, (height, width) = Box.of(value), frame_shape[:2]
    if not all(map(math.isfinite, box)) or box.w <= 0 or box.h <= 0:
        raise OtbrunError(f"the first box is {box.w:g}x{box.h:g}; give finite x, y and a positive width and height")
    if max(map(abs, box)) > 1e6:
        raise OtbrunError(f"the first box exceeds the limit of a million pixels; the frame is {width}x{height}")
    if box.x > width or box.y > height or box.x + box.w < 0 or box.y + box.h < 0:
        raise OtbrunError(f"the first box lies outside the {width}x{height} frame; give x, y, w, h in its pixels")
    return box
