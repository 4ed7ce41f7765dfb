"""One trial's boxes and ground truth, with the benchmark's rules for how each frame is scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from otbrun.core.box import Floats

type Mask = NDArray[np.bool_]


@dataclass
class JudgedFrames:
    """`boxes` and `truth` are N x 4, for N frames. Each `Mask` holds N booleans."""

    boxes: Floats
    truth: Floats
    valid: Mask
    """The frames in which the two boxes are compared. Other frames are misses, except as the next two fields say."""
    precision_hits: Mask | None = None
    """Frames that are not valid, but that the MATLAB toolkits count as hits at every distance threshold."""
    counted: Mask | None = None
    """The frames that are scored, as hits or as misses. None means all frames."""
    seconds: Floats | None = None
    """The tracking time of each frame, if a metric needs it and the run recorded it."""

    @cached_property
    def iou(self) -> Floats:
        """The IoU in every frame, valid or not."""
        return compute_iou(self.boxes, self.truth)

    @cached_property
    def centres(self) -> tuple[Floats, Floats]:
        """The centres of the tracker's boxes and of the ground truth, each 2 x N."""
        ours, theirs = (boxes.T[:2] + (boxes.T[2:] - 1) / 2 for boxes in (self.boxes, self.truth))
        return ours, theirs

    @cached_property
    def distance(self) -> Floats:
        """The centre error in pixels in every frame, valid or not."""
        ours, theirs = self.centres
        return length(ours - theirs)

    def where_valid(self, values: Floats) -> Floats:
        """`values` (N), with NaN in the frames that are not valid."""
        return np.where(self.valid, values, np.nan)

    def overlaps(self) -> Floats:
        """The IoU of each counted frame. A frame that is not valid gets -1, which fails every threshold."""
        return self._only_counted(np.where(self.valid, self.iou, -1))

    def errors(self, distances: Floats) -> Floats:
        """The `distances` (N) of the counted frames.

        A frame that is not valid gets infinity, which fails every threshold. A frame in `precision_hits` gets -1, which
        passes every threshold.
        """
        errors = np.where(self.valid, np.fmin(distances, np.inf), np.inf)
        if self.precision_hits is not None:
            errors[self.precision_hits] = -1
        return self._only_counted(errors)

    def _only_counted(self, values: Floats) -> Floats:
        return values if self.counted is None else values[self.counted]


def compute_iou(boxes: Floats, truth: Floats) -> Floats:
    """The IoU of each pair of rows of two N x 4 arrays. It is 0 for a row with NaN."""
    x, y, w, h = boxes.T
    tx, ty, tw, th = truth.T
    # The arithmetic is in the OTB toolkit's order, since IoUs often tie with a threshold.
    across = np.maximum(0, np.minimum(x + w - 1, tx + tw - 1) - np.maximum(x, tx) + 1)
    down = np.maximum(0, np.minimum(y + h - 1, ty + th - 1) - np.maximum(y, ty) + 1)
    intersection = across * down
    with np.errstate(all="ignore"):
        return np.fmax(intersection / (w * h + tw * th - intersection), 0)


def length(vectors: Floats) -> Floats:
    """The Euclidean length of each column of `vectors` (2 x N)."""
    with np.errstate(all="ignore"):
        return np.sqrt(vectors[0] ** 2 + vectors[1] ** 2)
