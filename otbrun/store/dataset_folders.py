"""Finding the folder of a data set's results within a run.

A public benchmark has a fixed folder. The user's own data sets are identified by their path or contents, not their
name: day/test and night/test have the same name, and a copied or renamed data set is still the same data. A marker
file, dataset.json, records which data set each folder belongs to.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.recognition import benchmark_named
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.digests import numbers_digest
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible, visible_names
from otbrun.store.json_files import check_keys, read_json, write_json
from otbrun.store.migration import is_before_0_7
from otbrun.store.records import Record
from otbrun.store.runs import Run
from otbrun.store.tracks import track_path

MARKER = "dataset.json"
_OWN = "datasets"


class Marker(NamedTuple):
    folders: list[str]
    """The paths at which the data set has been used."""
    truth: dict[str, str]
    """A digest of each sequence's ground truth."""
    frames: dict[str, str]
    """A quick digest of the frames of each sequence that has results."""

    @classmethod
    def read(cls, dataset_folder: Path) -> Marker | None:
        if not (values := read_json(dataset_folder / MARKER)):
            return None
        check_keys(
            dataset_folder / MARKER, values, {"folders": list, "truth": dict, "frames": dict}, required=cls._fields
        )
        return cls(*(values[key] for key in cls._fields))

    @classmethod
    def of(cls, dataset: Dataset, with_results: Iterable[str]) -> Marker | None:
        """The marker for a user's data set, or None for a public benchmark. It is slow, so call it before locking."""
        if dataset.benchmark.results_folder is not None:
            return None
        truth = {name: _truth_digest(sequence) for name, sequence in dataset.sequences.items()}
        frames = {name: _frames_digest(dataset.sequences[name]) for name in with_results}
        known = ({name: digest for name, digest in digests.items() if digest} for digests in (truth, frames))
        return cls([str(dataset.root.resolve())], *known)


def for_protocol(dataset_folder: Path, protocol: str) -> Path:
    return dataset_folder if protocol == "ope" else dataset_folder / protocol


def find(run: Run, dataset: Dataset) -> Path | None:
    """The folder of the data set's results, if the run has one."""
    fixed = dataset.benchmark.results_folder
    if fixed is not None and (run.folder / fixed).exists():
        return run.folder / fixed
    markers = {dataset_folder: Marker.read(dataset_folder) for dataset_folder in visible(run.folder / _OWN)}
    # A public benchmark may have been tracked as the user's own data, so its results may be in one of these folders.
    marked = {
        dataset_folder: marker
        for dataset_folder, marker in markers.items()
        if marker and (fixed is None or any(track_path(dataset_folder, name).exists() for name in dataset.sequences))
    }
    root = dataset.root.resolve()
    for dataset_folder, marker in marked.items():
        if str(root) in marker.folders:
            return dataset_folder
    for dataset_folder, marker in marked.items():
        same_name = dataset_folder.name.partition("~")[0] in (dataset.name, root.name)
        if _has_same_contents(marker, dataset, same_name, is_old_run=is_before_0_7(run.manifest.get("otbrun"))):
            return dataset_folder
    # Runs from before otbrun 0.3 have no markers, and name the folder of any data set but OTB after its --data folder.
    named = run.folder / _OWN / dataset.root.resolve().name
    if named in markers and not markers[named] and not _was_tracked_on_other_data(named, dataset):
        return named
    return run.folder if not run.manifest and _is_bare_folder_of(run.folder, dataset) else None


def claim(run: Run, dataset: Dataset, marker: Marker | None) -> Path:
    """Return the folder to write the data set's results to, and update its marker. Call it under `locks.locked`."""
    dataset_folder = find(run, dataset) if run.folder.exists() else None
    if marker is None:
        return dataset_folder or run.folder / str(dataset.benchmark.results_folder)
    if dataset_folder is None:
        taken = {name.casefold() for name in visible_names(run.folder / _OWN)}
        name = dataset.name.lstrip(".") or "data"
        names = (name if number == 1 else f"{name}~{number}" for number in count(1))
        dataset_folder = run.folder / _OWN / next(name for name in names if name.casefold() not in taken)
    old = Marker.read(dataset_folder) or Marker([], {}, {})
    new = Marker(sorted({*old.folders, *marker.folders}), old.truth | marker.truth, old.frames | marker.frames)
    if new != old:
        write_json(dataset_folder / MARKER, new._asdict())
    return dataset_folder


def has_dataset_of_same_name(run: Run, dataset: Dataset) -> bool:
    return any(name.partition("~")[0] == dataset.name for name in visible_names(run.folder / _OWN))


def _has_same_contents(marker: Marker, dataset: Dataset, same_name: bool, is_old_run: bool) -> bool:
    """Whether every sequence in both the marker and the data set has the same ground truth and frames in each.

    If there are no frames to compare, the folders must also have the same name. An old run's digests of converted
    annotations are not compared, because it read those files differently.
    """
    shared = [dataset.sequences[name] for name in marker.truth if name in dataset.sequences]
    comparable = [sequence for sequence in shared if not (is_old_run and same_name and sequence.has_converted_truth)]
    if not shared or any(_truth_digest(each) not in (None, marker.truth[each.name]) for each in comparable):
        return False
    digests = ((marker.frames[s.name], _frames_digest(s)) for s in shared if s.name in marker.frames)
    verdicts = [recorded == present for recorded, present in digests if present]
    return all(verdicts) if verdicts else same_name


def _was_tracked_on_other_data(dataset_folder: Path, dataset: Dataset) -> bool:
    """Whether every result in the folder was tracked on other frames or from another first box.

    If only some were, the folder belongs to this data set, which has been edited. Those results are reported one by one
    when they are read.
    """
    differs = False
    for name, sequence in dataset.sequences.items():
        with suppress(OtbrunError):
            if given := Record.read(track_path(dataset_folder, name)).input:
                if not given.difference(sequence.frames_if_any, sequence.first_number, sequence.truth[0].tolist()):
                    return False
                differs = True
    return differs


def _is_bare_folder_of(folder: Path, dataset: Dataset) -> bool:
    """Whether a plain folder of box files belongs to this data set, judged by the files' names.

    It does if at least as many names match this data set as match OTB, or if they cover most of its benchmark.
    """
    stems = [name.removesuffix(".txt") for name in visible_names(folder)]
    ours, otbs = (
        sum(bool(names.one(stem)) for stem in stems) for names in (dataset.names, benchmark_named("otb2015").names)
    )
    return ours >= max(otbs, 1) or 2 * ours > len(dataset.benchmark.targets) > 0


def _truth_digest(sequence: Sequence) -> str | None:
    try:
        return numbers_digest(sequence.rows)
    except OtbrunError:
        return None  # reported when the sequence is used


def _frames_digest(sequence: Sequence) -> str | None:
    return None if sequence.frames_if_any is None else sequence.frames_if_any.quick_digest()
