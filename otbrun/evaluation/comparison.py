"""Comparing runs. Runs are ranked together only on the same set of sequences."""

import math
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.dataset import Dataset, Selection
from otbrun.benchmarks.recognition import benchmark_named
from otbrun.core.errors import OtbrunError, grouped, some_of
from otbrun.evaluation.choice import ChosenRuns
from otbrun.evaluation.first_row import without_rounding_remarks
from otbrun.evaluation.reported import ReportedScore
from otbrun.evaluation.score import Score
from otbrun.evaluation.scoring import PUBLISHED, ScoredRun, score_runs
from otbrun.metrics.base import Measure
from otbrun.published import PublishedTracker, has_other_truth
from otbrun.store import dataset_folders
from otbrun.store.runs import Run


class Comparison(NamedTuple):
    """A set of sequences, and the runs that have results for all of them."""

    runs: list[ScoredRun]
    names: tuple[str, ...]
    selection: Selection
    protocol: str
    dataset: Dataset
    baseline: str | None = None
    partly: tuple[ScoredRun, ...] = ()
    """Published trackers that have only some of the sequences. They appear only in the per-sequence tables."""

    @property
    def label(self) -> str:
        return f"{self.protocol.upper()} on {self.selection.label(len(self.names))}"

    @property
    def partial(self) -> bool:
        return len(self.names) < len(self.selection.names)

    @property
    def benchmark(self) -> Benchmark:
        return self.dataset.benchmark

    def ranked_runs(self, by: Measure | None = None) -> list[ScoredRun]:
        """Return the runs, best first, by the measure `by` or else the benchmark's main one. NaN comes last."""
        measure = by or self.benchmark.measures[self.benchmark.columns[0]]
        sign = -1 if measure.best == "high" else 1
        badness = {run.name: sign * run.score(self.names)[measure.key] for run in self.runs}
        return sorted(self.runs, key=lambda run: math.inf if math.isnan(badness[run.name]) else badness[run.name])

    def by_tag(self) -> Iterator[tuple[str, Comparison]]:
        """Yield each attribute or subset, with this comparison restricted to its sequences."""
        for tag, tagged in self.dataset.by_attribute.items():
            if names := tuple(filter(set(tagged.names).__contains__, self.names)):
                yield tag, self._replace(names=names, selection=tagged)


class Evaluation(NamedTuple):
    """The scores of all chosen runs on one data set."""

    dataset: Dataset
    selection: Selection
    protocol: str
    comparisons: list[Comparison]
    """One comparison for each set of sequences that some run has, largest first.

    A partial run therefore never reduces the sequences that the other runs are compared on.
    """
    notes: list[str]
    reported: Sequence[ReportedScore] = ()

    def stems(self) -> list[str]:
        """A file name for each comparison, such as ope_OCC, or ope_OCC_8-of-49 for a partial one."""
        stems: list[str] = []
        for comparison in self.comparisons:
            names, kind = comparison.selection
            if kind == "chosen":
                kind = (
                    "+".join(names) if len(names) <= 3 else f"{len(names)}-{zlib.crc32(' '.join(names).encode()):08x}"
                )
            qualifier = comparison.dataset.qualifier
            part = kind.partition(" (")[0] if kind.startswith(f"{comparison.benchmark.title} (") else kind
            part = "" if part == qualifier else part.removeprefix(f"{qualifier} ")
            stem = re.sub(r"[^\w+-]+", "-", "_".join(filter(None, [comparison.protocol, qualifier, part])))[:70]
            if comparison.partial:
                stem += f"_{len(comparison.names)}-of-{len(names)}"
            stems.append(f"{stem}_{len(stems) + 1}" if stem in stems else stem)
        return stems

    def run_names(self) -> list[str]:
        """Return the runs' names, best first, starting with the largest comparison."""
        return list(dict.fromkeys(run.name for comparison in self.comparisons for run in comparison.ranked_runs()))

    def own_comparisons(self) -> Iterator[tuple[ScoredRun, Comparison]]:
        """Yield each run with the first comparison that includes it, which covers all of the run's sequences."""
        seen: set[str] = set()
        for comparison in self.comparisons:
            yield from ((run, comparison) for run in comparison.runs if run.name not in seen)
            seen.update(run.name for run in comparison.runs)


def all_notes(evaluations: Sequence[Evaluation]) -> list[str]:
    """If there are several data sets, each note says which it is about."""
    return [
        note if len(evaluations) == 1 or each.dataset.name in note else f"{each.dataset.name}: {note}"
        for each in evaluations
        for note in each.notes
    ]


