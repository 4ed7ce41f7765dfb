"""How well the trackers detect that the target is absent, and find it again. $OTBRUN_ABSENCES names the clips."""

import os
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

import otbrun
from benchmarks.measure import TRACKERS, track
from benchmarks.tuning import THRESHOLDS

LAST_FRAMES, FOUND_ABOVE, HELD_ABOVE = 20, 0.3, 0.5


def clip_figures(frames):
    """Four scores from one clip's rows of `Results.per_frame`.

    They are the AUC after the target returns, whether the target is found again, and the fractions of absent frames and
    of correctly tracked frames that are flagged as lost.
    """
    iou, lost, true_width = (np.array([row[key] for row in frames]) for key in ("iou", "lost", "true_w"))
    is_present = true_width > 0
    has_left = np.logical_or.accumulate(~is_present)
    after_return = iou[has_left & is_present]
    return (
        (after_return[:, None] > THRESHOLDS).mean(),
        np.median(after_return[-LAST_FRAMES:]) > FOUND_ABOVE,
        lost[~is_present].mean(),
        lost[is_present & (iou > HELD_ABOVE)].mean(),
    )


def absences():
    """mean scores on clips in which the target leaves and returns"""
    if not (root := os.environ.get("OTBRUN_ABSENCES")):
        print("skipped: OTBRUN_ABSENCES is not set")
        return
    for name in TRACKERS:
        fps = track(f"{name}-absences", "--tracker", name, "--data", root)
        print(f"{name:16} {fps:6.1f} fps  {summary(f'{name}-absences', Path(root))}", flush=True)


def summary(run, root):
    clips = groupby(otbrun.evaluate(run, root).per_frame(), itemgetter("sequence"))
    auc, found, absent, held = np.mean([clip_figures(list(frames)) for _, frames in clips], axis=0)
    return f"AUC after the return {auc:.3f}, found {found:.0%}, flagged: {absent:.1%} of absent and {held:.1%} of held"
