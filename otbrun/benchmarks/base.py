"""The base class of benchmarks. Its defaults are OTB's rules, which most other benchmarks adopted."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from otbrun.benchmarks import protocols, pysot, rules
from otbrun.benchmarks.catalogue import Names, Target, catalogue, plain
from otbrun.benchmarks.protocols import Trial
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.core.files import visible_names
from otbrun.metrics.base import Measure, Metric
from otbrun.metrics.curves import CentreError, NormalisedPrecision, Precision, Success
from otbrun.metrics.frames import JudgedFrames, Mask


class Benchmark:
    key: ClassVar[str]
    """The value of --benchmark. It also names the catalogue file, and the benchmark's folder in a run."""
    title: ClassVar[str]
    layout: ClassVar[str]
    """The path pattern of the ground-truth files, shown in error messages."""
    other_names: ClassVar[tuple[str, ...]] = ()
    """The names that other toolkits use for this benchmark's results folder, and that pysot uses for its JSON file."""
    pytracking_prefix: ClassVar[str] = ""
    has_folder_per_result: ClassVar[bool] = False
    """Whether other toolkits keep each sequence's results in a folder of its own."""
    comes_with: ClassVar[str | None] = None
    """The key of the benchmark whose download includes this one. That one is the default for a folder with both."""
    sequence_type: ClassVar[type[Sequence]] = Sequence

    attributes: ClassVar[Mapping[str, str]] = {}
    """Each attribute's tag and its meaning, such as "OCC": "occlusion"."""
    subsets: ClassVar[tuple[str, ...]] = ()
    """The tags in `attributes` that name a subset of the benchmark, such as OTB2013, and not a challenge."""
    protocols: ClassVar[tuple[str, ...]] = ("ope",)
    metrics: ClassVar[tuple[Metric, ...]] = (Success(), Precision(), NormalisedPrecision(), CentreError())
    columns: ClassVar[tuple[str, ...]] = ("auc", "precision", "success", "centre_error")
    """The measures in the ranking table. Runs are ranked by the first. JSON has those of all `metrics`."""
    headline: ClassVar[tuple[str, ...]] = ("auc", "precision")
    """The measures that get plots, tables by attribute and by sequence, and confidence intervals."""
    why_unscored: ClassVar[str] = (
        "cannot be scored, as the ground truth is only the first box; add a box per frame (in CVAT, draw a track)"
    )

    # Sequences

    @property
    def targets(self) -> tuple[Target, ...]:
        """All targets in the catalogue. Empty if the benchmark has no catalogue, and consists of what is on disk."""
        return catalogue(self.key)

    @cached_property
    def names(self) -> Names:
        return Names(self.targets, self.all_names)

    @property
    def results_folder(self) -> str | None:
        """The folder of this benchmark's results within a run. If None, each data set gets a folder of its own."""
        return f"benchmarks/{self.key}"

    def find(self, root: Path) -> dict[str, Sequence]:
        """The sequences whose ground truth is under `root`, as downloaded or in pysot's JSON."""
        found = {sequence.name: sequence for sequence in self.discover(root)}
        if self.targets and len(found) < len(self.targets) and (path := pysot.find_json(root, self.all_names)):
            for target, entry in pysot.entries(path, self.names):
                found.setdefault(target.name, self.sequence_type(target, path, pysot.frames_path(path, entry), entry))
        for sequence in found.values():
            sequence.benchmark = self
        return found

    def discover(self, root: Path) -> Iterator[Sequence]:
        """The sequences under `root` in the benchmark's own layout."""
        raise NotImplementedError

    def target_folders(self, root: Path) -> Iterator[tuple[Target, Path]]:
        """The folders in `root` that are named after a target."""
        return ((target, root / name) for name in visible_names(root) if (target := self.names.one(name)))

    def target_files(self, folder: Path) -> Iterator[tuple[Target, Path]]:
        """The text files in `folder` that are named after a target."""
        stems = (name.removesuffix(".txt") for name in visible_names(folder) if name.endswith(".txt"))
        return ((target, folder / f"{stem}.txt") for stem in stems if (target := self.names.one(stem)))

    def recognises(self, sequences: Collection[Sequence]) -> bool:
        """Whether the sequences belong to this benchmark.

        At least one must have the expected number of rows, since a user's own sequence may also be named "Dog".
        """
        return any(map(_fits, sequences))

    def describe_skipped(self, root: Path, sequences: Collection[Sequence]) -> Iterator[str]:
        """Yield notes on data under `root` that belongs to none of `sequences`."""
        return iter(())

    def download_advice(self, root: Path, *folders: str) -> str | None:
        return None

    def tag_named(self, name: str) -> str:
        spellings = {plain(spelling): tag for tag, long in self.attributes.items() for spelling in (tag, long)}
        if plain(name) not in spellings:
            hint = did_you_mean(name, self.attributes)
            raise OtbrunError(f"no attribute of {self.title} is named '{name}'; {hint}")
        return spellings[plain(name)]

    def meaning_of(self, tag: str) -> str:
        """The full name of an attribute, or "" for a subset."""
        return "" if tag in self.subsets else self.attributes[tag]

    @property
    def all_names(self) -> set[str]:
        """Every name of this benchmark, normalised by `plain`."""
        return set(map(plain, (self.key, self.title, self.pytracking_prefix or self.key, *self.other_names)))

    def spelling(self, name: str, toolkit: str) -> str:
        """What another toolkit calls a sequence."""
        return self.pytracking_prefix + name if toolkit == "pytracking" else name

    # Protocols

    def check_protocol(self, protocol: str) -> None:
        if protocol not in self.protocols:
            raise OtbrunError(f"{self.title} has no {protocol.upper()} protocol; use {' or '.join(self.protocols)}")

    def trials(self, sequence: Sequence, protocol: str) -> list[Trial]:
        return protocols.trials(sequence, protocol, self.valid_truth)

    def trials_as_stored(self, sequence: Sequence, protocol: str) -> Iterator[list[Trial]]:
        """Yield each list of trials that counts as a complete stored result, starting with the current one."""
        yield self.trials(sequence, protocol)

    # Scoring rules. `boxes` and `truth` are N x 4, in the coordinates of the ground-truth files.

    def valid_truth(self, truth: Floats) -> Mask:
        return rules.all_positive(truth)

    def fitted(self, boxes: Floats, truth: Floats) -> Floats | None:
        """Return `boxes` adjusted to the ground truth's length, or None if their length is not acceptable.

        A result may end early only if all later rows of the ground truth are invalid. Its last box is then repeated.
        """
        if len(boxes) > len(truth) or self.valid_truth(truth[len(boxes) :]).any():
            return None
        return boxes if len(boxes) == len(truth) else boxes[np.arange(len(truth)).clip(max=len(boxes) - 1)]

    def repaired(self, boxes: Floats, truth: Floats) -> Floats:
        """Each row with no box is replaced by the previous one."""
        return rules.repeat_previous(boxes, rules.lost_rows(boxes))

    def judge(self, boxes: Floats, sequence: Sequence, start: int) -> JudgedFrames:
        """Decide how each frame is scored. `boxes` have been fitted and repaired, and begin at frame index `start`."""
        return self.judge_boxes(boxes, sequence.truth[start:])

    def judge_boxes(self, boxes: Floats, truth: Floats) -> JudgedFrames:
        """The first box counts as correct. Invalid ground truth is a miss for success, and a hit for precision."""
        valid = self.valid_truth(truth)
        return JudgedFrames(rules.starting_from_truth(boxes, truth), truth, valid, precision_hits=~valid)

    def notes(self, sequences: Collection[Sequence]) -> Iterator[str]:
        """Notes to show with the scores on these sequences."""
        return iter(())

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return {measure.key: measure for metric in self.metrics for measure in metric.measures}

    @property
    def plotted(self) -> list[Metric]:
        return [m for m in self.metrics if m.plot and any(measure.key in self.headline for measure in m.measures)]


def _fits(sequence: Sequence) -> bool:
    try:
        return sequence.target.fits(len(sequence.rows))
    except OtbrunError:
        return True  # reported when the sequence is used
