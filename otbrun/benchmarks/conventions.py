"""Box formats other than x, y, w, h, and detecting ground truth that uses one of them."""

from collections.abc import Callable

import numpy as np

from otbrun.benchmarks import rules
from otbrun.core.box import Floats

CORNERS, CENTRES, FRACTIONS = "corners (x1,y1,x2,y2)", "centres and sizes (cx,cy,w,h)", "fractions of the frame"

# Functions that convert N x 4 rows from each format to x, y, w, h.
CONVERSIONS: dict[str, Callable[[Floats], Floats]] = {
    CORNERS: lambda rows: np.hstack([rows[:, :2], rows[:, 2:] - rows[:, :2]]),
    CENTRES: lambda rows: np.hstack([rows[:, :2] - rows[:, 2:] / 2, rows[:, 2:]]),
    "rows before columns (y,x,h,w)": lambda rows: rows[:, [1, 0, 3, 2]],
    "corners, rows first (y1,x1,y2,x2)": lambda rows: np.hstack([rows[:, 1::-1], rows[:, :1:-1] - rows[:, 1::-1]]),
}
PIXELS = 1.5
"""How many pixels two copies of a box may differ by. Toolkits round, and some count the far edge as inside the box."""
_MOST_OUTSIDE = 0.25  # in a real sequence, most boxes have less than this share of their area outside the frame
_MAX_OVERSHOOT_PIXELS = 4  # annotators seldom draw a box further over the frame's edge
_MOST_RANGE_RATIO = 1.5  # on the public benchmarks' ground truth, and short pieces of it, the ratio reaches 1.05
_LEAST_TRAVEL = 8  # in pixels; a smaller change in size is not evidence of a format
_MIN_CORNER_SLOPE = 0.25  # of size on position: about 1 for corners, and about 0 or less for x, y, w, h
_MIN_CENTRE_SLOPE = -0.25  # of position on size: about 0 for centres, and about -0.5 for x, y, w, h
_MIN_DISTINCT_SIZES = 8  # a pattern that holds for fewer sizes may be chance


def evident_convention(rows: Floats, frame_size: Floats | None) -> str | None:
    """The format that the N x 4 `rows` are evidently in, or None if they are plausible as x, y, w, h.

    `frame_size` is the frame's width and height, if known.
    """
    rows = rows[rules.has_area(rows)]
    if are_fractions(rows):
        return FRACTIONS
    if len(rows) < 2:
        return None
    if _are_corners(rows, frame_size):
        return CORNERS
    return CENTRES if _are_centres(rows, frame_size) else None


def are_fractions(rows: Floats) -> bool:
    return bool(np.abs(rows).max() <= 1 and 0 < rows[0, 2] < 1)


def _are_corners(rows: Floats, frame_size: Floats | None) -> bool:
    """If x2, y2 are misread as a width and height, the box grows as it moves, and may extend beyond the frame."""
    converted = CONVERSIONS[CORNERS](rows)
    if not rules.has_area(converted).all():
        return False
    if _is_inside(converted, frame_size) and _overshoots(rows, frame_size):
        return True
    steps = np.diff(rows, axis=0)
    size_follows_position = _fit_slope(steps[:, :2], steps[:, 2:]) > _MIN_CORNER_SLOPE
    has_wider_size_range = _size_range(rows) > _MOST_RANGE_RATIO * _size_range(converted)
    has_moved = np.ptp(rows[:, :2], axis=0).sum() > _LEAST_TRAVEL
    return bool((size_follows_position and has_moved) or (has_wider_size_range and _size_range(rows) > _LEAST_TRAVEL))


def _are_centres(rows: Floats, frame_size: Floats | None) -> bool:
    """A centre does not move when the box grows. That alone is too weak, so one more sign is required."""
    converted = CONVERSIONS[CENTRES](rows)
    if not _is_inside(converted, frame_size):
        return False
    if frame_size is not None and _overshoots(rows, frame_size):
        visible_size = (np.minimum(rows[:, :2] + rows[:, 2:], frame_size) - rows[:, :2].clip(min=0)).clip(min=0)
        is_mostly_outside = np.median(1 - visible_size.prod(1) / rows[:, 2:].prod(1)) > _MOST_OUTSIDE
        ends_at_edge = (converted[:, :2] + converted[:, 2:] >= frame_size - PIXELS).any()
        if is_mostly_outside or ends_at_edge:
            return True
    accelerations = np.diff(rows, 2, axis=0)  # the target's own motion is smooth, so this removes most of it
    if not _fit_slope(accelerations[:, 2:], accelerations[:, :2]) > _MIN_CENTRE_SLOPE:
        return False
    # Boxes of many sizes are clipped at the top or left edge, or have whole corners although their rows have halves.
    is_clipped = converted[:, :2] <= PIXELS
    is_half = (rows[:, :2] % 1 > 0) & (not (converted % 1).any())
    size_counts = (len(np.unique(rows[:, 2:][is_selected])) for is_selected in (is_clipped, is_half))
    return _overshoots(rows, frame_size) or max(size_counts) >= _MIN_DISTINCT_SIZES


def _size_range(boxes: Floats) -> float:
    return float(np.ptp(boxes[:, 2:], axis=0).sum())


def _fit_slope(x: Floats, y: Floats) -> float:
    """The least-squares slope of a line through the origin. It is NaN if `x` is all but zero."""
    energy = float(np.square(x).sum())
    return float((x * y).sum()) / energy if energy > 1e-6 else np.nan


def _is_inside(boxes: Floats, frame_size: Floats | None) -> bool:
    fits_far_edges = frame_size is None or (boxes[:, :2] + boxes[:, 2:] <= frame_size + 1 + PIXELS).all()
    return bool(fits_far_edges and (boxes[:, :2] >= -PIXELS).all())


def _overshoots(boxes: Floats, frame_size: Floats | None) -> bool:
    return frame_size is not None and bool((boxes[:, :2] + boxes[:, 2:] > frame_size + _MAX_OVERSHOOT_PIXELS).any())
