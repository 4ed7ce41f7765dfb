"""Scores of published trackers, shipped so that users can compare their own runs with them.

- trackers.csv gives the source of each tracker's boxes.
- <benchmark>.csv has a row for each tracker, protocol and sequence, written by scripts/make_published_scores.py.
  Curves are stored as counts of frames, so that nothing is lost to rounding.
- <benchmark>-truth.csv has a digest of the ground truth that each sequence was scored against.
- reported.csv has scores as their authors report them, for trackers whose boxes are not available.
"""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from otbrun.benchmarks.sequence import Sequence
from otbrun.core.digests import numbers_digest
from otbrun.metrics.base import Metric, Tally

FOLDER = Path(__file__).parent


class PublishedTracker(NamedTuple):
    name: str
    benchmark: str
    subset: str
    """The part of the benchmark that it was run on, if not all of it."""
    rerun_of: str
    """If these results are a third party's re-run of a tracker, that tracker's name. Otherwise empty."""
    source: str

    def tallies(self, protocol: str, metrics: tuple[Metric, ...]) -> dict[str, list[Tally]]:
        """For each of its sequences, a tally for each metric."""
        rows = (row for row in _rows(self.benchmark) if (row["tracker"], row["protocol"]) == (self.name, protocol))
        return {row["sequence"]: [_tally(row, metric) for metric in metrics] for row in rows}


def published_trackers(benchmark: str) -> Iterator[PublishedTracker]:
    return (PublishedTracker(**row) for row in _rows("trackers") if row["benchmark"] == benchmark)


def has_other_truth(sequence: Sequence) -> bool:
    """Whether the sequence's ground truth differs from the one that the published scores were computed with."""
    published = {row["sequence"]: row["digest"] for row in _rows(f"{sequence.benchmark.key}-truth")}
    return numbers_digest(sequence.truth) != published[sequence.name]


@cache
def _rows(name: str) -> list[dict[str, str]]:
    with (FOLDER / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _tally(row: dict[str, str], metric: Metric) -> Tally:
    if not row.get(metric.name):
        return metric.unknown()
    values = np.array(row[metric.name].split(), dtype=float)
    return Tally(values / int(row["frames"]) if metric.plot else values, 1)
