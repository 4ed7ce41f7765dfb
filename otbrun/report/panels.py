"""The contents of a plot, independent of how it is drawn."""

from collections.abc import Sequence
from typing import NamedTuple

from otbrun.core.box import Floats
from otbrun.report.styles import Style


class Line(NamedTuple):
    """One curve. A line with a single point is drawn as a marker."""

    label: str
    style: Style
    xs: Floats
    ys: Floats
    has_maths: bool = False
    """Whether text between dollar signs in the label is drawn as maths."""


class Panel(NamedTuple):
    title: str
    across: str
    up: str
    lines: list[Line]
    x_range: tuple[float, float]
    y_range: tuple[float, float] = (0, 1)
    legend_title: str | None = None
    is_logarithmic: bool = False
    x_names: Sequence[str] = ()
    """Tick labels for x = 0, 1, 2, ..., when x stands for the values of a setting. Each point then gets a marker."""
    spokes: Sequence[str] = ()
    """The labels of a radar chart's spokes, clockwise from the top. `xs` are then angles, and `ys` radii up to 1."""
