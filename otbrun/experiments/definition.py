"""An experiment file: trackers, settings to sweep, seeds, sequences and protocol, and how to show the results."""

import math
import os
from collections.abc import Iterator
from glob import glob
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from natsort import natsorted
from pydantic import AliasChoices, BeforeValidator, Field, field_validator, model_validator

from otbrun.core.config import SHIPPED, Positive, Settings, is_yaml, read_yaml, validate
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.core.method import flattened
from otbrun.report.appearance import Appearance
from otbrun.store.runs import Run, new_run, run_name
from otbrun.trackers.base import TrackerConfig
from otbrun.trackers.registry import load_config, tracker_name

RUN_LIMIT = 1000
_listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Names = Annotated[list[str], _listed]
FrameNumbers = Annotated[list[Annotated[int, Field(ge=0)]], _listed]
FileName = Annotated[str, Field(pattern=r"^\w[\w+=.-]{0,99}$")]


def _with_files_listed(values: Any) -> Any:
    """Expand a pattern such as checkpoints/*.pth into the files that it matches, in natural order."""
    if isinstance(values, str):
        if not (files := natsorted(glob(os.path.expanduser(values)))):  # noqa: PTH111, PTH207 (it may be absolute)
            raise ValueError(
                f"no file matches '{values}' in {Path.cwd()}; give a list of values, or a pattern of files"
            )
        return files
    return values


class Subset(Settings):
    sequences: Names = Field(default_factory=list)
    attributes: Names = Field(default_factory=list)


class Choice(Subset):
    by: str | None = None
    """The score to choose by. The default is the score that the benchmark ranks by."""
    benchmark: str | None = None
    """The benchmark to choose on. The default is the experiment's first."""
    data: str | None = None


class Entry(Settings):
    tracker: str
    name: str | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, Annotated[list[Any], Field(min_length=1), BeforeValidator(_with_files_listed)]] = Field(
        default_factory=dict
    )


class Figure(Settings):
    """Either `plots` side by side, or a grid of `frames`."""

    trackers: Names = Field(default_factory=list)
    plots: Names = Field(default_factory=list)
    attributes: Names = Field(default_factory=list)
    benchmarks: Names = Field(default_factory=list, validation_alias=AliasChoices("benchmarks", "benchmark"))
    caption: str = ""
    frames: dict[str, FrameNumbers] = Field(default_factory=dict)
    zoom: Positive | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.plots) == bool(self.frames) or (self.frames and self.attributes) or (self.plots and self.zoom):
            raise ValueError("give either 'plots' (with optional 'attributes') or 'frames' (with optional 'zoom')")
        return self


class Experiment(Subset):
    trackers: Annotated[
        list[Annotated[Entry, BeforeValidator(lambda value: {"tracker": value} if isinstance(value, str) else value)]],
        Field(min_length=1),
    ]
    imported: Names = Field(default_factory=list)
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**31 - 1)]], _listed] = Field(default_factory=list)
    protocol: Annotated[Literal["ope", "tre", "sre"], BeforeValidator(lambda value: str(value).lower())] = "ope"
    benchmarks: Names = Field(default_factory=list, validation_alias=AliasChoices("benchmarks", "benchmark"))
    data: Names = Field(default_factory=list)
    baseline: str | None = None
    choose_on: Choice | None = None
    published: Names = Field(default_factory=list)
    reported: Names = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    latex_labels: dict[str, str] = Field(default_factory=dict)
    colours: dict[str, str] = Field(default_factory=dict, validation_alias=AliasChoices("colours", "colors"))
    order: Names = Field(default_factory=list)
    highlight: str | None = None
    columns: Names = Field(default_factory=list)
    figures: dict[FileName, Figure] = Field(default_factory=dict)

    @field_validator("published", "reported", mode="before")
    @classmethod
    def _true_is_all(cls, names: Any) -> Any:
        return ["*"] if names is True else names or []

    @field_validator("colours", mode="before")
    @classmethod
    def _no_colour_is_a_comment(cls, colours: Any) -> Any:
        if isinstance(colours, dict) and None in colours.values():
            raise ValueError("a colour is missing; YAML takes # for a comment, so put it in quotes: '#d62728'")
        return colours

    @property
    def appearance(self) -> Appearance:
        return Appearance(self.labels, self.colours, self.order, self.highlight, self.columns, self.latex_labels)


class Variant(NamedTuple):
    """One combination of the settings that an entry sweeps, with a run for each seed."""

    name: str
    config: TrackerConfig
    runs: dict[int, Run]


def find_experiment(spec: str) -> Path:
    shipped = {path.stem: path for path in (SHIPPED / "experiments").glob("*.yaml")}
    if not is_yaml(spec) and spec not in shipped:
        raise OtbrunError(f"'{spec}' is neither a YAML file nor a shipped experiment; {did_you_mean(spec, shipped)}")
    return shipped.get(spec, Path(spec))


def load_experiment(path: Path, results: Path) -> tuple[Experiment, list[list[Variant]]]:
    """Return the experiment and each entry's variants. All configs are checked here, before any tracking."""
    experiment = validate(Experiment, read_yaml(path), str(path))
    size = sum(math.prod(map(len, entry.sweep.values())) for entry in experiment.trackers) * len(
        experiment.seeds or [0]
    )
    if size > RUN_LIMIT:
        raise OtbrunError(f"{path}: makes {size} runs, past the limit of {RUN_LIMIT}; sweep fewer values")
    try:
        entries = [list(_variants(entry, experiment.seeds, path.parent, results)) for entry in experiment.trackers]
    except OtbrunError as error:
        raise OtbrunError(f"{path}: {error}") from None
    seen = set()
    for variant in (variant for variants in entries for variant in variants):
        if variant.name.casefold() in seen:
            raise OtbrunError(f"{path}: two runs would be named '{variant.name}'; give one of them a 'name'")
        seen.add(variant.name.casefold())
    return _with_paths_from(path.parent, experiment), entries


def _with_paths_from(folder: Path, experiment: Experiment) -> Experiment:
    """Resolve the experiment's data, benchmark and CSV paths relative to `folder`, which holds its file."""

    def located(name: str) -> str:
        return str(folder / Path(name).expanduser())

    def benchmark(name: str) -> str:
        return located(name) if ":" in name else name

    choice = experiment.choose_on
    if choice:
        places = {
            "data": choice.data and located(choice.data),
            "benchmark": choice.benchmark and benchmark(choice.benchmark),
        }
        choice = choice.model_copy(update=places)
    changes = {
        "data": list(map(located, experiment.data)),
        "benchmarks": list(map(benchmark, experiment.benchmarks)),
        "reported": [located(name) if name.lower().endswith(".csv") else name for name in experiment.reported],
    }
    return experiment.model_copy(update={**changes, "choose_on": choice})


def _variants(entry: Entry, seeds: list[int], folder: Path, results: Path) -> Iterator[Variant]:
    fixed = dict(flattened(entry.set))
    for values in product(*entry.sweep.values()):
        point = dict(zip(entry.sweep, values, strict=True))
        name = (
            run_name(entry.name, point, None)
            if entry.name
            else run_name(tracker_name(entry.tracker), fixed | point, None)
        )
        runs = {seed: new_run(results, run_name(name, {}, seed)) for seed in seeds} or {0: new_run(results, name)}
        yield Variant(name, load_config(entry.tracker, fixed | point, folder), runs)
