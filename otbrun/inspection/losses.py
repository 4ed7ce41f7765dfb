"""Finding the intervals in which tracking failed, and signs of each failure's cause.

"Off target" is judged against the ground truth. "Lost" and "doubtful" come from the tracker's own flag and confidence.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from otbrun.core.box import Box, Floats
from otbrun.inspection.case import Case
from otbrun.store.tracks import frame_range, spans

OFF_TARGET, LOST, DOUBTFUL = "off target", "lost", "doubtful"
OFF_BELOW, BACK_FROM = 0.2, 0.4
"""An off-target interval starts when IoU falls below OFF_BELOW, and ends when it reaches BACK_FROM.

With a single threshold, an IoU that stays near it would give many short intervals.
"""
DOUBTFUL_BELOW = 0.5
"""A frame is doubtful if the tracker's confidence is below this."""
_FEWEST_DOUBTFUL = 3  # consecutive frames; shorter doubtful intervals are ignored
_LEAD_UP = 10  # the number of frames before a loss in which to look for its cause
_JUMP = 0.5  # report a move in one frame of more than this many times the target's size, sqrt(w * h)
_MISFIT = 1.6  # report a box whose width or height is wrong by more than this factor
_DOUBT = 0.3  # report a confidence below this
_NOTICED_ABOVE = 0.5  # the tracker noticed a loss if it flagged more than this fraction of the interval


class Loss(NamedTuple):
    frames: range
    """Indices into the case's arrays."""
    kind: str
    signs: Sequence[str] = ()
    """Observations that suggest the cause."""

    def numbers(self, case: Case) -> str:
        return frame_range(case.first_number + self.frames[0], case.first_number + self.frames[-1])


def lost_intervals(case: Case) -> list[range]:
    """Return the off-target intervals. Without ground truth, return those that the tracker flagged as lost."""
    if case.truth is None:
        return [range(*span) for span in spans(case.flags.lost)]
    is_off, off = False, []
    for iou in case.iou:  # NaN (the target is absent) keeps the current state
        is_off = iou < OFF_BELOW or (is_off and not iou >= BACK_FROM)
        off.append(is_off)
    return [range(*span) for span in spans(np.array(off))]


def find_losses(case: Case, search_windows: Mapping[int, Box]) -> list[Loss]:
    """Return each loss with signs of its cause. `search_windows` has the known windows, by frame index."""
    kind = LOST if case.truth is None else OFF_TARGET
    return [
        Loss(frames, kind, [*_signs_in_truth(case, frames, search_windows), *_signs_from_tracker(case, frames)])
        for frames in lost_intervals(case)
    ]


def doubtful_intervals(case: Case) -> list[Loss]:
    """Return the low-confidence intervals, which the user should check too. With ground truth, there are none."""
    is_doubtful = (case.flags.confidence < DOUBTFUL_BELOW) & ~case.flags.lost & (case.truth is None)
    return [Loss(range(*span), DOUBTFUL) for span in spans(is_doubtful) if span[1] - span[0] >= _FEWEST_DOUBTFUL]


def _signs_in_truth(case: Case, frames: range, search_windows: Mapping[int, Box]) -> Iterator[str]:
    if case.truth is None:
        return
    before = slice(max(frames.start - _LEAD_UP, 0), frames.start + 1)
    truth, is_absent = case.truth, np.isnan(case.iou)
    if is_absent[before].any():
        yield "the target had been out of view"
    else:
        sides = np.sqrt(truth[before, 2:].prod(1))[1:]
        jumps = np.hypot(*np.diff(_centres(truth[before]), axis=0).T) / sides
        if jumps.max(initial=0) > _JUMP:
            number = case.first_number + before.start + 1 + jumps.argmax()
            yield f"the target moved {jumps.max():.1f} times its size in frame {number}"

    width, height = case.boxes[frames.start, 2:] / truth[frames.start, 2:]
    if min(width, height) > 0 and max(width, height, 1 / width, 1 / height) > _MISFIT:
        yield f"the box was {width:.1f} times the target's width and {height:.1f} times its height"
    known = [index for index in frames if index in search_windows and not is_absent[index]]
    if outside := [index for index in known if not _holds(search_windows[index], _centres(truth[index]))]:
        yield (
            f"the target was outside the search window in {len(outside)} frames, from {case.first_number + outside[0]}"
        )
    elif known:
        yield "the target never left the search window"


def _signs_from_tracker(case: Case, frames: range) -> Iterator[str]:
    flags, during = case.flags, slice(frames.start, frames.stop)
    if flags.occluded[max(frames.start - _LEAD_UP, 0) : frames.start].any():
        yield "the tracker had flagged an occlusion just before"
    if case.truth is None:
        return
    if (confidence := flags.confidence[frames.start]) < _DOUBT:
        yield f"the tracker's confidence had fallen to {confidence:.2f}"
    if flags.lost[during].mean() > _NOTICED_ABOVE:
        yield "the tracker flagged the target as lost"
    elif np.isfinite(flags.confidence[during]).all():
        yield f"the tracker did not flag the loss (median confidence {np.median(flags.confidence[during]):.2f})"


def _centres(boxes: Floats) -> Floats:
    return boxes[..., :2] + boxes[..., 2:] / 2


def _holds(window: Box, point: Floats) -> bool:
    return bool((np.abs(point - window.centre) <= np.divide(window[2:], 2)).all())
