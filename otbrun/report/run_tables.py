"""The tables of `otbrun list runs`, `otbrun runs show` and `otbrun runs diff`."""

from collections.abc import Mapping
from typing import Any

from otbrun.benchmarks.dataset import Dataset
from otbrun.core.errors import OtbrunError, some_of
from otbrun.core.forking import forked_map
from otbrun.core.method import flattened
from otbrun.evaluation.scoring import score_runs
from otbrun.report.appearance import Appearance
from otbrun.report.table import Cell, Column, Table
from otbrun.store.inventory import contents, last_changed
from otbrun.store.runs import Run

_DATE = "%Y-%m-%d %H:%M"
_RUNS_PER_PROCESS = 4
_DIGEST_SHOWN = 12


def list_table(runs: list[Run], dataset: Dataset) -> Table:
    """List the runs. Each is scored on the sequences of `dataset` that it has, so the scores may not be comparable."""
    measure = dataset.benchmark.measures[dataset.benchmark.columns[0]]

    def row(run: Run) -> list[Cell]:
        held = contents(run)
        facts: list[Cell] = [
            Appearance().title(run),
            f"{last_changed(run, held):{_DATE}}",
            ", ".join(heading for heading, _ in held),
        ]
        try:
            (scores,) = score_runs([run], dataset, dataset.select().names, "ope")
        except OtbrunError:
            return [*facts, None, "see 'otbrun eval'"]
        count = len(scores.sequences)
        return [
            *facts,
            *((scores.score(scores.sequences)[measure.key], f"{count} of {dataset.name}") if count else (None, None)),
        ]

    columns = [Column("Run"), Column("Date"), Column("Data sets"), Column(measure.short, measure.format), Column("On")]
    return Table("runs", "", columns, forked_map(row, runs, len(runs) // _RUNS_PER_PROCESS))


def facts_table(run: Run, changed_settings: Mapping[str, Any]) -> Table:
    held = contents(run)
    rows: list[list[Cell]] = [["folder", str(run.folder)], ["date", f"{last_changed(run, held):{_DATE}}"]]
    rows += [[heading, some_of([path.name.removesuffix(".txt") for path in paths])] for heading, paths in held]
    usual = run.method.settings.keys() - changed_settings.keys() if run.method else set()
    rows += [[key, _shown(value)] for key, value in _facts(run).items() if key not in usual]
    return Table("run", "", [Column("Run"), Column(run.name)], rows)


def settings_difference(runs: tuple[Run, Run]) -> Table:
    one, other = map(_facts, runs)
    keys = [key for key in one | other if (key in one, one.get(key)) != (key in other, other.get(key))]
    # Different trackers: list only shared keys, or the rest would bury them.
    if one.get("tracker") != other.get("tracker"):
        keys = [key for key in keys if key in one and key in other]
    rows: list[list[Cell]] = [
        [key, *(_shown(facts[key]) if key in facts else None for facts in (one, other))] for key in keys
    ]
    return Table("settings", "What made them", [Column("Setting"), *(Column(run.name) for run in runs)], rows)


def scores_difference(runs: tuple[Run, Run], dataset: Dataset, protocol: str) -> Table:
    """List the shared sequences whose scores differ, from the second run's largest loss to its largest gain."""
    measure = dataset.benchmark.measures[dataset.benchmark.columns[0]]
    one, other = score_runs(runs, dataset, dataset.select().names, protocol)
    shared = [name for name in one.sequences if name in other.sequences]

    def change(names: list[str]) -> float:
        return other.score(names)[measure.key] - one.score(names)[measure.key]

    def row(heading: str, names: list[str]) -> list[Cell]:
        return [heading, one.score(names)[measure.key], other.score(names)[measure.key], change(names)]

    rows = [row(name, [name]) for name in sorted(shared, key=lambda name: change([name])) if change([name])]
    title = f"{measure.heading} differs on {len(rows)} of the {len(shared)} {dataset.name} sequences that both have"
    columns = [Column("Sequence"), *(Column(run.name, measure.format) for run in runs), Column("Change", "+.3f")]
    return Table("scores", title, columns, [*rows, row("Overall", shared)] if shared else [])


def _facts(run: Run) -> dict[str, Any]:
    """Return what the manifest records about a run: its method, then other facts such as its seed and device."""
    others = {key: value for key, value in run.manifest.items() if key not in ("config", "format")}
    return (run.method.facts if run.method else {}) | dict(flattened(others))


def _shown(value: Any) -> str:
    """Format a value as YAML does, and shorten a SHA-256 digest."""
    text = "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text[:_DIGEST_SHOWN] if len(text) == 64 and text.isalnum() else text
