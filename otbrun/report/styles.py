"""Assigning a colour, a dash pattern and a marker to each run in a figure."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, cycle
from typing import NamedTuple

# The first six are from Okabe and Ito's colour-blind-safe palette, and most of the others from Paul Tol's.
COLOURS = (
    *("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#000000"),
    *("#882255", "#56B4E9", "#999933", "#332288", "#888888", "#8C510A"),
)
DASHES = ((), (5, 2), (1, 1.5), (6, 1.5, 1, 1.5))
MARKERS = "os^Dv"
_ALIKE_WITHIN = 110  # two colours look alike within this distance in RGB (channels from 0 to 255)


class Style(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    marker: str = "o"
    is_highlighted: bool = False

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


def deal_styles(names: Sequence[str], fixed: Mapping[str, str] | None = None) -> dict[str, Style]:
    """Assign the palette's colours in order to the `names` that have no `fixed` colour.

    Colours that look like a fixed one are skipped at first. Once the palette runs out, it is reused with another dash
    pattern.
    """
    chosen = {name: Style(colour) for name, colour in (fixed or {}).items()}
    unlike = [c for c in COLOURS if all(math.dist(Style(c).rgb, each.rgb) > _ALIKE_WITHIN for each in chosen.values())]
    later_rounds = (Style(colour, dashes) for dashes in cycle((*DASHES[1:], DASHES[0])) for colour in COLOURS)
    supply = chain(map(Style, unlike), later_rounds)
    return {
        name: (chosen.get(name) or next(supply))._replace(marker=marker) for name, marker in zip(names, cycle(MARKERS))
    }
