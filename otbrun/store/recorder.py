"""Writing a track's files, as it is tracked or imported."""

from array import array
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

import numpy as np
from numpy.typing import NDArray

from otbrun.core.box import Floats, to_file
from otbrun.core.boxfile import format_box, write_boxes
from otbrun.core.files import write_text, writing_in
from otbrun.core.tracker import Estimate
from otbrun.store.drafts import BOXES, DETAILS, MASKS
from otbrun.store.json_files import Damaged
from otbrun.store.masks import mask_line
from otbrun.store.records import Record
from otbrun.store.tracks import Track, frames_path, masks_path

_HEADER = "frame,seconds,confidence,occluded,lost,hidden_blocks\n"


class Recorder:
    """Collects a track's estimates in temporary files, so that memory does not grow with the number of frames.

    Frames may be added in any order. If a frame is added twice, the later estimate is used.
    """

    def __init__(self, origin: int, with_masks: bool) -> None:
        self._origin, self._scratch_folder = origin, Path(gettempdir())
        suffixes = (BOXES, DETAILS, MASKS) if with_masks else (BOXES, DETAILS)
        self.rows: dict[str, IO[bytes]] = {suffix: TemporaryFile() for suffix in suffixes}  # noqa: SIM115
        """The temporary files, by suffix. Each has one line for every estimate."""

    def add(self, number: int, estimate: Estimate, seconds: float) -> None:
        self._add_line(BOXES, format_box(to_file(estimate.box, self._origin).round(4).tolist()))
        flags = f"{estimate.occluded:d},{estimate.lost:d},{' '.join(estimate.hidden_blocks)}"
        self._add_line(DETAILS, f"{number},{seconds:.6f},{estimate.confidence:.4g},{flags}\n")
        if MASKS in self.rows:
            self._add_line(MASKS, mask_line(number, estimate.mask))

    def add_track(self, track: Track) -> None:
        """Add all rows of a stored track. Later estimates may replace them."""
        flags, seconds, first_number = track.flags(), track.frame_seconds(), track.record.first_number
        if seconds is None or len(seconds) != len(track.boxes):
            seconds = np.zeros(len(track.boxes))
        for index, box in enumerate(track.boxes.tolist()):
            occluded, lost, hidden_blocks, confidence = (column[index] for column in flags)
            said = f"{confidence:.4g},{int(occluded)},{int(lost)},{hidden_blocks}"
            self._add_line(BOXES, format_box(box))
            self._add_line(DETAILS, f"{first_number + index},{seconds[index]:.6f},{said}\n")
        if MASKS in self.rows:
            with masks_path(track.path).open("rb") as masks:
                if sum(bool(self.rows[MASKS].write(line.rstrip() + b"\n")) for line in masks) != len(track.boxes):
                    raise Damaged(masks_path(track.path), "it does not have one line for each frame")

    def write(self, track: Path, record: Record) -> None:
        """Write the track's files, with the latest row for each frame, in frame order."""
        with writing_in(self._scratch_folder):
            self.rows[DETAILS].seek(0)
            numbers, seconds = np.loadtxt(self.rows[DETAILS], delimiter=",", usecols=(0, 1), ndmin=2).T
        latest = len(numbers) - 1 - np.unique(numbers[::-1], return_index=True)[1]
        last_box = self._copy(BOXES, latest, track)
        self._copy(DETAILS, latest, frames_path(track), _HEADER)
        if MASKS in self.rows:
            self._copy(MASKS, latest, masks_path(track))
        total = round(float(seconds[latest].sum()), 6)
        record._replace(frames=len(latest), seconds=total, last_box=list(map(float, last_box.split(b",")))).write(track)

    def close(self) -> None:
        for file in self.rows.values():
            with suppress(OSError):  # closing flushes, which fails again on a full disk
                file.close()

    def _add_line(self, suffix: str, line: str) -> None:
        with writing_in(self._scratch_folder):
            self.rows[suffix].write(line.encode())

    def _copy(self, suffix: str, chosen: NDArray[np.intp], path: Path, header: str = "") -> bytes:
        """Write `header` and the `chosen` lines of one temporary file to `path`. Returns the last line."""
        file, line = self.rows[suffix], b""
        with writing_in(self._scratch_folder):
            file.seek(0)
        starts = array("q", accumulate(map(len, file), initial=0))
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as copy:
            copy.write(header.encode())
            for index in chosen:
                file.seek(starts[index])
                copy.write(line := file.readline())
        return line


def write_imported(track: Path, boxes: Floats, record: Record, seconds: Floats | None, first_number: int) -> None:
    if seconds is not None:
        rows = (f"{number},{value!r},nan,0,0,\n" for number, value in enumerate(seconds.tolist(), first_number))
        write_text(frames_path(track), _HEADER + "".join(rows))
    record.write(track)
    write_boxes(track, boxes)
