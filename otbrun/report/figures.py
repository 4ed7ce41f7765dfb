"""Drawing figures at their printed size. Lengths are in inches, and font sizes are in points."""

import io
import math
import warnings
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from otbrun.core.box import Floats
from otbrun.core.files import atomic
from otbrun.report.fonts import POINTS_PER_INCH, families_for, text_width
from otbrun.report.legends import add_legend, plan_legend
from otbrun.report.panels import Panel

COLUMN_WIDTH, PAGE_WIDTH = 3.25, 7.0  # of a two-column paper
RC: Any = {
    "text.usetex": False,
    "text.parse_math": False,
    "mathtext.fontset": "stix",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.family": families_for(""),
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
}
_PANEL_SHAPE = 0.82  # a panel's height / width
_LEFT, _RIGHT, _TOP, _BOTTOM = 3.5, 1.0, 1.7, 3.0  # the margins around a panel's axes, in multiples of the text's size
_RADAR_REACH = 1.38  # half the height of a radar chart, including its labels, in radii


@mpl.rc_context(RC)
def figure_of(panels: Sequence[Panel], per_row: int = 2) -> Figure:
    """Draw panels as one figure. A single panel is one column wide, and several side by side are one page wide.

    The layout is computed here, because matplotlib's layout engines draw everything twice.
    """
    per_row = min(per_row, len(panels))
    figure_width = COLUMN_WIDTH if per_row == 1 else PAGE_WIDTH
    width, size = figure_width / per_row, 8.5 if per_row <= 2 else 7 if per_row == 3 else 6
    left, right, top, bottom = (margin * size / POINTS_PER_INCH for margin in (_LEFT, _RIGHT, _TOP, _BOTTOM))
    axes_width, axes_height = width - left - right, _PANEL_SHAPE * width - top - bottom
    legends = [plan_legend(panel, size - 1, axes_width, axes_height) for panel in panels]
    row_heights = [
        _PANEL_SHAPE * width + max(legend.height_below if legend else 0 for legend in row)
        for row in batched(legends, per_row, strict=False)
    ]
    figure_height = sum(row_heights)

    figure = Figure((figure_width, figure_height))
    for number, (panel, legend) in enumerate(zip(panels, legends, strict=True)):
        row, column = divmod(number, per_row)
        x, y = column * width + left, figure_height - sum(row_heights[:row]) - top - axes_height
        # A radar chart has no tick labels, so it also uses the left and bottom margins.
        place = (x - left, y - bottom, width, axes_height + bottom) if panel.spokes else (x, y, axes_width, axes_height)
        axes = figure.add_axes(tuple(np.divide(place, [figure_width, figure_height] * 2)))
        if panel.spokes:
            _draw_radar(axes, panel, size, place[2] / place[3])
        else:
            _draw_curves(axes, panel, size, axes_width)
        axes.set_title(panel.title, size=min(size, size * axes_width / text_width(panel.title, size)), pad=4, y=1)
        if legend:
            add_legend(axes, panel, legend, 0 if panel.spokes else bottom / axes_height)
    return figure


@mpl.rc_context(RC)
def encode(figure: Figure, file_format: str, dpi: float = 300) -> bytes:
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(families_for(text.get_text()))
    out = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(out, format=file_format, dpi=dpi)
    return out.getvalue()


def save(figure: Figure, path: Path) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(encode(figure, path.suffix[1:].lower()))


def _draw_lines(axes: Axes, panel: Panel, size: float) -> None:
    for place, (_, style, xs, ys, _) in enumerate(panel.lines):
        axes.plot(
            *(_on_radar(xs, ys) if panel.spokes else (xs, ys)),
            color=style.colour,
            linestyle=(0, style.dashes) if style.dashes else "-",
            linewidth=0 if len(xs) == 1 else size * (0.24 if style.is_highlighted else 0.125),
            marker=style.marker if len(xs) == 1 or panel.x_names else None,
            markersize=size * (0.8 if style.is_highlighted else 0.55),
            zorder=4 if style.is_highlighted else 3 - place / 100,
        )


def _draw_curves(axes: Axes, panel: Panel, size: float, width: float) -> None:
    _draw_lines(axes, panel, size)
    if panel.is_logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    elif panel.x_names:
        step = math.ceil(len(panel.x_names) * max(text_width(f"{name}  ", size - 1) for name in panel.x_names) / width)
        axes.set_xticks(range(0, len(panel.x_names), step), panel.x_names[::step])
    axes.set(xlim=panel.x_range, ylim=panel.y_range)
    axes.tick_params(labelsize=size - 1, length=2, width=0.6, pad=1.5)
    axes.set_xlabel(panel.across, size=min(size, size * width / text_width(panel.across, size)), labelpad=2)
    axes.set_ylabel(panel.up, size=size, labelpad=2)


def _draw_radar(axes: Axes, panel: Panel, size: float, width_over_height: float) -> None:
    _draw_lines(axes, panel, size)
    angles = panel.lines[0].xs
    for name, x, y in zip(panel.spokes, np.sin(angles), np.cos(angles), strict=True):
        axes.plot([0, x], [0, y], color="#d0d0d0", linewidth=0.5, zorder=1)
        axes.text(1.27 * x, 1.18 * y, name, size=size - 2.5, ha="center", va="center", linespacing=0.95)
    axes.plot(*_on_radar(angles, np.ones_like(angles)), color="#d0d0d0", linewidth=0.5, zorder=1)
    reach_across = _RADAR_REACH * width_over_height
    axes.set(xlim=(-reach_across, reach_across), ylim=(-_RADAR_REACH, _RADAR_REACH))
    axes.set_axis_off()


def _on_radar(angles: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Convert polar coordinates to the x and y of a closed line."""
    angles, radii = np.append(angles, angles[0]), np.append(radii, radii[0])
    return radii * np.sin(angles), radii * np.cos(angles)
