"""Preprocessing that the official MATLAB toolkits share. Boxes and ground truth are N x 4, and masks have length N."""

import numpy as np

from otbrun.core.box import Floats
from otbrun.metrics.frames import Mask


def all_positive(truth: Floats) -> Mask:
    """The rows that OTB's toolkit treats as valid: x, y, w and h are all positive."""
    x, y, w, h = truth.T
    return (x > 0) & (y > 0) & (w > 0) & (h > 0)


def has_area(boxes: Floats) -> Mask:
    """Rows with a positive size and no NaN."""
    x, y, w, h = boxes.T
    return (w > 0) & (h > 0) & ~np.isnan(x + y)


def lost_rows(boxes: Floats) -> Mask:
    """The rows that OTB's toolkit treats as having no box: a width or height of 0 or less, or four NaNs."""
    x, y, w, h = boxes.T
    return (w <= 0) | (h <= 0) | (np.isnan(x) & np.isnan(y) & np.isnan(w) & np.isnan(h))


def repeat_previous(boxes: Floats, rows: Mask) -> Floats:
    """Replace each box that `rows` marks with the last unmarked box before it. The first box is never replaced."""
    return boxes[np.maximum.accumulate(np.where(rows, 0, np.arange(len(boxes))))] if rows.any() else boxes


def starting_from_truth(boxes: Floats, truth: Floats) -> Floats:
    """A copy of `boxes` whose first row is the ground truth's. It is column-major, which speeds up the metrics."""
    boxes = np.array(boxes, order="F")
    boxes[0] = truth[0]
    return boxes
