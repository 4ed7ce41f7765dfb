"""Choosing what to compare: stored runs, published trackers, reported scores, and the baseline."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.base import Benchmark
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.evaluation.reported import ReportedScore
from otbrun.published import PublishedTracker, published_trackers
from otbrun.store.runs import Run, all_runs, find_run, find_runs, matching


class ChosenRuns(NamedTuple):
    runs: list[Run]
    published: tuple[PublishedTracker, ...] = ()
    baseline: str | None = None
    reported: Sequence[ReportedScore] = ()
    are_runs_named: bool = True
    """False if `runs` are all the stored runs, which need not have results for the chosen data set."""

    def names(self) -> list[str]:
        baselines = [self.name_of(tracker.name) for tracker in self.published]
        baselines += [score.tracker for score in self.named_reported()]
        return list(dict.fromkeys([*(run.name for run in self.runs), *baselines]))

    def named_reported(self) -> list[ReportedScore]:
        """Return the reported scores, with built-in ones renamed by `name_of`.

        A score from the user's file keeps its tracker's name, since it may belong to the stored run of that name.
        It takes the place of a built-in score of the same tracker, benchmark and measure.
        """
        named = [
            score._replace(tracker=self.name_of(score.tracker)) if score.is_shipped else score
            for score in self.reported
        ]
        user_keys = {score[:3] for score in named if not score.is_shipped}
        return [score for score in named if not (score.is_shipped and score[:3] in user_keys)]

    def name_of(self, name: str) -> str:
        """Return a published tracker's display name, which ends in "-published" if a stored run has the same name."""
        return f"{name}-published" if any(run.name == name for run in self.runs) else name


def find_published(benchmarks: Sequence[Benchmark], patterns: Collection[str] = ()) -> tuple[PublishedTracker, ...]:
    """Return the published trackers that match `patterns`, and any re-runs of them. No patterns means all."""
    trackers = _shipped(benchmarks)
    if not trackers:
        raise OtbrunError(
            f"no published scores are shipped for {benchmarks[0].title} data; use 'otbrun import' or --reported instead"
        )
    chosen = all_matching(patterns, {tracker.name for tracker in trackers}, "published")
    return tuple(each for each in trackers if not patterns or chosen & {each.name, each.rerun_of})


def all_matching(patterns: Collection[str], names: Collection[str], kind: str) -> set[str]:
    for pattern in patterns:
        if not matching(pattern, names):
            raise OtbrunError(f"no {kind} tracker is named '{pattern}'; {did_you_mean(pattern, names)}")
    return {name for pattern in patterns for name in matching(pattern, names)}


def choose_runs(
    results: Path,
    benchmarks: Sequence[Benchmark],
    patterns: Collection[str],
    with_published: bool,
    baseline: str | None,
    reported: Sequence[ReportedScore] = (),
) -> ChosenRuns:
    """Resolve --tracker, --published, --reported and --baseline into the runs to compare.

    If no pattern matches a published or reported tracker, all those that the options offer are included.
    """
    stored = [run.name for run in all_runs(results)]
    shipped = {tracker.name for tracker in _shipped(benchmarks)}
    offered = {score.tracker for score in reported} | (shipped if with_published else set())

    def names_no_run(pattern: str) -> bool:
        if pattern in offered and pattern not in stored:  # such as HCF, beside a run named hcf
            return True
        if matching(pattern, stored) or Path(pattern).is_dir():
            return False
        if matching(pattern, shipped) and not matching(pattern, offered):
            raise OtbrunError(f"{results}: no run is named '{pattern}'; for the published tracker, add --published")
        return bool(matching(pattern, offered))

    others = list(filter(names_no_run, patterns))
    run_names = [pattern for pattern in patterns if pattern not in others]
    wants_no_runs = not run_names if patterns else bool(offered) and not stored
    published = find_published(benchmarks) if with_published else ()
    runs = [] if wants_no_runs else find_runs(results, run_names)
    wanted = all_matching(others, offered, "published") or offered
    if baseline and names_no_run(baseline):
        if not (found := matching(baseline, sorted(shipped))):
            raise OtbrunError(
                f"{baseline}: has only reported scores, and none for each sequence; choose another baseline"
            )
        wanted |= {found[0]}
        baseline = ChosenRuns(runs).name_of(found[0])
    elif baseline:
        base = find_run(results, baseline)
        runs, baseline = runs if any(run.name == base.name for run in runs) else [*runs, base], base.name

    def is_wanted(score: ReportedScore) -> bool:
        is_of_a_run = score.tracker in stored and not score.is_shipped
        return any(run.name == score.tracker for run in runs) if is_of_a_run else score.tracker in wanted

    published = tuple(each for each in published if wanted & {each.name, each.rerun_of})
    return ChosenRuns(runs, published, baseline, list(filter(is_wanted, reported)), bool(run_names))


def _shipped(benchmarks: Sequence[Benchmark]) -> list[PublishedTracker]:
    return [tracker for key in dict.fromkeys(each.key for each in benchmarks) for tracker in published_trackers(key)]