def scored_runs(evaluations: Sequence[Evaluation]) -> list[ScoredRun]:
    """Return each run once, with its scores on the first data set that it has results for."""
    runs: dict[str, ScoredRun] = {}
    for evaluation in evaluations:
        for run, _ in evaluation.own_comparisons():
            runs.setdefault(run.name, run)
    return list(runs.values())


def evaluate(
    chosen: ChosenRuns, selections: Mapping[Dataset, Selection], protocol: str, common: bool = False
) -> list[Evaluation]:
    """Return an evaluation for each data set, then one for each other benchmark that has reported scores.

    With `common`, each evaluation has a single comparison, on the sequences that all stored runs have.
    """
    keys = {dataset.key for dataset in selections}
    for dataset in selections:
        dataset.benchmark.check_protocol(protocol)
    evaluations = [_evaluate(chosen, dataset, each, protocol, common) for dataset, each in selections.items()]
    for key in dict.fromkeys(score.benchmark for score in chosen.reported if score.benchmark not in keys):
        dataset = Dataset(benchmark_named(key), Path(), {})
        evaluations.append(Evaluation(dataset, dataset.select(), protocol, [], []))
    evaluations = [_with_reported(each, chosen) for each in evaluations]

    shown = {name for each in evaluations for name in each.run_names()}
    reported = {score.tracker for each in evaluations for score in each.reported}
    needs_a_run = chosen.are_runs_named or not (shown or reported)
    if chosen.runs and needs_a_run and not any(run.name in shown | reported for run in chosen.runs):
        note = evaluations[0].notes[0]
        raise OtbrunError(note + ("" if ";" in note else "; see 'otbrun list runs', and check --data"))
    if not (shown or reported):
        raise OtbrunError(
            f"there are no published {protocol.upper()} scores for this selection; choose other trackers or sequences"
        )
    if chosen.baseline not in (None, *shown):
        raise OtbrunError(f"{chosen.baseline}: has no results for these sequences; choose another baseline")
    return evaluations


def _with_reported(evaluation: Evaluation, chosen: ChosenRuns) -> Evaluation:
    dataset = evaluation.dataset
    reported = [score for score in chosen.named_reported() if score.benchmark == dataset.key]
    if reported and (evaluation.protocol != "ope" or len(evaluation.selection.names) < len(dataset.targets)):
        note = f"Reported scores are for one pass over all of {dataset.name}, so they are left out."
        return evaluation._replace(notes=[*evaluation.notes, note])
    complete = [each for each in evaluation.comparisons if len(each.names) == len(dataset.targets)]
    computed = {run.name: run.score(each.names) for each in complete for run in each.runs}
    overridden = {
        score.tracker: "its reported scores are not shown, as otbrun has computed them from boxes"
        for score in reported
        if not score.is_shipped and score.tracker in computed and not math.isnan(computed[score.tracker][score.score])
    }
    return evaluation._replace(reported=reported, notes=[*evaluation.notes, *grouped(overridden)])


def _evaluate(chosen: ChosenRuns, dataset: Dataset, selection: Selection, protocol: str, common: bool) -> Evaluation:
    chosen = chosen._replace(
        published=tuple(each for each in chosen.published if each.benchmark == dataset.benchmark.key)
    )
    scored, notes = _stored_scores(chosen.runs, dataset, selection, protocol)
    in_runs = [name for name in selection.names if any(name in run.sequences for run in scored)]
    edited = [name for name in in_runs if chosen.published and has_other_truth(dataset.sequences[name])]
    if edited:
        notes.append(
            f"{some_of(edited)}: the ground truth is not the official one, so published scores are left out there"
        )
    published = _published_scores(chosen, dataset, [name for name in selection.names if name not in edited], protocol)
    if not (scored or published):
        return Evaluation(dataset, selection, protocol, [], notes)

    comparisons = []
    for names, part in _sequence_sets(scored, published, dataset, selection, chosen.baseline, common).items():
        covering = {tracker: run for tracker, run in published.items() if run.sequences.keys() >= set(names)}
        originals = {tracker.name for tracker in covering}
        runs = [run for run in scored if run.sequences.keys() >= set(names)]
        runs += [run for each, run in covering.items() if each.rerun_of not in originals or run.name == chosen.baseline]
        partly = tuple(run for each, run in published.items() if each not in covering and run.sequences.keys() & names)
        comparisons.append(Comparison(runs, names, part, protocol, dataset, chosen.baseline, partly))
    comparisons.sort(key=lambda comparison: (-len(comparison.names), comparison.names))

    compared = {name for comparison in comparisons for name in comparison.names}
    notes += dataset.benchmark.notes([dataset.sequences[name] for name in compared & dataset.sequences.keys()])
    if len(selection.names) == len(dataset.targets):
        notes += dataset.describe_skipped()
    return Evaluation(
        dataset, selection, protocol, comparisons, notes + _published_notes(chosen, comparisons, protocol)
    )


