"""The scores of OTB and of the benchmarks that follow it."""

import numpy as np

from otbrun.core.box import Floats
from otbrun.metrics.base import Measure, Metric, Plot
from otbrun.metrics.frames import JudgedFrames, length

# MATLAB builds 0:0.05:1 from both ends, and the last bit of a threshold decides ties.
OVERLAPS = np.array([k * 0.05 for k in range(10)] + [0.5] + [1 - (20 - k) * 0.05 for k in range(11, 21)])
DISTANCES = np.arange(51.0)
NORMALISED_DISTANCES = np.arange(51) / 100


def share_above(values: Floats, thresholds: Floats) -> Floats:
    return (len(values) - np.sort(values).searchsorted(thresholds, "right")) / len(values)


def share_within(values: Floats, thresholds: Floats) -> Floats:
    return np.sort(values).searchsorted(thresholds, "right") / len(values)


class Success(Metric):
    """The fraction of frames whose IoU exceeds each of 0, 0.05, ..., 1."""

    name = "success"
    measures = (
        Measure("auc", "Success AUC", short_heading="AUC"),
        Measure("success", "Success rate@0.5", lambda curve: curve[10]),
    )
    plot = Plot("Success", OVERLAPS, "Overlap threshold (IoU)", "Success rate", "AUC")

    def per_frame(self, frames: JudgedFrames) -> Floats:
        return frames.overlaps()

    def summarise(self, values: Floats) -> Floats:
        return share_above(values, OVERLAPS)


class Precision(Metric):
    """The fraction of frames whose centre error is at most each of 0, 1, ..., 50 pixels."""

    name = "precision"
    measures = (Measure("precision", "Precision@20px", lambda curve: curve[20], short_heading="Precision"),)
    plot = Plot("Precision", DISTANCES, "Centre error threshold (pixels)", "Precision", "precision at 20 px")

    def per_frame(self, frames: JudgedFrames) -> Floats:
        return frames.errors(frames.distance)

    def summarise(self, values: Floats) -> Floats:
        return share_within(values, DISTANCES)


class NormalisedPrecision(Metric):
    """Precision with the centre error divided by the true width and height, at thresholds 0, 0.01, ..., 0.5."""

    name = "norm_precision"
    measures = (
        Measure("norm_precision", "Norm. precision@0.20", lambda curve: curve[20], short_heading="Norm. precision"),
        Measure("norm_precision_auc", "Norm. precision AUC"),
    )
    plot = Plot(
        "Normalised precision",
        NORMALISED_DISTANCES,
        "Centre error threshold (target sizes)",
        "Normalised precision",
        "its value at 0.20",
    )

    def per_frame(self, frames: JudgedFrames) -> Floats:
        (ours, theirs), size = frames.centres, frames.truth.T[2:]
        with np.errstate(all="ignore"):
            # LaSOT's toolkit divides before it subtracts. The other order moves a sequence's score by up to 0.004.
            return frames.errors(length(ours / size - theirs / size))

    def summarise(self, values: Floats) -> Floats:
        return share_within(values, NORMALISED_DISTANCES)


class CentreError(Metric):
    """The mean centre error in pixels, over the frames where both boxes are valid. No benchmark ranks by it."""

    name = "centre_error"
    measures = (Measure("centre_error", "Centre error", format=".1f", best="low"),)

    def per_frame(self, frames: JudgedFrames) -> Floats:
        _, _, w, h = frames.boxes.T
        return frames.distance[frames.valid & np.isfinite(frames.distance) & (w > 0) & (h > 0)]
