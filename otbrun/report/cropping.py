"""Choosing the part of a frame to show."""

import cv2
import numpy as np

from otbrun.core.box import Box
from otbrun.core.tracker import Frame

_MARGIN = 1.15  # a view is at least this many times the target's width and height
_FEWEST_PIXELS = 32


def view_of(target: Box, frame_shape: tuple[int, ...], aspect: float, zoom_to: float | None) -> Box:
    """Return a region with this `aspect` (width / height) that contains the target, inside the frame if possible.

    The region is as large as the frame allows. With `zoom_to`, its height is `zoom_to` times the target's sqrt(w * h).
    """
    frame_height, frame_width = frame_shape[:2]
    height = min(frame_height, frame_width / aspect)
    if zoom_to:
        height = min(height, max(zoom_to * (target.w * target.h) ** 0.5, _FEWEST_PIXELS))
    height = max(height, min(_MARGIN * target.h, frame_height), min(_MARGIN * target.w, frame_width) / aspect)
    size, frame_size = np.array([height * aspect, height]), np.array([frame_width, frame_height])
    spare = frame_size - size
    corner = np.where(spare > 0, np.clip(target.centre - size / 2, 0, spare), spare / 2)
    return Box(*corner.tolist(), *size.tolist())


def cut_out(frame: Frame, view: Box, size: tuple[int, int]) -> Frame:
    """Crop `view` from the frame and resize it to `size` (width, height). Parts outside the frame are black."""
    scale = size[0] / view.w
    if scale < 0.7:  # interpolation alone would alias
        frame, shrunk = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), scale
    else:
        shrunk = 1
    offset = (scale / shrunk - 1) / 2  # OpenCV counts from the middle of a pixel
    to_view = np.array([[scale / shrunk, 0, offset - scale * view.x], [0, scale / shrunk, offset - scale * view.y]])
    return cv2.warpAffine(frame, to_view, size, flags=cv2.INTER_CUBIC)
