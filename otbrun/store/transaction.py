"""Moving several files as one transaction, which an error or a killed process cannot leave half done."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from otbrun.core.files import write_text
from otbrun.store.json_files import Damaged, read_json

LOCK_FILE = ".lock"
_JOURNAL_FILE = ".journal"


class Move(NamedTuple):
    source: Path
    destination: Path
    """It must not exist before the transaction, unless an earlier move has it as its source."""


def apply_moves(moves: Sequence[Move]) -> None:
    """Apply all `moves` in order, or, after an exception, none."""
    try:
        for move in moves:
            _move_path(*move)
    except BaseException:
        _undo_moves(moves)
        raise


def apply_journaled_moves(moves: Sequence[Move], results: Path) -> None:
    """Apply `moves` within `results`, under its lock. If this process is killed, the next command undoes them."""
    journal = results / _JOURNAL_FILE
    relative_moves = [[path.relative_to(results).as_posix() for path in move] for move in moves]
    write_text(journal, json.dumps({"moves": relative_moves}))
    try:
        for move in moves:
            _move_path(*move)
        journal.unlink()
    except BaseException:
        if journal.exists():
            _undo_moves(moves)
            journal.unlink()
        raise


def undo_unfinished_transaction(results: Path) -> None:
    """Call it under the lock of `results`."""
    journal = results / _JOURNAL_FILE
    if not journal.exists():
        return
    try:
        moves = [Move(results / source, results / destination) for source, destination in read_json(journal)["moves"]]
    except KeyError, TypeError, ValueError:
        raise Damaged(journal, "it is not a list of moves") from None
    # The directory may come from someone else.
    if not all(path.parent.resolve().is_relative_to(results.resolve()) for move in moves for path in move):
        raise Damaged(journal, f"it names a path outside {results}")
    _undo_moves(moves)
    journal.unlink()


def recover_results(results: Path) -> None:
    """Wait for a running transaction, or undo that of a killed command. Call it before reading, without the lock."""
    if (results / _JOURNAL_FILE).exists():
        from filelock import FileLock  # slow to import, and scoring needs no other lock

        with FileLock(results / LOCK_FILE):
            undo_unfinished_transaction(results)


def _undo_moves(moves: Sequence[Move]) -> None:
    """The applied moves are those before the first missing destination, so this can be interrupted and repeated."""
    applied_moves = list(takewhile(lambda move: move.destination.exists(follow_symlinks=False), moves))
    for source, destination in reversed(applied_moves):
        for directory, _, _ in source.walk(top_down=False):
            with suppress(OSError):  # if it is empty, a later move has made it as the parent of its destination
                directory.rmdir()
        if not source.exists(follow_symlinks=False):  # a failed copy between file systems leaves both
            _move_path(destination, source)


def _move_path(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.move(destination)
