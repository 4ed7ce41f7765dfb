"""Checking a result file by its first row.

The first row should be the box that the tracker was initialised with. If it is not, the file may use another box
format, or belong to another target.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from otbrun.benchmarks import rules
from otbrun.benchmarks.conventions import CONVERSIONS, FRACTIONS, PIXELS, are_fractions
from otbrun.benchmarks.protocols import Row, Trial
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.metrics.frames import JudgedFrames

_NEXT_ROWS = slice(1, 11)  # rows 2 to 11, in which any tracker should still be near its target
_ONE_PIXEL_OFF = "the first row counts pixels from 0, where the ground truth counts from 1; scored as written"


def wrong_format(boxes: Floats, truth: Floats, given: Row, sequence: Sequence) -> str | None:
    """Return why `boxes` cannot be scored against `truth`, or None. `given` is the tracker's initial box.

    A format is blamed only if converting from it also improves the overlap in rows 2 to 11, because some published
    results have only row 1 in another format.
    """
    if _is_close(boxes[0], given):
        return None
    as_written = _early_overlap(boxes, truth)
    for convention, convert in CONVERSIONS.items():
        if _is_close(convert(boxes)[0], given) and _early_overlap(convert(boxes), truth) > as_written:
            return f"its boxes are {convention}; convert them to x,y,w,h"
        if _is_close(boxes[0], convert(truth)[0]) and _early_overlap(boxes, convert(truth)) > as_written:
            return f"its first box shows that {sequence.truth_path} holds {convention}; convert that file to x,y,w,h"
    if not as_written and are_fractions(boxes[: _NEXT_ROWS.stop]):
        return f"its boxes are {FRACTIONS}; convert them to pixels"
    for other in _other_targets(sequence):
        with suppress(OtbrunError):
            theirs = other.truth[-len(truth) :]
            if _is_close(boxes[0], theirs[0]) and _early_overlap(boxes, theirs) > as_written:
                return f"it follows the other target, {other.name}; swap the files' names"
    return None


def likeness(boxes: Floats, sequence: Sequence) -> int:
    """Count the signs (0 to 2) that `boxes` belong to `sequence`: the right length, and a first box on its target.

    A file's name is not enough, because benchmarks share sequence names. A count of 0 means another sequence.
    """
    truths = [sequence.truth, sequence.rows]  # some toolkits start Tiger1 at the first row of its file
    has_its_length = not sequence.can_be_scored or any(len(boxes) == len(truth) for truth in truths)
    starts_on_it = any(_is_close(boxes[0], truth[0]) or _overlaps(boxes[:1], truth[:1])[0] > 0.5 for truth in truths)
    has_no_first_box = not rules.has_area(boxes[:1])[0]
    return has_its_length + (starts_on_it or has_no_first_box)


def remark(boxes: Floats, trial: Trial) -> str | None:
    """Return a warning if the first row looks wrong. The result is still scored, as the official toolkits would do."""
    first, given = boxes[:1], np.array([trial.box])
    if (first - given).tolist() == [[-1, -1, 0, 0]]:
        return _ONE_PIXEL_OFF
    if not _is_close(first[0], trial.box) and rules.has_area(first)[0] and not _overlaps(first, given)[0]:
        return "the first row is nowhere near the target's first box; scored as written, but check the data set"
    return None


def without_rounding_remarks(remarks: dict[str, str], sequences: int) -> dict[str, str]:
    """Drop the warnings that a first row counts pixels from 0, unless most sequences have one.

    Rounding alone puts a few first rows one pixel off.
    """
    is_convention = 2 * list(remarks.values()).count(_ONE_PIXEL_OFF) > sequences
    return {name: text for name, text in remarks.items() if is_convention or text != _ONE_PIXEL_OFF}


def _other_targets(sequence: Sequence) -> Iterator[Sequence]:
    """Yield the other targets that may be in the same video."""
    target = sequence.target
    for other in sequence.dataset.sequences.values():
        same_frames = target.numbers is not None and other.target.numbers == target.numbers
        if other is not sequence and (other.target.folder == target.folder or same_frames):
            yield other


def _is_close(row: Floats, box: Floats | tuple[float, ...]) -> bool:
    return bool(np.abs(row - box).max() <= PIXELS)


def _early_overlap(boxes: Floats, truth: Floats) -> float:
    rows = min(len(boxes), len(truth))
    return float(_overlaps(boxes[:rows][_NEXT_ROWS], truth[:rows][_NEXT_ROWS]).sum())


def _overlaps(boxes: Floats, truth: Floats) -> Floats:
    return JudgedFrames(boxes, truth, rules.has_area(truth)).iou
