"""The internal values that a tracker can show in `otbrun inspect`."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

from otbrun.core.box import Box

SEARCH_WINDOW = "search window"
"""If a box has this title, `otbrun inspect` also checks whether the target is inside it."""


class Chart(NamedTuple):
    """Numbers that are plotted over time on one axis."""

    values: Mapping[str, float]
    thresholds: Mapping[str, float] = {}
    """Drawn as horizontal lines."""
    limits: tuple[float, float] | None = None
    """The range of the vertical axis; by default, from the lowest to the highest value."""


class Map(NamedTuple):
    """A two-dimensional array, shown in colour over the part of the frame that it covers."""

    values: Any
    box: Box | None = None
    """The part of the frame that the map covers. If None, the map is shown without the frame."""
    limits: tuple[float, float] | None = None
    """The values at the ends of the colour scale; by default, this frame's lowest and highest."""


type Views = Mapping[str, float | Box | Chart | Map]
"""Views by their titles. A number gets a chart of its own, and a box is drawn on the frame."""


@runtime_checkable
class Inspectable(Protocol):
    def inspect(self) -> Views:
        """Return the tracker's views of the latest frame. Only `otbrun inspect` calls this."""
