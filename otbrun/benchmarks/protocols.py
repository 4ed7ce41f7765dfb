"""The trials of each protocol: one pass (OPE), up to 20 start frames (TRE), or 12 perturbed first boxes (SRE)."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.metrics.frames import Mask

_TRE_TRIALS = 20
_TRE_MIN_FRAMES = 20
type Row = tuple[float, ...]


class Trial(NamedTuple):
    name: str
    start: int
    """The index of its first frame in the sequence."""
    box: Row
    """The first box, in the coordinates of the ground-truth file."""


def trials(sequence: Sequence, protocol: str, valid: Callable[[Floats], Mask]) -> list[Trial]:
    truth = sequence.truth
    if protocol == "tre":
        return [
            Trial(f"{sequence.first_number + start:04d}", start, _row(truth[start]))
            for start in _starts(sequence, valid(truth))
        ]
    if protocol == "sre":
        return [Trial(name, 0, (max(x, 1), max(y, 1), w, h)) for name, (x, y, w, h) in _disturbed(*_row(truth[0]))]
    return [Trial("", 0, _row(truth[0]))]


def cut_to_frame(box: Row, frame_shape: tuple[int, ...]) -> Row:
    """Crop a box at the right and bottom of the frame. This last step of SRE is separate, as it needs the frame."""
    x, y, w, h = box
    return x, y, min(w, frame_shape[1] - x + 1), min(h, frame_shape[0] - y + 1)


def _row(box: Floats) -> Row:
    return tuple(box.tolist())


def _starts(sequence: Sequence, allowed: Mask) -> list[int]:
    first = sequence.first_number
    for span in sequence.target.no_start:
        allowed[max(span.start - first, 0) : max(span.stop - first, 0)] = False
    candidates = np.flatnonzero(allowed)
    usable = int((len(allowed) - candidates >= _TRE_MIN_FRAMES).sum())
    if not usable:
        return [0]
    steps = [1 + j * usable / (_TRE_TRIALS - 1) for j in range(_TRE_TRIALS)]
    positions = [math.floor(step) for step in steps if step <= usable] + [usable]
    return sorted({int(candidates[position - 1]) for position in positions})


def _rounded(value: float) -> float:
    return math.copysign(math.floor(abs(value) + 0.5), value)


def _disturbed(x: float, y: float, w: float, h: float) -> Iterator[tuple[str, Row]]:
    across, down = math.ceil(0.1 * w), math.ceil(0.1 * h)
    yield "left", (x - across, y, w, h)
    yield "right", (x + across, y, w, h)
    yield "up", (x, y - down, w, h)
    yield "down", (x, y + down, w, h)
    right, bottom = x + w - 1, y + h - 1
    for vertical, (y0, y1) in {
        "top": (_rounded(y - 0.1 * h), bottom),
        "bottom": (y, _rounded(bottom + 0.1 * h)),
    }.items():
        for side, (x0, x1) in {"Left": (_rounded(x - 0.1 * w), right), "Right": (x, _rounded(right + 0.1 * w))}.items():
            yield vertical + side, (x0, y0, x1 - x0 + 1, y1 - y0 + 1)
    for ratio in (0.8, 0.9, 1.1, 1.2):
        scaled = (x + w / 2 - ratio * w / 2, y + h / 2 - ratio * h / 2, ratio * w, ratio * h)
        yield f"scale_{round(10 * ratio)}", tuple(map(_rounded, scaled))
