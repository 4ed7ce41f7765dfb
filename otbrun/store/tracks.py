"""A track on disk: its box file, and beside that its record, its flags and times, and any masks."""

import csv
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otbrun.benchmarks.protocols import Trial
from otbrun.core.box import Box, Floats
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError, did_you_mean, say, some_of
from otbrun.data.footage import Footage, has_fingerprint, open_footage, videos_in
from otbrun.store.json_files import Damaged
from otbrun.store.masks import StoredMasks
from otbrun.store.migration import find_crop_of_old_track
from otbrun.store.records import Record, record_path
from otbrun.store.runs import Run


@dataclass(frozen=True)
class Track:
    """One target in one piece of footage, from a benchmark or a user's video, and tracked or imported."""

    path: Path
    """The path of the box file."""
    record: Record
    boxes: Floats
    """N x 4, with a row for each frame, in the coordinates of the box file."""
    trial: Trial
    """The frame index of the first row, and the box that the tracker was initialised with."""
    remark: str | None = None
    """A note for the user on how the rows were interpreted."""
    repeat: int = 1
    crop: Box | None = None
    """If the stored boxes and masks are for uncropped frames, the region of those that is the displayed frame."""

    @classmethod
    def read(cls, path: Path, frame_count: int | None = None) -> Track:
        """Read a track, and check that a box file written by otbrun is complete. The trial is taken from the record.

        `frame_count` is the expected number of rows, which decides whether empty rows are frames.
        """
        boxes = read_boxes(path, count_frames=lambda: frame_count)
        record = Record.read(path)
        if record.frames not in (None, len(boxes)):
            raise Damaged(path, f"it has {len(boxes)} of its {record.frames} rows")
        # A file that was cut inside its last number still parses, but has lost its line ending.
        if record.timing and boxes[-1].tolist() != record.last_box and not _ends_a_line(path):
            raise Damaged(path, "cut off in its last row")
        start, box = (record.first_number - 1, record.input.box) if record.input else (0, boxes[0].tolist())
        return cls(path, record._replace(frames=len(boxes)), boxes, Trial("", start, tuple(box)))

    @classmethod
    def read_in_footage(cls, path: Path, footage: Footage) -> Track:
        """Read a track of a user's video, in the coordinates of the video's frames as they are decoded now."""
        track = cls.read(path)
        crop = find_crop_of_old_track(track.record.otbrun, footage)
        if crop is None:
            return track
        offset = np.array([crop.x, crop.y, 0, 0])
        trial = track.trial._replace(box=tuple((track.trial.box - offset).tolist()))
        return replace(track, boxes=track.boxes - offset, trial=trial, crop=crop)

    @property
    def name(self) -> str:
        return self.path.stem

    def flags(self) -> Flags:
        return Flags.read(self.path, len(self.boxes))

    def frame_seconds(self) -> Floats | None:
        return _numbers(columns[0], self.path) if (columns := _columns(self.path, "seconds")) else None

    def masks(self) -> StoredMasks | None:
        return StoredMasks(masks_path(self.path), self.crop) if masks_path(self.path).exists() else None


class Flags(NamedTuple):
    """The tracker's flags and confidence. Each field has one value for each frame."""

    occluded: NDArray[np.bool_]
    lost: NDArray[np.bool_]
    hidden_blocks: list[str]
    confidence: Floats
    """NaN where the tracker gave none."""

    @classmethod
    def read(cls, track: Path, frames: int) -> Flags:
        """If flags are not stored for exactly this many `frames`, as for an imported track, all flags are False."""
        columns = _columns(track, "occluded", "lost", "hidden_blocks", "confidence")
        if not columns or len(columns[0]) != frames:
            return cls(np.zeros(frames, bool), np.zeros(frames, bool), [""] * frames, np.full(frames, np.nan))
        occluded, lost, hidden_blocks, confidence = columns
        return cls(np.array(occluded) == "1", np.array(lost) == "1", list(hidden_blocks), _numbers(confidence, track))

    def summary(self, first_number: int) -> str:
        """One line that says how often the target was occluded, and in which frames it was lost."""
        lost = [frame_range(start + first_number, stop + first_number - 1) for start, stop in spans(self.lost)]
        where = f", lost in frames {some_of(lost, 8)}" if lost else ""
        return f"{len(self.lost)} frames, occluded in {self.occluded.sum()}{where}"


