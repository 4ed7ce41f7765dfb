"""How runs are shown: their labels, order and colours, the highlighted run, and the scores to print."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from otbrun.benchmarks.base import Benchmark
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.evaluation.ablations import short_names
from otbrun.evaluation.comparison import Evaluation, scored_runs
from otbrun.evaluation.scoring import PUBLISHED, ScoredRun
from otbrun.evaluation.seeds import without_seed
from otbrun.metrics.base import Measure
from otbrun.report.styles import COLOURS, Style, deal_styles
from otbrun.store.runs import Run, matching

_LABEL_LIMIT = 200


@dataclass(frozen=True)
class Appearance:
    """The user's display options. An option for a run's name without `_seed=N` applies to all of its seeds."""

    labels: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)
    order: Sequence[str] = ()
    """The runs that come first. The others follow by their scores."""
    highlight: str | None = None
    columns: Sequence[str] = ()
    """Measures, by their names in JSON."""
    latex_labels: Mapping[str, str] = field(default_factory=dict)
    """Labels that are written into LaTeX tables without escaping."""
    drawn: Collection[str] = ()
    """The names of all runs that appear in any figure of the command."""
    short_names: Mapping[str, str] = field(default_factory=dict)
    """Shorter names for the runs whose names list their settings."""

    def checked(self, names: Collection[str], benchmarks: Iterable[Benchmark] = ()) -> Appearance:
        """Validate the options. Return a copy with patterns expanded to run names, and colours as #rrggbb."""
        known = _with_seedless(names)

        def runs_named(pattern: str) -> list[str]:
            if found := matching(pattern, known):
                return found
            raise OtbrunError(f"'{pattern}' is not one of the runs that are shown; {did_you_mean(pattern, known)}")

        for label in (*self.labels.values(), *self.latex_labels.values()):
            if len(label) > _LABEL_LIMIT or len(label.splitlines()) != 1:
                raise OtbrunError(f"{label!r:.60} cannot be a label; give one line of 1 to {_LABEL_LIMIT} characters")
        choices = [*dict.fromkeys(key for benchmark in benchmarks for key in benchmark.measures), "fps"]
        for key in self.columns:
            if key not in choices:
                raise OtbrunError(f"no column is named '{key}'; {did_you_mean(key, choices)}")
        return replace(
            self,
            labels={name: label for pattern, label in self.labels.items() for name in runs_named(pattern)},
            latex_labels={name: text for pattern, text in self.latex_labels.items() for name in runs_named(pattern)},
            colours={name: _as_hex(colour) for pattern, colour in self.colours.items() for name in runs_named(pattern)},
            order=list(dict.fromkeys(name for pattern in self.order for name in runs_named(pattern))),
            highlight=self.highlight and runs_named(self.highlight)[0],
            columns=list(dict.fromkeys(self.columns)),
        )

    def for_drawing(self, names: Collection[str]) -> Appearance:
        return replace(self, drawn=names)

    def for_results(self, evaluations: Sequence[Evaluation]) -> Appearance:
        runs = scored_runs(evaluations)
        return replace(self, drawn=[run.name for run in runs], short_names=short_names(runs))

    def columns_of(self, benchmark: Benchmark) -> list[str]:
        return [key for key in self.columns if key in (*benchmark.measures, "fps")]

    def latex_label(self, name: str) -> str | None:
        return self.latex_labels.get(name) or self.latex_labels.get(without_seed(name))

    def title(self, run: Run | ScoredRun) -> str:
        """Return a run's name for on-screen tables, which have room to add where its boxes came from."""
        return self.label(run.name) or (f"{run.name} ({run.title})" if run.title else run.name)

    def short_title(self, run: Run | ScoredRun) -> str:
        """Return a run's name for figures and LaTeX tables."""
        name, remark = self.name_and_remark(run)
        return f"{name} {remark}" if remark else name

    def name_and_remark(self, run: Run | ScoredRun) -> tuple[str, str]:
        if label := self.label(run.name):
            return label, ""
        seedless = without_seed(run.name)
        name = run.name.replace(seedless, self.short_names.get(seedless, seedless), 1)
        if isinstance(run, ScoredRun) and run.seeds > 1:
            return name, f"(mean of {run.seeds})"
        return name, f"({PUBLISHED})" if run.title == PUBLISHED else ""

    def main_measure(self, benchmark: Benchmark) -> Measure:
        """Return the measure that runs are ranked by: the first column that is not fps."""
        return next(
            benchmark.measures[key] for key in (*self.columns_of(benchmark), *benchmark.columns) if key != "fps"
        )

    def is_highlighted(self, name: str) -> bool:
        return self.highlight in (name, without_seed(name))

    def arranged[AnyRun: (Run, ScoredRun)](self, ranked: Iterable[AnyRun]) -> list[AnyRun]:
        return sorted(ranked, key=lambda run: self.place(run.name))

    def place(self, name: str) -> int:
        """Return a run's position in `order`. All runs that are not listed share the last position."""
        listed = (each for each in (name, without_seed(name)) if each in self.order)
        return next(map(self.order.index, listed), len(self.order))

    def styles(self, names: Collection[str]) -> dict[str, Style]:
        """Return the line styles for one figure.

        If the palette has enough colours, each run gets the same colour in every figure of the command.
        """
        everyone, seedless = set(map(without_seed, self.drawn)), {name: without_seed(name) for name in names}
        by_seed = any(name != seedless[name] and name in (self.highlight, *self.colours) for name in names)
        if by_seed or len(everyone) > len(COLOURS) or len(set(seedless.values())) < len(names):
            return self._assign_styles(names)
        styles = self._assign_styles(everyone)
        return {name: styles[seedless[name]] for name in names}

    def _assign_styles(self, names: Collection[str]) -> dict[str, Style]:
        """Assign styles. A highlighted run gets the palette's first colour, unless the user gave it another."""
        fixed = {name: COLOURS[0] for name in names if self.is_highlighted(name)}
        fixed |= {name: c for name in names if (c := self.colours.get(name) or self.colours.get(without_seed(name)))}
        styles = deal_styles(sorted(names), fixed)  # by name, so that the same runs always get the same colours
        return {name: style._replace(is_highlighted=self.is_highlighted(name)) for name, style in styles.items()}

    def label(self, name: str) -> str | None:
        if name not in self.labels and (label := self.labels.get(without_seed(name))):
            return f"{label}, seed {name.rpartition('=')[2]}"
        return self.labels.get(name)


def split_assignment(text: str, names: Collection[str]) -> tuple[str, str]:
    """Split RUN=VALUE. Both parts may contain "=", so split after the longest prefix that names a run."""
    known = _with_seedless(names)
    places = [place for place, character in enumerate(text) if character == "="]
    if not places:
        raise OtbrunError(f"'{text}' names no run; write it as RUN=VALUE")
    fitting = [place for place in places if "*" not in text[:place] and matching(text[:place], known)]
    place = max(fitting, default=places[0])
    return text[:place], text[place + 1 :]


def _with_seedless(names: Collection[str]) -> list[str]:
    return list(dict.fromkeys([*map(without_seed, names), *names]))


def _as_hex(colour: str) -> str:
    from matplotlib.colors import to_hex

    try:
        return to_hex(colour.strip().lower())
    except ValueError:
        raise OtbrunError(f"'{colour}' is not a colour; give a name such as red, or '#d62728' in quotes") from None
