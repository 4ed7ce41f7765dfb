"""GOT-10k's scores (Huang, Zhao and Huang, TPAMI 2021)."""

import numpy as np

from otbrun.core.box import Floats
from otbrun.metrics.base import Measure, Metric, Plot
from otbrun.metrics.curves import share_above
from otbrun.metrics.frames import JudgedFrames

OVERLAPS = np.linspace(0, 1, 101)


class AverageOverlap(Metric):
    """The fraction of frames whose IoU exceeds each of 0, 0.01, ..., 1, followed by the mean IoU (AO)."""

    name = "overlap"
    measures = (
        Measure("ao", "AO", lambda values: values[-1]),
        Measure("sr50", "SR@0.50", lambda values: values[50]),
        Measure("sr75", "SR@0.75", lambda values: values[75]),
    )
    plot = Plot("Success", OVERLAPS, "Overlap threshold (IoU)", "Success rate", "AO")

    def per_frame(self, frames: JudgedFrames) -> Floats:
        return frames.overlaps()

    def summarise(self, values: Floats) -> Floats:
        return np.append(share_above(values, OVERLAPS), values.mean())


class MeanFrameRate(Metric):
    """The mean of each frame's 1 / seconds. This is never below otbrun's fps, which is frames / total time."""

    name = "mean_frame_rate"
    measures = (Measure("mean_frame_rate", "Mean frame rate", format=".1f"),)
    needs_seconds = True

    def per_frame(self, frames: JudgedFrames) -> Floats:
        return np.empty(0) if frames.seconds is None else 1 / frames.seconds[frames.seconds > 0]
