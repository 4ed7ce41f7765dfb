"""Placing a panel's legend: in a corner where it covers no curve, or else below the axes.

Lengths are in inches, and font sizes are in points.
"""

import math
import textwrap
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from otbrun.core.box import Floats
from otbrun.report.fonts import POINTS_PER_INCH, text_width
from otbrun.report.panels import Line, Panel

# In multiples of the font size: an entry's height, its width without the text, and the clearance around the legend.
_LINE, _HANDLE, _CLEARANCE = 1.14, 3.0, 0.9
_BOLD = 1.1  # the width of bold text relative to regular text
_LONG_LEGEND = 10  # a legend with more lines than this uses a smaller font
_LONG_LABEL = 55  # a label with more characters than this is wrapped
_WRAPPED_LINE = 1.6  # the height of each extra line of a wrapped label, relative to _LINE
_MOST_OF_AXES = 0.85  # a legend inside the axes may take at most this fraction of their width and height
_POINTS_PER_CURVE = 400

type Corner = Literal["lower left", "lower right", "upper left", "upper right"]


class Legend(NamedTuple):
    size: float
    """The font size."""
    corner: Corner | None = None
    columns: int = 1
    height_below: float = 0
    """The height that the legend needs below the axes, if it is not in a corner."""


def plan_legend(panel: Panel, size: float, axes_width: float, axes_height: float) -> Legend | None:
    if not any(line.label for line in panel.lines):
        return None
    further_lines = sum(len(_wrapped(line)) - 1 for line in panel.lines)
    count = len(panel.lines) + _WRAPPED_LINE * further_lines
    if count > _LONG_LEGEND:
        size -= 1
    em = size / POINTS_PER_INCH
    width = _HANDLE * em + max(_width(line, size) for line in panel.lines)
    extra_lines = 1.7 if panel.legend_title else 0.7  # the title and the padding
    share_across = (max(width, text_width(panel.legend_title or "", size) + em) + _CLEARANCE * em) / axes_width
    share_up = ((count + extra_lines) * _LINE + _CLEARANCE) * em / axes_height
    may_be_inside = not panel.spokes and max(share_across, share_up) <= _MOST_OF_AXES
    if may_be_inside and (corner := _empty_corner(panel, share_across, share_up)):
        return Legend(size, corner)

    columns, shrunk = max(int(axes_width / width), 1), min(1, axes_width / width)
    if count > _LONG_LEGEND and columns == 1 and 2 * width < 1.3 * axes_width:  # better than a very tall figure
        columns, shrunk = 2, axes_width / (2 * width)
    rows = math.ceil(count / columns)
    return Legend(size * shrunk, None, columns, ((rows + extra_lines) * _LINE + _CLEARANCE) * em * shrunk)


def add_legend(axes: Axes, panel: Panel, plan: Legend, gap_below: float) -> None:
    """`gap_below` is the space for the x axis's ticks and label, as a fraction of the axes' height."""
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -gap_below), "borderaxespad": 0, "frameon": False}
    place: dict[str, Any] = {"loc": plan.corner, "borderaxespad": 0.4} if plan.corner else below
    legend = axes.legend(
        axes.lines[: len(panel.lines)],
        # The space is there because matplotlib hides a label that starts with an underscore.
        [" " + "\n ".join(_wrapped(line)) for line in panel.lines],
        title=panel.legend_title,
        ncols=plan.columns,
        fontsize=plan.size,
        title_fontsize=plan.size,
        handlelength=1.9,
        handletextpad=0.1,
        labelspacing=0.12,
        columnspacing=0.6,
        borderpad=0.35,
        framealpha=0.85,
        fancybox=False,
        **place,
    )
    legend.get_frame().set_linewidth(0.4)
    for text, line in zip(legend.get_texts(), panel.lines, strict=True):
        text.set(parse_math=line.has_maths, fontweight="bold" if line.style.is_highlighted else "normal")


def _wrapped(line: Line) -> list[str]:
    return [line.label] if len(line.label) <= _LONG_LABEL or line.has_maths else textwrap.wrap(line.label, _LONG_LABEL)


def _width(line: Line, size: float) -> float:
    plain = max(text_width(text, size, line.has_maths) for text in _wrapped(line))
    return plain * _BOLD if line.style.is_highlighted else plain


def _empty_corner(panel: Panel, width: float, height: float) -> Corner | None:
    """Return a corner where a legend hides no curve, or None. `width` and `height` are fractions of the axes."""
    scale = np.log if panel.is_logarithmic else np.asarray
    xs = np.hstack([_resampled(line.xs) for line in panel.lines])
    ys = np.hstack([_resampled(line.ys) for line in panel.lines])
    xs, ys = np.interp(scale(xs), scale(panel.x_range), (0, 1)), np.interp(ys, panel.y_range, (0, 1))
    left, right, lower, upper = xs < width, xs > 1 - width, ys < height, ys > 1 - height
    hides: dict[Corner, np.bool_] = {
        "lower left": (lower & left).any(),
        "lower right": (lower & right).any(),
        "upper right": (upper & right).any(),
        "upper left": (upper & left).any(),
    }
    return next((corner for corner in hides if not hides[corner]), None)


def _resampled(values: Floats) -> Floats:
    return np.interp(np.linspace(0, len(values) - 1, _POINTS_PER_CURVE), range(len(values)), values)
