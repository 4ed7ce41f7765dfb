"""Confidence intervals for the difference between two runs, by a paired bootstrap over sequences."""

from typing import NamedTuple

import numpy as np

from otbrun.core.box import Floats
from otbrun.evaluation.comparison import Comparison
from otbrun.evaluation.scoring import ScoredRun

RESAMPLES = 10_000
FEWEST_SEQUENCES = 5  # a bootstrap interval from fewer sequences is meaningless


class Interval(NamedTuple):
    """A mean difference and its 95% interval. `low` and `high` are None if there are too few sequences."""

    mean: float
    low: float | None
    high: float | None

    @property
    def verdict(self) -> str:
        if self.low is None or self.high is None:
            return "too few sequences"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"


class Difference(NamedTuple):
    run: ScoredRun
    intervals: dict[str, Interval]
    """For each of the benchmark's headline measures."""
    wins: list[tuple[str, float]]
    """Up to three sequences on which the run gains most over the baseline, by the first headline measure."""
    losses: list[tuple[str, float]]


def differences(comparison: Comparison) -> list[Difference]:
    """Return each other run's scores minus the baseline's, or an empty list if the comparison lacks the baseline."""
    names, measures = comparison.names, comparison.benchmark.headline
    runs = {run.name: run for run in comparison.runs}
    if comparison.baseline not in runs:
        return []
    # How often each resample draws each sequence. All runs share the draws, and a fixed seed makes reports repeatable.
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), RESAMPLES).astype(float)

    def resampled(run: ScoredRun) -> tuple[Floats, Floats]:
        """Return the scores by sequence (sequences x measures) and by resample (RESAMPLES x measures).

        In a resample, the sequences are weighted as the metric weights them.
        """
        scores = [run.score([name]) for name in names]
        values = np.nan_to_num([[score[key] for key in measures] for score in scores])
        weights = np.array([[score.weight(key) for key in measures] for score in scores])
        return values, draws @ (values * weights) / np.maximum(draws @ weights, 1)

    found, base = [], runs.pop(str(comparison.baseline))
    (base_values, base_resamples), base_score = resampled(base), base.score(names)
    for run in runs.values():
        (values, resamples), score = resampled(run), run.score(names)
        bounds = np.percentile(resamples - base_resamples, [2.5, 97.5], axis=0).T.tolist()
        intervals = {
            key: Interval(score[key] - base_score[key], *(bound if len(names) >= FEWEST_SEQUENCES else (None, None)))
            for key, bound in zip(measures, bounds, strict=True)
        }
        ranked = sorted(zip(names, (values - base_values)[:, 0].tolist(), strict=True), key=lambda pair: pair[1])
        wins, losses = [pair for pair in ranked[:-4:-1] if pair[1] > 0], [pair for pair in ranked[:3] if pair[1] < 0]
        found.append(Difference(run, intervals, wins, losses))
    return sorted(found, key=lambda difference: -difference.intervals[measures[0]].mean)
