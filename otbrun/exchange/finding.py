"""Matching result files to trackers and sequences.

A file is a sequence's result if its name matches, and its length or its first box matches too. If several files match,
the best match is used. The tracker's name comes from the file's folders, or from the rest of the file's name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.catalogue import Names, Target, plain
from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.recognition import registered
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.evaluation.reading import merit
from otbrun.exchange import python_benchmark, text
from otbrun.exchange.foreign import Trials

# Toolkits keep these folders and files next to the results. They use the sequences' names too, but are not results.
_SIDE_FOLDERS = {"anno", "annos", "att", "details", "img", "init_omit", "initomit", "times"}
_SIDE_FILE = re.compile(
    r".*_(time|all_boxes|all_scores|confidence|object_presence_scores|gt|att|frames)", re.IGNORECASE
)
_REPEAT_FOLDER = re.compile(r"(.+)_(\d{3})")
_GENERIC_FOLDERS = {"ope", "tre", "sre", "results", "resultsope", "resultstre", "resultssre", "trackingresults"}
_UNKNOWN_MERIT = (1, False)


class ResultFile(NamedTuple):
    path: Path
    place: Path
    """The file's path relative to the folder or zip that the user gave."""
    repeat: int | None
    """The number at the end of got10k's <sequence>_001.txt."""

    def read(self, names: Names) -> Trials:
        match self.path.suffix.lower():
            case ".mat":
                from otbrun.exchange import matlab  # scipy is slow to import

                return matlab.read(self.path)
            case ".json":
                return python_benchmark.read(self.path)
            case _:
                return text.read(self.path, self.repeat, names)


class TrackerFiles(NamedTuple):
    name: str
    dataset: Dataset
    files: dict[str, list[ResultFile]]
    """For each sequence, a file for each repeat."""


class _Found(NamedTuple):
    target: str
    label: str
    """The rest of the file's name after the sequence's name. It is usually the tracker's name."""
    file: ResultFile
    merit: tuple[int, bool]


def find_trackers(source: Path, files: Mapping[Path, Path], dataset: Dataset) -> list[TrackerFiles]:
    """Group result files by tracker. `files` are the files in `source`, from `unpacking.files_in`."""
    by_folder: dict[Path, list[_Found]] = defaultdict(list)
    for place, path in files.items():
        if not _is_side_file(place, dataset.names) and (found := _identify(place, path, dataset)):
            is_in_own_folder = dataset.names.one(place.parent.name) == dataset.names.one(found.target)
            by_folder[place.parent.parent if is_in_own_folder else place.parent].append(found)

    generic, trackers = _GENERIC_FOLDERS | dataset.benchmark.all_names, []
    above = [name for name in _folder_names(source.resolve()) if plain(name) not in generic]
    for folder, in_folder in _with_repeats_joined(by_folder).items():
        parts = [name for name in _folder_names(folder) if plain(name) not in generic] or above[-1:]
        by_label = _by_label(in_folder)
        for label, results in by_label.items():
            trackers.append((parts if len(by_label) == 1 or not label else [*parts, label], results))
    # Name each tracker by its last folder or label, or by all of them if that name is not unique.
    uses = Counter(last for last, _ in {(parts[-1], tuple(parts)) for parts, _ in trackers})
    return [
        TrackerFiles(parts[-1] if uses[parts[-1]] == 1 else "_".join(parts), dataset, each) for parts, each in trackers
    ]


def unused_files(files: Mapping[Path, Path], trackers: list[TrackerFiles]) -> list[str]:
    """Return the files that are neither a tracker's results nor time files."""
    used = {file.place for tracker in trackers for each in tracker.files.values() for file in each}
    return [str(place) for place in files if place not in used and not place.name.endswith("_time.txt")]


def _is_side_file(place: Path, names: Names) -> bool:
    is_named_so = _SIDE_FILE.fullmatch(place.stem) and not names.match(place.stem)  # a sequence may be named cat_time
    return bool(is_named_so) or any(name.lower() in _SIDE_FOLDERS for name in place.parent.parts)


