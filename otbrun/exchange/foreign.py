"""The common form of a result while it is imported or exported, whatever the toolkit."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError


class Foreign(NamedTuple):
    """One repeat of one trial of one target."""

    boxes: Floats
    seconds: float | None = None
    frame_seconds: Floats | None = None
    repair: bool = True
    """Whether the official toolkit fills in lost rows for this type of result. It does so only for 'rect'."""
    trial: str | None = None
    """The name of the SRE trial (its shift or scale), if the file gives it."""


type Trials = list[list[Foreign]]
"""For each trial, its repeats."""


def from_toolkit(path: Path, kind: str, rows: object, template: object, fps: object, trial: object) -> list[Foreign]:
    """Return the repeats of one trial, from the fields that OTB's MATLAB toolkit and its Python port share."""
    repeats = np.array(rows, dtype=float, ndmin=3)  # often stored as uint8, which would overflow
    columns = repeats.shape[-1]
    if (kind, columns) not in (("rect", 4), ("ivtAff", 6), ("L1Aff", 6)) or repeats.ndim != 3:
        raise OtbrunError(
            f"{path}: results of type '{kind}' with {columns} columns cannot be scored; "
            "convert them to x,y,w,h ('rect')"
        )
    if np.isinf(repeats).any():
        raise OtbrunError(f"{path}: holds an infinite value; write NaN for a lost target")
    rates = np.ravel(np.array(fps, dtype=float))
    seconds = repeats.shape[1] / float(rates[0]) if len(rates) == 1 and 0 < rates[0] < np.inf else None
    if kind != "rect":
        convert, size = _from_ivt if kind == "ivtAff" else _from_l1, np.array(template, dtype=float).reshape(2)
        repeats = np.array([convert(repeat, size) for repeat in repeats])
    return [
        Foreign(boxes, seconds, None, kind == "rect", trial if isinstance(trial, str) else None) for boxes in repeats
    ]


def _from_ivt(rows: Floats, template: Floats) -> Floats:
    """Convert 'ivtAff' rows (N x 6, p1 to p6) to boxes (N x 4).

    The template is centred on (0, 0), and its point (u, v) lies at (p1 + p3 u + p4 v, p2 + p5 u + p6 v).
    """

    def corner(u: float, v: float) -> Floats:
        return np.floor(rows[:, :2] + rows[:, 2::2] * u + rows[:, 3::2] * v)

    first, last = corner(*(-template / 2)), corner(*(template / 2))
    return np.hstack([first, last - first])


def _from_l1(rows: Floats, template: Floats) -> Floats:
    """Convert 'L1Aff' rows (N x 6, p1 to p6) to boxes (N x 4).

    The template's point (r, c) lies in row p1 r + p2 c + p5 and column p3 r + p4 c + p6. Both count from 1.
    """

    def corner(r: float, c: float) -> Floats:
        x_and_y = rows[:, [2, 0]] * r + rows[:, [3, 1]] * c + rows[:, [5, 4]]
        return np.copysign(np.floor(np.abs(x_and_y) + 0.5), x_and_y)  # MATLAB rounds halves away from zero

    first, last = corner(1, 1), corner(*template)
    return np.hstack([first, last - first + 1])
