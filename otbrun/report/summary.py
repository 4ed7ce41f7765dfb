"""The tables that papers print first: a row for each tracker, and a group of columns for each benchmark.

A group holds the scores on one set of sequences, and its heading says so if that is not the whole benchmark. A run that
lacks any of those sequences has dashes there.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from otbrun.evaluation.ablations import Ablation, find_ablations
from otbrun.evaluation.comparison import Comparison, Evaluation
from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.seeds import with_seeds_averaged, without_seed
from otbrun.report.appearance import Appearance
from otbrun.report.table import REPORTED_MARK, Cell, Column, Latex, Reported, Table, is_known

SOURCE = Column("Source of reported scores")


class _Group(NamedTuple):
    columns: list[Column]
    cells: dict[str, list[Cell]]
    """The cells of each tracker that has scores in this group."""


def summary_tables(evaluations: Sequence[Evaluation], appearance: Appearance, for_paper: bool = False) -> list[Table]:
    """Return the overall table and a table for each ablation.

    With one benchmark and no reported scores, the overall table would repeat the ranking, so it is left out.
    """
    summary = _Summary(evaluations, appearance, for_paper)
    tables = [summary.overall()] if len(evaluations) > 1 or evaluations[0].reported else []
    for number, ablation in enumerate(find_ablations(summary.runs.values()), 1):
        tables.append(summary.ablation(ablation, f"ablation_{number}" if number > 1 else "ablation"))
    return [table for table in tables if table.rows]


class _Summary:
    def __init__(self, evaluations: Sequence[Evaluation], appearance: Appearance, for_paper: bool) -> None:
        self._evaluations = [
            each._replace(comparisons=list(map(with_seeds_averaged, each.comparisons))) for each in evaluations
        ]
        self._appearance, self._for_paper = appearance, for_paper
        self.runs = {run.name: run for each in reversed(self._evaluations) for run, _ in each.own_comparisons()}

    def overall(self) -> Table:
        groups: list[_Group] = []
        notes: list[str] = []
        for evaluation in self._evaluations:
            comparison = next(iter(evaluation.comparisons), None)
            groups += self._groups(evaluation, comparison)
            notes += self._partial_notes(evaluation, comparison, self.runs)
        sources: dict[str, dict[str, None]] = defaultdict(dict)
        for score in (score for each in self._evaluations for score in each.reported):
            sources[self._row_of(score.tracker)][score.source] = None

        names = self._ranked(groups, [name for name, run in self.runs.items() if run.stored])
        rows = [[self._name(name), *_cells(groups, name)] for name in names]
        columns = [Column("Tracker"), *(column for group in groups for column in group.columns)]
        is_marked = [any(isinstance(cell, Reported) for cell in row) for row in rows]
        if any(is_marked):
            notes.append(f"{REPORTED_MARK} As reported by its source, and not computed from boxes.")
            columns.append(SOURCE)
            for name, row, has_mark in zip(names, rows, is_marked, strict=True):
                row.append("; ".join(sources[name]) if has_mark else "")
        return Table("overall", self._title("Scores on each benchmark"), columns, rows, notes=notes)

    def ablation(self, ablation: Ablation, table_name: str) -> Table:
        variants = {each.run.name: each for each in ablation.variants}
        groups: list[_Group] = []
        notes: list[str] = []
        for evaluation in self._evaluations:
            counts = [sum(run.name in variants for run in each.runs) for each in evaluation.comparisons]
            if any(counts):
                comparison = evaluation.comparisons[counts.index(max(counts))]
                groups += self._groups(evaluation._replace(reported=()), comparison)
                notes += self._partial_notes(evaluation, comparison, variants)
        rows: list[list[Cell]] = []
        for name in (name for name in self._ranked(groups, variants) if name in variants):
            has_label = self._appearance.latex_label(name) or without_seed(name) in self._appearance.labels
            settings = [ablation.shown(key, variants[name]) for key in ablation.headings]
            rows.append([self._name(name) if has_label else variants[name].base_name, *settings, *_cells(groups, name)])
        columns = [Column("Tracker"), *(Column(heading, "s") for heading in ablation.headings.values())]
        columns += [column for group in groups for column in group.columns]
        subject = f"Ablation of {min((each.base_name for each in ablation.variants), key=len)}"
        return Table(table_name, self._title(subject), columns, rows, notes=notes)

    def _groups(self, evaluation: Evaluation, comparison: Comparison | None) -> Iterator[_Group]:
        """Yield a benchmark's group of columns.

        Reported scores cover the whole benchmark, so they get a second group if the comparison covers only part of it.
        """
        dataset, benchmark = evaluation.dataset, evaluation.dataset.benchmark
        keys = self._appearance.columns_of(benchmark) or benchmark.headline

        def columns(heading: str) -> list[Column]:
            measures = map(benchmark.measures.get, keys)
            return [
                Column(each.short, each.format, each.best, group=heading)
                if each
                else Column("fps", ".1f", group=heading)
                for each in measures
            ]

        cells: dict[str, list[Cell]] = defaultdict(lambda: [None] * len(keys))
        if comparison:
            for run in comparison.runs:
                score = run.score(comparison.names)
                cells[run.name] = [score.fps if key == "fps" else score[key] for key in keys]
            if len(comparison.names) < len(dataset.targets):
                yield _Group(columns(_part_of_benchmark(comparison)), dict(cells))
                if not evaluation.reported:
                    return
                cells.clear()
        for reported in evaluation.reported:
            if reported.score in keys:
                row, place = cells[self._row_of(reported.tracker)], keys.index(reported.score)
                row[place] = row[place] if is_known(row[place]) else Reported(reported.value)
        yield _Group(columns(dataset.name), dict(cells))

    def _partial_notes(self, evaluation: Evaluation, shown: Comparison | None, names: Collection[str]) -> Iterator[str]:
        for run, own in evaluation.own_comparisons():
            if run.stored and run.name in names and shown and all(run.name != each.name for each in shown.runs):
                yield f"{self._appearance.short_title(run)} has only {own.selection.label(len(own.names))}."
        if "fps" in self._appearance.columns and shown:
            timings = {run.name: run.score(shown.names).timing for run in shown.runs if run.name in names}
            if len({timing for timing in timings.values() if timing.kind}) > 1:
                yield f"The speeds on {evaluation.dataset.name} were timed in different ways, and cannot be compared."

    def _ranked(self, groups: list[_Group], also: Collection[str]) -> list[str]:
        """Sort the rows by --order, then by the first column of each group in turn. Missing scores come last."""

        def badness(name: str) -> list[float]:
            firsts = ((group.columns[0], _cells([group], name)[0]) for group in groups)
            return [(1 if c.best == "low" else -1) * float(cell) if is_known(cell) else math.inf for c, cell in firsts]

        names = sorted(dict.fromkeys([*(name for group in groups for name in group.cells), *also]), key=badness)
        return sorted(names, key=self._appearance.place)

    def _row_of(self, tracker: str) -> str:
        """Return the row for a reported score. A score for one seed goes in the row of the mean over seeds."""
        return without_seed(tracker) if tracker not in self.runs and without_seed(tracker) in self.runs else tracker

    def _name(self, name: str) -> str:
        if self._for_paper and (label := self._appearance.latex_label(name)):
            return Latex(label)
        return self._appearance.short_title(self.runs.get(name) or ScoredRun(name, "", None, {}, {}))

    def _title(self, subject: str) -> str:
        return f"{subject} ({self._evaluations[0].protocol.upper()})"


def _cells(groups: list[_Group], name: str) -> list[Cell]:
    return [cell for group in groups for cell in group.cells.get(name, [None] * len(group.columns))]


def _part_of_benchmark(comparison: Comparison) -> str:
    """Return a heading such as "LaSOT (12 of 280)", or "OTB2015 OCC (49)" for all sequences of an attribute."""
    dataset, (selected, kind) = comparison.dataset, comparison.selection
    part = "" if len(selected) == len(dataset.targets) else kind.removeprefix(f"{dataset.name} ")
    name = f"{dataset.name} {part}".strip()
    if comparison.partial:
        return f"{name} ({len(comparison.names)} of {len(selected)})"
    return f"{name} ({len(selected)})"