def _folder_names(path: Path) -> list[str]:
    return [re.sub(r"(?i)\.zip$", "", name) for name in path.parts]


def _identify(place: Path, path: Path, dataset: Dataset) -> _Found | None:
    """Match a file to a sequence of the data set. Return None if it is not a result for any of them."""
    fitting = list(_fitting_names(place.stem, dataset.names))
    if not fitting:
        return None
    boxes, candidates = None, []
    with suppress(OtbrunError, IndexError):  # a file that cannot be read is reported when it is imported
        boxes = ResultFile(path, place, None).read(dataset.names)[0][0].boxes
    for target, label in fitting:
        if boxes is not None and _is_another_benchmarks(place, target.name, boxes, dataset):
            continue
        sequence = dataset.sequences.get(target.name)
        rank = merit(place.stem, boxes, sequence) if sequence and boxes is not None else _UNKNOWN_MERIT
        repeat = int(label) if re.fullmatch(r"\d{3}", label) and path.suffix == ".txt" else None
        candidates.append(_Found(target.name, label if repeat is None else "", ResultFile(path, place, repeat), rank))
    return max((found for found in candidates if found.merit[0]), key=lambda found: found.merit, default=None)


def _fitting_names(stem: str, names: Names) -> Iterator[tuple[Target, str]]:
    """Yield the targets named by the longest matching prefix of `stem`, each with the rest of `stem`."""
    parts = stem.split("_")
    for count in range(len(parts), 0, -1):
        if targets := names.match("_".join(parts[:count])):
            return ((target, "_".join(parts[count:])) for target in targets)
    return iter(())


def _is_another_benchmarks(place: Path, name: str, boxes: Floats, dataset: Dataset) -> bool:
    """Whether the file belongs to another benchmark that has the same video, judging by the names of its folders."""
    folders = set(map(plain, _folder_names(place.parent)))
    if folders & dataset.benchmark.all_names:
        return False
    others = (benchmark for benchmark in registered() if folders & benchmark.all_names)
    return any(target.fits(len(boxes)) for benchmark in others for target in benchmark.names.match(name))


def _with_repeats_joined(by_folder: dict[Path, list[_Found]]) -> dict[Path, list[_Found]]:
    """Merge pytracking's folders of repeats (dimp50_000, dimp50_001, ...) into one tracker.

    Folders whose numbers do not count up from 000 stay separate, since the numbers may be training epochs.
    """
    numbered: dict[Path, list[int]] = defaultdict(list)
    for folder in by_folder:
        if match := _REPEAT_FOLDER.fullmatch(folder.name):
            numbered[folder.with_name(match[1])].append(int(match[2]))
    joined = dict(by_folder)
    for base, numbers in numbered.items():
        if len(numbers) > 1 and sorted(numbers) == list(range(len(numbers))) and base not in by_folder:
            joined[base] = [found for n in sorted(numbers) for found in joined.pop(Path(f"{base}_{n:03d}"))]
    return joined


def _by_label(found: list[_Found]) -> dict[str, dict[str, list[ResultFile]]]:
    """The trackers in one folder, each with the files that fit its sequences best."""
    # Labels that differ for every sequence, and only in their numbers, are dates or scores and not trackers' names.
    are_distinct = len({each.label for each in found}) == len({each.target for each in found}) == len(found) > 2
    is_noise = are_distinct and len({re.sub(r"[\d.]+", "#", each.label) for each in found}) == 1
    rivals: dict[tuple[object, ...], list[_Found]] = defaultdict(list)
    for each in found:
        rivals[each.label, each.target, each.file.place.parent, each.file.repeat].append(each)
    trackers: dict[str, dict[str, list[ResultFile]]] = defaultdict(lambda: defaultdict(list))
    for group in rivals.values():
        best, (target, label, _, _) = max(each.merit for each in group), group[0]
        trackers["" if is_noise else label][target] += [each.file for each in group if each.merit == best]
    return trackers