def _stored_scores(
    runs: Sequence[Run], dataset: Dataset, selection: Selection, protocol: str
) -> tuple[list[ScoredRun], list[str]]:
    """Return the runs that have any score, and notes on the results that were left out or look wrong."""
    if runs:
        dataset.require_truth()
    scored, notes, lacking = [], [], {}
    for run, scores in zip(runs, score_runs(runs, dataset, selection.names, protocol), strict=True):
        remarks = {name: each.remark for name, each in scores.sequences.items() if each.remark}
        notes += [f"{run.name}: left out {line}" for line in grouped(scores.left_out)]
        notes += [f"{run.name}: {line}" for line in grouped(without_rounding_remarks(remarks, len(scores.sequences)))]
        if len({timing.kind for score in scores.sequences.values() for timing, _, _ in score.times}) > 1:
            notes.append(
                f"{run.name}: has both single and batched times, so its fps uses the kind that covers more frames"
            )
        if scores.sequences:
            scored.append(scores)
        elif not scores.left_out:
            asked_for = selection.label(len(selection.names))
            lacking[run.name] = f"no {protocol.upper()} results for {asked_for}{_hint(run, dataset)}"
    return scored, notes + grouped(lacking)


def _published_scores(
    chosen: ChosenRuns, dataset: Dataset, names: Sequence[str], protocol: str
) -> dict[PublishedTracker, ScoredRun]:
    found, metrics = {}, dataset.benchmark.metrics
    for tracker in chosen.published:
        tallies = tracker.tallies(protocol, metrics)
        if sequences := {name: Score(metrics, tallies[name]) for name in names if name in tallies}:
            found[tracker] = ScoredRun(chosen.name_of(tracker.name), PUBLISHED, None, sequences, {})
    return found


def _sequence_sets(
    scored: list[ScoredRun],
    published: dict[PublishedTracker, ScoredRun],
    dataset: Dataset,
    selection: Selection,
    baseline: str | None,
    common: bool,
) -> dict[tuple[str, ...], Selection]:
    """Return the sets of sequences to compare on, each mapped to the selection that it belongs to."""

    def shared(names: tuple[str, ...], run: ScoredRun) -> tuple[str, ...]:
        return tuple(name for name in names if name in run.sequences)

    if common:
        if not (names := reduce(shared, scored or list(published.values()), selection.names)):
            raise OtbrunError("the runs have no sequence in common; choose fewer with --tracker")
        return {names: selection}
    own_sets = [tuple(run.sequences) for run in scored]
    sets = dict.fromkeys(own_sets, selection)
    # Compare each run with the baseline on the sequences that both have.
    for base in (run for run in scored if run.name == baseline):
        sets |= {shared(names, base): selection for names in own_sets}
    for tracker, run in published.items():  # likewise for each published tracker, which may cover only a subset
        part = dataset.within(selection, tracker.subset) if tracker.subset else selection
        for names in own_sets or [selection.names]:
            sets.setdefault(shared(names, run), part)
    return {names: part for names, part in sets.items() if names}


def _published_notes(chosen: ChosenRuns, comparisons: list[Comparison], protocol: str) -> list[str]:
    shown = {run.name for comparison in comparisons for run in comparison.runs}
    reasons = {}
    for tracker in chosen.published:
        is_shown = chosen.name_of(tracker.name) in shown
        if is_shown and tracker.rerun_of:
            reasons[tracker.name] = "re-run by a third party, and may score below the published figure"
        elif not (is_shown or tracker.rerun_of):
            reasons[tracker.name] = f"no published {protocol.upper()} scores on all of these sequences"
    return grouped(reasons)


def _hint(run: Run, dataset: Dataset) -> str:
    """Return a likely reason why the run has no results for this data set, to append to a note, or ""."""
    if not run.manifest and any(path.is_dir() or path.suffix in (".mat", ".json") for path in run.folder.iterdir()):
        return "; if it is another toolkit's, read it with 'otbrun import'"
    if not dataset_folders.find(run, dataset) and dataset_folders.has_dataset_of_same_name(run, dataset):
        return "; its results are for another data set of this name, with other frames or ground truth"
    return ""
