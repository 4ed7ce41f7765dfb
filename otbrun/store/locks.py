"""File locks that let several commands share a results folder."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from otbrun.core.errors import OtbrunError
from otbrun.store.runs import Run
from otbrun.store.transaction import LOCK_FILE, undo_unfinished_transaction


@contextmanager
def locked(results: Path) -> Iterator[None]:
    """Lock the whole results folder. Hold it only briefly, to create a run, claim a name or store a result."""
    results.mkdir(parents=True, exist_ok=True)
    with FileLock(results / LOCK_FILE):
        undo_unfinished_transaction(results)
        yield


@contextmanager
def writing(run: Run) -> Iterator[None]:
    """Mark `run` as being written while a command tracks. Several commands may do so. Enter it under `locked`."""
    path = _writers(run) / f"{_prefix(run)}-{os.urandom(8).hex()}"
    path.parent.mkdir(exist_ok=True)
    try:
        with FileLock(path):
            yield
    finally:
        path.unlink(missing_ok=True)


def is_being_written(run: Run) -> bool:
    """Call it under `locked`. It tests each file's lock, because a killed command leaves an unlocked file behind."""
    for path in _writers(run).glob(f"{_prefix(run)}-*"):
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            return True
        path.unlink(missing_ok=True)
    return False


def require_idle(*runs: Run) -> None:
    for run in filter(is_being_written, runs):
        raise OtbrunError(f"{run.folder}: another command is writing it; wait for that command, or stop it")


def _writers(run: Run) -> Path:
    return run.folder.parent / ".writers"


def _prefix(run: Run) -> str:
    return hashlib.sha256(os.fsencode(run.name)).hexdigest()[:16]
