"""The base class of metrics. A metric scores one sequence, and defines how sequences are averaged."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from otbrun.core.box import Floats
from otbrun.metrics.frames import JudgedFrames


class Measure(NamedTuple):
    """One number that is read off a metric's values, such as the area under a curve."""

    key: str
    """The measure's name in JSON and in experiment files."""
    heading: str
    read: Callable[[Floats], float] = lambda values: values.sum() / len(values)
    format: str = ".3f"
    best: Literal["high", "low"] = "high"
    short_heading: str | None = None

    @property
    def short(self) -> str:
        return self.short_heading or self.heading

    @property
    def is_share(self) -> bool:
        """Whether the measure is a fraction from 0 to 1. Only such measures are printed with three decimals."""
        return self.format == ".3f"


class Plot(NamedTuple):
    """How to plot a metric whose values begin with a curve.

    `across` and `up` label the x and y axes. The legend is sorted by the metric's first measure, which `ranked_by`
    describes.
    """

    title: str
    thresholds: Floats
    across: str
    up: str
    ranked_by: str


class Metric:
    name: str
    measures: tuple[Measure, ...]
    plot: Plot | None = None
    needs_seconds = False
    pool_frames = False
    """If true, each sequence is weighted by its number of frames. If false, all have the same weight."""

    def __init__(self, pool_frames: bool | None = None) -> None:
        """`pool_frames` overrides the class's value."""
        if pool_frames is not None:
            self.pool_frames = pool_frames

    def per_frame(self, frames: JudgedFrames) -> Floats:
        """One value for each scored frame. `score` concatenates these over a sequence's trials and repeats."""
        raise NotImplementedError

    def summarise(self, values: Floats) -> Floats:
        """Reduce one sequence's per-frame values (at least one) to the values that are averaged over sequences."""
        return values.mean(keepdims=True)

    def score(self, trials: Sequence[JudgedFrames]) -> Tally:
        values = np.concatenate([self.per_frame(frames) for frames in trials])
        if not len(values):
            return self.unknown()
        return Tally(self.summarise(values), len(values) if self.pool_frames else 1)

    def unknown(self) -> Tally:
        """The result for a sequence with no scored frame: NaN, with a weight of 0."""
        return Tally(self.summarise(np.zeros(1)) * np.nan, 0)


class Tally(NamedTuple):
    """A metric's values for one or more sequences, and their weight in a mean with other sequences."""

    values: Floats
    weight: int

    @classmethod
    def combined(cls, tallies: Sequence[Tally]) -> Tally:
        counted = [tally for tally in tallies if tally.weight]
        if len(counted) <= 1:
            return (counted or tallies)[0]
        values, weights = (np.array(column) for column in zip(*counted, strict=True))
        return cls((values * weights[:, None]).sum(axis=0) / weights.sum(), int(weights.sum()))
