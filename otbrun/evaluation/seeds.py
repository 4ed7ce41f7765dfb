"""Runs that differ only in their seed: their mean and standard deviation, and merging them into one run."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from otbrun.evaluation.comparison import Comparison
from otbrun.evaluation.score import Score
from otbrun.evaluation.scoring import ScoredRun
from otbrun.store.runs import Run


class Spread(NamedTuple):
    name: str
    seeds: list[int]
    mean: dict[str, float]
    deviation: dict[str, float]


def spreads(comparison: Comparison) -> list[Spread]:
    """The mean and sample standard deviation of each set of runs that differ only in their seed."""
    found, benchmark = [], comparison.benchmark
    measures = [key for key in benchmark.columns if benchmark.measures[key].best == "high"] or benchmark.columns
    for name, by_seed in _groups(comparison).items():
        scores = [run.score(comparison.names) for run in by_seed.values()]
        columns = {measure: [score[measure] for score in scores] for measure in measures}
        mean = {measure: float(np.mean(column)) for measure, column in columns.items()}
        deviation = {measure: float(np.std(column, ddof=1)) for measure, column in columns.items()}
        found.append(Spread(name, sorted(by_seed), mean, deviation))
    return sorted(found, key=lambda spread: -spread.mean[measures[0]])


def with_seeds_averaged(comparison: Comparison) -> Comparison:
    """Replace each set of runs that differ only in their seed by one run with their mean scores."""
    runs, baseline = {run.name: run for run in comparison.runs}, comparison.baseline
    for name, by_seed in _groups(comparison).items():
        members = [runs.pop(run.name) for run in by_seed.values()]
        sequences = {each: Score.combined([run.sequences[each] for run in members]) for each in comparison.names}
        runs[name] = replace(by_seed[min(by_seed)], name=name, sequences=sequences, seeds=len(members))
        baseline = name if any(run.name == baseline for run in members) else baseline
    return comparison._replace(runs=list(runs.values()), baseline=baseline)


def without_seed(name: str) -> str:
    return re.sub(r"_seed=\d+$", "", name)


def _groups(comparison: Comparison) -> dict[str, dict[int, ScoredRun]]:
    """Group the runs that differ only in their seed, as {group's name: {seed: run}}.

    A group takes the name of its run with the lowest seed. The `_seed=N` is dropped, unless that would give the name of
    another run or group.
    """
    groups: list[tuple[Run, dict[int, ScoredRun]]] = []
    for run in comparison.runs:
        if (stored := run.stored) and stored.method:
            same = (
                group for first, group in groups if (first.method, first.precision) == (stored.method, stored.precision)
            )
            if (group := next(same, None)) is None:
                groups.append((stored, group := {}))
            group.setdefault(stored.seed, run)
    named: dict[str, dict[int, ScoredRun]] = {}
    for group in (group for _, group in groups if len(group) > 1):
        taken = {run.name for run in comparison.runs} - {run.name for run in group.values()} | named.keys()
        name = group[min(group)].name
        named[name if without_seed(name) in taken else without_seed(name)] = group
    return named
