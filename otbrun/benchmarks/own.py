"""The user's own data set: finding its sequences, and its scoring rules. VOT's sequences are also read this way."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from otbrun.benchmarks import protocols, rules
from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.catalogue import Target
from otbrun.benchmarks.cvat import read_cvat
from otbrun.benchmarks.mot import read_mot
from otbrun.benchmarks.nfs import NfsSequence
from otbrun.benchmarks.own_sequences import AnnotatedSequence, OwnSequence, find_footage_paths
from otbrun.benchmarks.protocols import Trial
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError, some_of
from otbrun.core.files import visible, visible_names
from otbrun.data.footage import VIDEO_SUFFIXES, find_box_files
from otbrun.metrics.frames import JudgedFrames, Mask, compute_iou

_TRUTH_FILE = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?\.(?:csv|txt)", re.IGNORECASE)
_ANNOTATION_READERS = {"gt/gt.txt": read_mot, "annotations.xml": read_cvat}


def list_truth_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield each ground-truth file in a folder, with its target's name: groundtruth_rect.1.txt is <folder>-1."""
    for match in filter(None, map(_TRUTH_FILE.fullmatch, visible_names(folder))):
        path, number = folder / match[0], match[1]
        if not (number and path.stat().st_size < 4):  # the first target of OTB's Human4 is an empty file
            yield f"{folder.name}-{number}" if number else folder.name, path


class Own(Benchmark):
    """OTB's scores, without the quirks of its toolkit: the target is absent only if its box has no area or is NaN."""

    key, title = "own", "own"
    layout = "<Name>/groundtruth.txt beside images, img/ or a video"
    protocols = ("ope", "tre", "sre")
    targets = ()
    results_folder = None
    sequence_type = OwnSequence

    def discover(self, root: Path) -> Iterator[Sequence]:
        box_files = find_box_files(root)
        found: dict[str, Sequence] = {}
        for sequence in (sequence for path in visible(root) for sequence in self._discover_entry(path, box_files)):
            other = found.setdefault(sequence.name, sequence)
            if other is not sequence and not _is_duplicate(sequence, other):
                paths = [each.truth_path for each in (other, sequence)]
                first, second = paths if paths[0] != paths[1] else (other.frames_path, sequence.frames_path)
                raise OtbrunError(f"{second}: {first} is also the sequence {sequence.name}; remove or rename one")
        return iter(found.values())

    def _discover_entry(self, path: Path, box_files: dict[Path, Path]) -> Iterator[Sequence]:
        truth_files = list(list_truth_files(path))
        for name, truth_path in truth_files:
            yield self.sequence_type(Target(name, path.name), truth_path, path)
        for name, read in _ANNOTATION_READERS.items():
            if (path / name).is_file() and not truth_files:
                for annotations in read(path / name, path):
                    yield from (AnnotatedSequence(path.name, annotations, suffix) for suffix in annotations.tracks)
        yield from NfsSequence.in_folder(Target(path.name, path.name), path)
        if path in box_files:
            yield self.sequence_type(Target(path.stem, path.stem), box_files[path], path)

    def describe_skipped(self, root: Path, sequences: Collection[Sequence]) -> Iterator[str]:
        used_paths = {path for sequence in sequences for path in (sequence.truth_path, sequence.frames_path)}
        used_paths |= {parent for path in used_paths for parent in path.parents}
        entries = visible(root)
        candidates = [*entries, *(path / name for path in entries for name in _ANNOTATION_READERS)]
        skipped = [str(path.relative_to(root)) for path in candidates if path not in used_paths and _holds_data(path)]
        if skipped:
            yield f"Not used as frames or ground truth, so left out: {some_of(skipped)}. The layout is {self.layout}."
        annotations = {each.annotations: None for each in sequences if isinstance(each, AnnotatedSequence)}
        yield from (note for each in annotations for note in each.notes)

    def recognises(self, sequences: Collection[Sequence]) -> bool:
        return bool(sequences)

    def trials_as_stored(self, sequence: Sequence, protocol: str) -> Iterator[list[Trial]]:
        yield self.trials(sequence, protocol)
        # Runs from before otbrun 0.3 have no trial that starts from a box with x or y of 0 or less.
        if protocol == "tre":
            yield protocols.trials(sequence, protocol, rules.all_positive)

    def valid_truth(self, truth: Floats) -> Mask:
        return rules.has_area(truth)

    def judge_boxes(self, boxes: Floats, truth: Floats) -> JudgedFrames:
        present = self.valid_truth(truth)
        return _BoundedFrames(rules.starting_from_truth(boxes, truth), truth, present, counted=present)

    def notes(self, sequences: Collection[Sequence]) -> Iterator[str]:
        counts = [int((~self.valid_truth(sequence.rows)).sum()) for sequence in sequences]
        if absent := sum(counts):
            frames, affected = sum(len(sequence.rows) for sequence in sequences), len(counts) - counts.count(0)
            state = "unannotated or absent" if any(sequence.has_converted_truth for sequence in sequences) else "absent"
            yield (
                f"The target is {state} in {absent} of {frames} frames, in {affected} of {len(counts)} sequences; "
                "those frames are left out of the scores."
            )


class _BoundedFrames(JudgedFrames):
    @cached_property
    def iou(self) -> Floats:
        """Rounding can put the IoU of two equal boxes above 1, which would pass the last threshold."""
        return np.minimum(compute_iou(self.boxes, self.truth), 1)


def _is_duplicate(sequence: Sequence, other: Sequence) -> bool:
    return sequence.frames_path == other.frames_path and np.array_equal(sequence.rows, other.rows, equal_nan=True)


def _holds_data(path: Path) -> bool:
    """Whether `path` is a video, a file of boxes or annotations, or a directory with frames."""
    if path.is_dir():
        return bool(find_footage_paths(path))
    if path.suffix.lower() in (".txt", ".csv") and path.name != "gt.txt":
        with suppress(OtbrunError):
            return len(read_boxes(path, polygons=True)) > 0
        return False
    return path.is_file() and path.suffix.lower() in (*VIDEO_SUFFIXES, ".xml", ".txt")
