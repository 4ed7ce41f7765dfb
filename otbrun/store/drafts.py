"""A draft is an unfinished track on disk: its rows so far, and the tracker's state after the last row.

Rows are only ever appended. The checkpoint is written last, atomically, and records how many bytes of each file are
valid, so a process can be killed at any time.
"""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from otbrun.core.files import atomic, writing_in
from otbrun.core.tracker import State

FOLDER = "unfinished"
BOXES, DETAILS, MASKS = ".txt", ".csv", ".jsonl"
_STATE = ".npz"


class Checkpoint(NamedTuple):
    identity: str
    """Everything that the rows depend on, apart from the run's method. See `Job.identity`."""
    leg: int
    """The index of the job's leg that is being tracked."""
    frames_in_leg: int
    frames_in_all: int
    sizes: dict[str, int]
    """The number of valid bytes in each file of rows, by the file's suffix."""
    state: State | None
    """None if the tracker cannot save its state."""


class Draft:
    def __init__(self, track: Path) -> None:
        self._track, self._folder = track, track.parent / FOLDER
        self._lock: FileLock | None = None
        self._sizes: dict[str, int] = {}

    def path(self, suffix: str = BOXES) -> Path:
        return self._folder / (self._track.stem + suffix)

    @property
    def checkpoint_path(self) -> Path:
        return self.path(_STATE)

    def read(self, identity: str) -> Checkpoint | None:
        """The saved checkpoint, or None if it is missing, incomplete or for a job with another `identity`."""
        try:
            with self.checkpoint_path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                values = json.loads(
                    arrays["json"].tobytes(),
                    object_hook=lambda each: arrays[each["array"]] if "array" in each else each,
                )
            saved = Checkpoint(**values)
            is_whole = all(self.path(suffix).stat().st_size >= size for suffix, size in saved.sizes.items())
        except OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
            return None
        return saved if is_whole and saved.identity == identity else None

    def resume(self, identity: str, rows: Mapping[str, IO[bytes]]) -> Checkpoint | None:
        """If the draft can be resumed, copy its rows to the empty files in `rows` and return its checkpoint."""
        saved = self.read(identity) if self.checkpoint_path.exists() and self._claim() else None
        if saved is None or saved.state is None:
            return None
        for suffix, copy in rows.items():
            with self.path(suffix).open("r+b") as file:
                file.truncate(saved.sizes[suffix])
                copyfileobj(file, copy)
        self._sizes = saved.sizes
        return saved

    def save(self, checkpoint: Checkpoint, rows: Mapping[str, IO[bytes]]) -> None:
        """Append the new rows to the draft, then write the checkpoint. `rows` are the files with all rows so far."""
        if not self._claim():
            return
        if not self._sizes:
            # An old checkpoint describes the rows that are about to be overwritten.
            self.checkpoint_path.unlink(missing_ok=True)
        with writing_in(self._folder):
            for suffix, source in rows.items():
                source.seek(self._sizes.get(suffix, 0))
                with self.path(suffix).open("ab" if self._sizes else "wb") as file:
                    copyfileobj(source, file)
        self._sizes = {suffix: source.tell() for suffix, source in rows.items()}

        arrays: dict[str, Any] = {}

        def by_name(array: Any) -> dict[str, str]:
            arrays[name := f"a{len(arrays)}"] = array
            return {"array": name}

        text = json.dumps(checkpoint._replace(sizes=self._sizes)._asdict(), default=by_name)
        with atomic(self.checkpoint_path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, json=np.frombuffer(text.encode(), np.uint8), **arrays)

    def discard(self) -> None:
        if self._folder.exists() and self._claim():
            for suffix in (_STATE, BOXES, DETAILS, MASKS):
                self.path(suffix).unlink(missing_ok=True)
            self._lock_path.unlink(missing_ok=True)
            with suppress(OSError):  # other tracks may be unfinished
                self._folder.rmdir()

    def close(self) -> None:
        if self._lock:
            self._lock.release()

    @property
    def _lock_path(self) -> Path:
        return self._folder / f".{self._track.stem}.lock"

    def _claim(self) -> bool:
        """Try to lock the draft. If two commands make the same track at once, only one of them keeps a draft."""
        if self._lock is None:
            with suppress(Timeout):
                self._folder.mkdir(parents=True, exist_ok=True)
                (lock := FileLock(self._lock_path, timeout=0)).acquire()
                self._lock = lock
        return self._lock is not None
