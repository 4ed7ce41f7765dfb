"""A data set, which is one copy of a benchmark in a folder, and selecting some of its sequences."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.catalogue import Names
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.errors import OtbrunError, some_of


class Selection(NamedTuple):
    names: tuple[str, ...]
    kind: str
    """The selection's name in labels, such as "OTB2015", "OCC", "LaSOT FOC" or "chosen"."""

    def label(self, count: int) -> str:
        """A label for `count` of the selected sequences, such as "7 of 100 OTB2015 sequences"."""
        if self.kind == "chosen" and count == len(self.names) <= 3:
            return ", ".join(self.names)
        share = str(count) if count == len(self.names) else f"{count} of {len(self.names)}"
        return f"{share} {self.kind} {'sequence' if len(self.names) == 1 else 'sequences'}"


class Dataset:
    """`targets` are all of the benchmark's targets. `sequences` are those whose ground truth is on disk."""

    def __init__(self, benchmark: Benchmark, root: Path, sequences: dict[str, Sequence]) -> None:
        self.benchmark, self.root, self.sequences = benchmark, root, sequences
        self.name = benchmark.title if benchmark.targets else root.resolve().name
        self.key = benchmark.key if benchmark.targets else re.sub(r"[^\w+-]+", "-", self.name)
        """The data set's name in JSON output and in a report's folder names."""
        self.targets = benchmark.targets or tuple(sequence.target for sequence in sequences.values())
        self.names = benchmark.names if benchmark.targets else Names(self.targets)
        self.extra_sequences: list[str] = []
        """Other sequences in the folder, which are not part of the benchmark."""
        for sequence in sequences.values():
            sequence.dataset = self

    def select(self, names: Collection[str] = (), attributes: Collection[str] = ()) -> Selection:
        """The targets that are named or have any of the attributes; all of them if neither is given."""
        if attributes and not self.benchmark.attributes:
            raise OtbrunError(f"{self.root}: {self.benchmark.title} sequences have no attributes; choose them by name")
        if stray := set(names) & set(self.extra_sequences):
            raise OtbrunError(
                f"{self.root / min(stray)}: not part of {self.name}; choose it alone, or use --benchmark own"
            )
        tags = list(dict.fromkeys(map(self.benchmark.tag_named, attributes)))
        chosen = {target.name for name in names for target in self.names.require(name)}
        chosen |= {target.name for target in self.targets if target.tags.intersection(tags) or not (names or tags)}
        if names:
            kind = "chosen"
        elif tags:
            kind = " ".join(filter(None, [self.qualifier, "+".join(tags)]))
        elif self.benchmark.targets:
            kind = self.name
        else:  # omit a folder name that contains "otb", so that the label cannot be mistaken for OTB
            kind = self.benchmark.title if "otb" in self.name.lower() else f"{self.benchmark.title} ({self.name})"
        return Selection(tuple(target.name for target in self.targets if target.name in chosen), kind)

    def within(self, selection: Selection, tag: str) -> Selection:
        """The part of `selection` that has an attribute, or is in a subset."""
        tagged = self.by_attribute[tag]
        names = tuple(name for name in selection.names if name in tagged.names)
        if names == tagged.names:
            return tagged
        return Selection(names, "chosen" if selection.kind == "chosen" else f"{selection.kind} {tag}")

    @cached_property
    def by_attribute(self) -> dict[str, Selection]:
        return {tag: self.select(attributes=[tag]) for tag in self.benchmark.attributes}

    @property
    def qualifier(self) -> str:
        """What labels and file names call the data set. It is empty for OTB2015."""
        return "" if self.benchmark.results_folder == "" else self.name

    def describe_skipped(self) -> list[str]:
        """Return notes on the data in the folder that is not part of this data set."""
        notes = list(self.benchmark.describe_skipped(self.root, self.sequences.values()))
        if self.extra_sequences:
            names = some_of(self.extra_sequences)
            notes.append(f"Not part of {self.name}, so left out: {names}. Choose them with --benchmark own.")
        return notes

    def sequence(self, name: str) -> Sequence:
        first, *others = self.names.require(name)
        if others:
            raise OtbrunError(f"'{name}' has several targets; choose {first.name} or {others[0].name}")
        if first.name not in self.sequences:
            raise OtbrunError(f"{self.root}: has no {first.name}; {self.how_to_get(first.folder)}")
        return self.sequences[first.name]

    def require_truth(self) -> None:
        if not self.sequences:
            raise OtbrunError(f"{self.root}: no sequences here; set --data or $OTBRUN_DATA, or {self.how_to_get()}")

    def how_to_get(self, *folders: str) -> str:
        if command := self.benchmark.download_advice(self.root, *folders):
            return f"get it with: {command}"
        return f"check that the data set is complete; the layout is {self.benchmark.layout}"
