"""The tables of one comparison."""

from collections.abc import Collection, Iterable

from otbrun.evaluation.comparison import Comparison
from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.seeds import spreads, with_seeds_averaged
from otbrun.evaluation.statistics import Interval, differences
from otbrun.metrics.base import Measure
from otbrun.report.appearance import Appearance
from otbrun.report.table import Cell, Column, Latex, Table


class Tables:
    """Builds a comparison's tables. With `for_paper`, names are short, seeds are averaged, and details are omitted."""

    def __init__(self, comparison: Comparison, appearance: Appearance, for_paper: bool = False) -> None:
        self._each_seed, self._appearance, self._for_paper = comparison, appearance, for_paper
        self._comparison = with_seeds_averaged(comparison) if for_paper else comparison
        self._runs = appearance.arranged(self._comparison.ranked_runs(appearance.main_measure(comparison.benchmark)))
        self._keys = appearance.columns_of(comparison.benchmark)

    def all(self, per_sequence: bool) -> list[Table]:
        found = [self._ranking(), self._seeds(), self._differences()]
        measures = self._measures(self._keys or self._comparison.benchmark.headline)
        if len(self._comparison.names) > 1:
            found += map(self._attributes, measures)
        if per_sequence:
            found += map(self._sequences, measures)
        return [table for table in found if table.rows]

    def _name(self, run: ScoredRun) -> str:
        if self._for_paper and (label := self._appearance.latex_label(run.name)):
            return Latex(label)
        return self._appearance.short_title(run) if self._for_paper else self._appearance.title(run)

    def _measures(self, keys: Iterable[str]) -> list[Measure]:
        return [self._comparison.benchmark.measures[key] for key in keys if key != "fps"]

    def _title(self, subject: str = "") -> str:
        scope = f"{self._comparison.label} (partial)" if self._comparison.partial else self._comparison.label
        return f"{subject}: {scope}" if subject else scope

    def _column(self, measure: Measure, heading: str | None = None) -> Column:
        return Column(heading or (measure.short if self._for_paper else measure.heading), measure.format, measure.best)

    def _ranking(self) -> Table:
        benchmark = self._comparison.benchmark
        keys = self._keys or (benchmark.headline if self._for_paper else (*benchmark.columns, "fps"))
        scores = [run.score(self._comparison.names) for run in self._runs]
        columns: dict[Column, list[Cell]] = {Column("Tracker"): list(map(self._name, self._runs))}
        for key in keys:
            if key != "fps":
                columns[self._column(benchmark.measures[key])] = [each[key] for each in scores]
                continue
            columns[Column("fps", ".1f")] = [each.fps for each in scores]
            if not self._for_paper or len({each.timing for each in scores if each.fps}) > 1:
                columns[Column("fps timed as")] = [str(each.timing) for each in scores]
        return Table("ranking", self._title(), list(columns), list(map(list, zip(*columns.values(), strict=True))))

    def _attributes(self, measure: Measure) -> Table:
        # Omit subsets so that the table fits a page.
        left_out = self._comparison.benchmark.subsets if self._for_paper else ()
        parts = {tag: part for tag, part in self._comparison.by_tag() if tag not in left_out}
        columns = [Column("Tracker")]
        for tag, part in parts.items():
            column = self._column(measure, tag if self._for_paper else f"{tag} ({len(part.names)})")
            columns.append(column._replace(meaning=part.benchmark.meaning_of(tag)))
        rows: list[list[Cell]] = [
            [self._name(run), *(run.score(part.names)[measure.key] for part in parts.values())]
            for run in self._runs
            if parts
        ]
        return Table(f"attributes-{measure.key}", self._title(f"{measure.heading} by attribute"), columns, rows)

    def _sequences(self, measure: Measure) -> Table:
        runs, names = self._appearance.arranged([*self._runs, *self._comparison.partly]), self._comparison.names

        def row(heading: str, names: Collection[str]) -> list[Cell]:
            return [
                heading,
                *(run.score(names)[measure.key] if run.sequences.keys() >= {*names} else None for run in runs),
            ]

        def heading(run: ScoredRun) -> tuple[str, str]:
            is_plain = self._for_paper and not self._appearance.latex_label(run.name)
            return self._appearance.name_and_remark(run) if is_plain else (self._name(run), "")

        columns = [
            Column("Sequence"),
            *(Column(name, measure.format, measure.best, remark) for name, remark in map(heading, runs)),
        ]
        footer = [row("Overall", names)] if self._for_paper and len(names) > 1 else []
        rows, title = [row(name, [name]) for name in names] + footer, self._title(f"{measure.heading} by sequence")
        return Table(f"sequences-{measure.key}", title, columns, rows, best_in_row=True, footer_rows=len(footer))

    def _differences(self) -> Table:
        def cells(interval: Interval) -> list[Cell]:
            bounds = "" if interval.low is None else f"[{interval.low:+z.3f}, {interval.high:+z.3f}]"
            return [interval.mean, (bounds or None) if self._for_paper else f"{bounds} {interval.verdict}".strip()]

        def listed(pairs: list[tuple[str, float]]) -> str:
            return ", ".join(f"{name} {gain:+.2f}" for name, gain in pairs)

        first, *others = self._measures(self._comparison.benchmark.headline)
        # In a column that has a format, `as_latex` typesets hyphens as minus signs.
        bounds = Column("95% interval", "s" if self._for_paper else "")
        columns = [Column("Tracker"), Column(first.short, "+z.3f"), bounds]
        for measure in others:
            columns += [
                Column(measure.short, "+z.3f"),
                bounds if self._for_paper else Column("Its 95% interval"),
            ]
        columns += [Column(f"Gains most {first.short} on"), Column("Loses most on")]
        rows: list[list[Cell]] = [
            [
                self._name(run),
                *(cell for each in intervals.values() for cell in cells(each)),
                listed(wins),
                listed(losses),
            ]
            for run, intervals, wins, losses in differences(self._comparison)
        ]
        baseline = next((run for run in self._runs if run.name == self._comparison.baseline), None)
        subject = f"Difference from {baseline and self._appearance.short_title(baseline)}"
        table = Table("differences", self._title(subject), columns, rows)
        return table.with_columns(range(len(columns) - 2)) if self._for_paper else table

    def _seeds(self) -> Table:
        found, columns = spreads(self._each_seed), [Column("Tracker"), Column("Seeds")]
        for measure in self._measures(found[0].mean if found else ()):
            columns += [
                self._column(measure),
                Column("SD" if self._for_paper else f"SD of {measure.key}", measure.format),
            ]
        rows: list[list[Cell]] = [
            [
                self._appearance.labels.get(name)
                or (self._for_paper and self._appearance.short_names.get(name))
                or name,
                " ".join(map(str, seeds)),
                *(part[key] for key in mean for part in (mean, deviation)),
            ]
            for name, seeds, mean, deviation in found
        ]
        return Table("seeds", self._title("Mean over seeds"), columns, rows)
