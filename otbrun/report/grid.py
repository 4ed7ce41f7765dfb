"""A grid of chosen frames with their boxes, laid out for a paper."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke

from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Frame
from otbrun.report.cropping import cut_out, view_of
from otbrun.report.figures import PAGE_WIDTH, RC, save
from otbrun.report.fonts import text_width
from otbrun.report.overlays import LOST_DASHES, TRUTH, Scene
from otbrun.report.styles import Style

FRAME_LIMIT = 120
_DEFAULT_COUNT, _MOST_IN_ROW = 4, 6
_DPI, _GAP, _LEGEND_LINE, _LEGEND_HANDLE = 300, 0.03, 0.16, 0.5  # the last three are in inches
_TEXT_SIZE = 8


class _Cell(NamedTuple):
    scene: Scene
    place: int
    """The frame's index in the footage."""
    frame: Frame


@mpl.rc_context(RC)
def write_grid(chosen: Sequence[tuple[Scene, Sequence[int]]], path: Path, zoom_to: float | None = None) -> None:
    """Save a grid of frames. `chosen` pairs each scene with its frame numbers; none means four evenly spaced frames.

    Each scene starts a new row. All cells have the same shape, so a frame of another shape is cropped around its
    target.
    """
    counts = [len(numbers) or _DEFAULT_COUNT for _, numbers in chosen]
    if sum(counts) > FRAME_LIMIT:
        raise OtbrunError(f"a grid holds at most {FRAME_LIMIT} frames; choose fewer --frames or sequences")
    columns = math.ceil(max(counts) / math.ceil(max(counts) / _MOST_IN_ROW))
    by_scene = [_cells(scene, numbers) for scene, numbers in chosen]
    rows = [cells[start : start + columns] for cells in by_scene for start in range(0, len(cells), columns)]
    aspect = 4 / 3 if zoom_to else median(cells[0].frame.shape[1] / cells[0].frame.shape[0] for cells in by_scene)
    width = (PAGE_WIDTH + _GAP) / columns - _GAP
    height = width / aspect

    handles = _legend_handles([cell for row in rows for cell in row])
    widest = _LEGEND_HANDLE + max(text_width(title, _TEXT_SIZE) for title in handles)
    legend_lines = math.ceil(len(handles) / max(1, int(PAGE_WIDTH / widest)))
    figure_height = (height + _GAP) * len(rows) + _LEGEND_LINE * (legend_lines + 0.4)
    figure = Figure((PAGE_WIDTH, figure_height))
    for row_number, row in enumerate(rows):
        bottom = figure_height - height - row_number * (height + _GAP)
        for column, cell in enumerate(row):
            place = column * (width + _GAP) / PAGE_WIDTH, bottom / figure_height
            axes = figure.add_axes((*place, width / PAGE_WIDTH, height / figure_height))
            _draw(axes, cell, (round(width * _DPI), round(height * _DPI)), zoom_to)
    figure.legend(
        handles.values(),
        [f" {title}" for title in handles],  # matplotlib hides a label that starts with an underscore
        loc="lower center",
        ncols=math.ceil(len(handles) / legend_lines),
        frameon=False,
        fontsize=_TEXT_SIZE,
        borderaxespad=0,
        handletextpad=0.2,
    )
    save(figure, path)


def _cells(scene: Scene, numbers: Sequence[int]) -> list[_Cell]:
    span, first = scene.span, scene.first_number
    evenly_spaced = np.linspace(span[0], span[-1], _DEFAULT_COUNT).round().astype(int).tolist()
    indices = [number - first for number in numbers] or evenly_spaced
    for index in indices:
        if index not in span:
            raise OtbrunError(
                f"{scene.name} has no frame {index + first}; choose from {span[0] + first} to {span[-1] + first}"
            )
    rising = sorted(set(indices))
    found = dict(zip(rising, scene.footage.read_some(rising), strict=False))
    if missing := [index for index in indices if index not in found]:
        raise OtbrunError(f"{scene.footage.path}: ends before frame {missing[0] + first}; choose earlier --frames")
    return [_Cell(scene, index, found[index]) for index in indices]


def _legend_handles(cells: list[_Cell]) -> dict[str, Any]:
    overlays = (overlay for cell in cells for overlay in cell.scene.overlays)
    handles: dict[str, Any] = {overlay.title: Line2D([], [], **_line(overlay.style)) for overlay in overlays}
    if any(mark.hidden and not overlay.masks for cell in cells for overlay, mark in cell.scene.marks(cell.place)):
        handles["block judged occluded"] = Patch(color="grey", alpha=0.4, lw=0)
    if any(mark.is_lost for cell in cells for _, mark in cell.scene.marks(cell.place)):
        handles["flagged as lost"] = Line2D([], [], marker="x", **_line(Style("#808080", LOST_DASHES)))
    return handles


def _line(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "lw": 0.7 if style == TRUTH else 1.7 if style.is_highlighted else 1.1,
        "linestyle": (0, style.dashes) if style.dashes else "-",
        "path_effects": [withStroke(linewidth=1.3, foreground="#222222")] if style == TRUTH else [],
    }


def _draw(axes: Axes, cell: _Cell, pixels: tuple[int, int], zoom_to: float | None) -> None:
    scene, index, frame = cell
    target = scene.target_box(index)
    x, y, w, h = view = view_of(target, frame.shape, pixels[0] / pixels[1], zoom_to)
    axes.imshow(cut_out(scene.tinted(frame, index), view, pixels), extent=(x, x + w, y + h, y), aspect="auto")
    axes.set(xlim=(x, x + w), ylim=(y + h, y))
    axes.set_axis_off()
    for overlay, mark in scene.marks(index):
        (left, top, width, height), line = mark.box, _line(mark.style(overlay.style))
        axes.add_patch(Rectangle((left, top), width, height, fill=False, **line))
        if mark.is_lost:
            axes.plot([left, left + width], [[top, top + height], [top + height, top]], **line)

    # The caption is at the top, unless it would hide the target there.
    is_low = target.y - y < min(0.15 * h, y + h - target.y - target.h) and target.x - x < 0.6 * w
    axes.annotate(
        f"{scene.name} #{scene.first_number + index}",
        (0, 0 if is_low else 1),
        (3, 3 if is_low else -3),
        "axes fraction",
        "offset points",
        va="bottom" if is_low else "top",
        color="white",
        size=_TEXT_SIZE - 1,
        bbox={"facecolor": "black", "alpha": 0.6, "lw": 0, "pad": 1.5},
    )