def frame_range(first: int, last: int) -> str:
    return f"{first}-{last}" if last > first else str(first)


def spans(flags: NDArray[np.bool_]) -> list[list[int]]:
    """The [start, stop) indices of each stretch of True in a one-dimensional array."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def track_path(folder: Path, target: str, trial: str = "") -> Path:
    """The path of a box file. `trial` is empty under OPE, where a target has only one trial."""
    return folder / target / f"{trial}.txt" if trial else folder / f"{target}.txt"


def repeat_path(track: Path, number: int) -> Path:
    """Repeats count from 1, and the first is the track itself."""
    return track if number == 1 else track.parent / "repeats" / f"{track.stem}_{number:03d}.txt"


def frames_path(track: Path) -> Path:
    return record_path(track).with_suffix(".csv")


def masks_path(track: Path) -> Path:
    return track.parent / "masks" / f"{track.stem}.jsonl"


def get_modification_time(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def files_of(track: Path) -> list[Path]:
    return [track, record_path(track), frames_path(track), masks_path(track)]


def tracks_in_footage(run: Run, footage: Footage) -> Iterator[Path]:
    """The box files of the run's tracks in this footage. They are matched by content, since videos may share a name."""
    for path in sorted(run.videos.glob("*.txt"), key=lambda path: (len(path.stem), path.stem)):  # clip-9 before clip-10
        if (given := Record.read(path).input) and has_fingerprint(footage, given.footage):
            yield path


def tracked_footage(path: Path, runs: Sequence[Run]) -> list[Footage]:
    """The footage at `path`, or the videos in that folder. Footage that none of `runs` has tracked is left out."""
    found = {
        footage: any(any(tracks_in_footage(run, footage)) for run in runs)
        for footage in map(open_footage, videos_in(path) or [path])
    }
    if not any(found.values()):
        raise OtbrunError(f"{path}: not tracked yet; run 'otbrun track --video' on it, or check --results")
    if untracked := [footage.path.name for footage, is_tracked in found.items() if not is_tracked]:
        say(f"Not tracked yet, so left out: {some_of(untracked)}")
    return [footage for footage, is_tracked in found.items() if is_tracked]


def track_named(run: Run, footage: Footage, target: str | None) -> Track:
    """The track of `target` in this footage. `target` may be None if the footage has only one."""
    found = {path.stem: path for path in tracks_in_footage(run, footage)}
    if not found:
        raise OtbrunError(f"{run.folder}: has no result for {footage.path}; track it first")
    if target is None and len(found) > 1:
        raise OtbrunError(f"{footage.path}: has several targets; choose one with --target: {some_of(list(found))}")
    if (name := target or next(iter(found))) not in found:
        raise OtbrunError(f"{run.folder}: has no target '{name}' in {footage.path}; {did_you_mean(name, found)}")
    return Track.read_in_footage(found[name], footage)


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in b"\r\n"


def _columns(track: Path, *names: str) -> list[tuple[str, ...]]:
    if not (path := frames_path(track)).exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            columns = {column[0]: column[1:] for column in zip(*csv.reader(file), strict=True)}
        return [columns[name] for name in names]
    except KeyError, ValueError:
        raise OtbrunError(f"{path}: damaged; delete it, or run 'otbrun track --force'") from None


def _numbers(column: tuple[str, ...], track: Path) -> Floats:
    try:
        return np.array(column, dtype=float)
    except ValueError:
        raise Damaged(frames_path(track), "a time or confidence is not a number") from None
