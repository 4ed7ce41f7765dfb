"""Section 1.1, steps 1 to 3: the square region around the target, cut into superpixels with an HSI histogram each.

The paper segments a region for every particle. Here one region serves all the particles of a frame.
"""

from typing import NamedTuple

import cv2
import numpy as np

from otbrun.core.tracker import Frame
from otbrun.trackers.sp_bof.settings import SharedSettings
from otbrun.vision.superpixels import Array, Bins, histograms, segment


class Observation(NamedTuple):
    image: Frame
    """The resampled region. "Local" coordinates are in the pixels of this image."""
    labels: Array
    """The index of each local pixel's superpixel."""
    features: Array
    """Superpixels x bins: f in the paper."""
    in_frame: Array
    """Whether each local pixel is inside the frame."""
    origin: Array
    """The region's top left corner in the frame."""
    pixel_size: float
    """The side of one local pixel, in the frame's pixels."""

    def local(self, boxes: Array) -> Array:
        """Convert boxes (... x 4) from the frame's pixels to local pixels."""
        return (boxes - np.append(self.origin, [0, 0])) / self.pixel_size

    def areas(self, local_box: Array) -> tuple[Array, Array]:
        """Each superpixel's area inside and outside a box."""
        window, count = window_of(local_box), len(self.features)
        inside = np.bincount(self.labels[window][self.in_frame[window]], minlength=count)
        return inside, np.bincount(self.labels[self.in_frame], minlength=count) - inside


def observe(
    frame: Frame, centre: Array, side: float, pixels: int, bins: Bins, settings: SharedSettings, smoothing: float = 0
) -> Observation:
    """Segment the square of `side` pixels around `centre`, after resampling it to `pixels` x `pixels`."""
    origin, pixel_size = centre - side / 2, side / pixels
    to_frame = np.column_stack([pixel_size * np.eye(2), origin + pixel_size / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(frame, to_frame, (pixels, pixels), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    labels = segment(image, settings.superpixels, settings.compactness, settings.slic_iterations)

    positions = origin + (np.arange(pixels)[:, None] + 0.5) * pixel_size
    columns_in_frame, rows_in_frame = ((positions >= 0) & (positions <= frame.shape[1::-1])).T
    in_frame = rows_in_frame[:, None] & columns_in_frame
    return Observation(image, labels, histograms(image, labels, bins, smoothing), in_frame, origin, pixel_size)


def window_of(local_box: Array) -> tuple[slice, slice]:
    """The rows and columns that a box covers, at least one of each."""
    centre, size = local_box[:2], local_box[2:]
    (left, top), (right, bottom) = np.rint([centre - size / 2, centre + size / 2]).clip(0).astype(int)
    return slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))
