"""Replacing files safely: new files are written beside the old ones, and moved into place only when complete.

The old files are moved to a backup directory in results/.replaced, which is new for each command.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from otbrun.core.digests import sha256
from otbrun.core.errors import OtbrunError, say
from otbrun.core.files import scratch_in, write_text
from otbrun.store.transaction import Move, apply_journaled_moves, apply_moves


@contextmanager
def backup_in(results: Path) -> Iterator[Path]:
    """Yield the path of a new backup directory. It is created only when needed, and the user is then told its path."""
    backup = results / ".replaced" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
    try:
        yield backup
    finally:
        if any(file_names for _, _, file_names in backup.walk()):
            say(f"What was there before is now in {backup}")
        else:  # a transaction that was undone leaves empty directories
            shutil.rmtree(backup, ignore_errors=True)


def plan_backup(paths: Iterable[Path], within: Path, backup: Path) -> list[Move]:
    """Return a move into `backup` for each of `paths` that exists, keeping its path relative to `within`."""
    moves = []
    for path in dict.fromkeys(paths):
        if path.exists(follow_symlinks=False):
            destination = backup / path.relative_to(within)
            while destination.exists(follow_symlinks=False):  # one command may replace a path twice
                destination = destination.with_stem(f"{destination.stem}~")
            moves.append(Move(path, destination))
    return moves


def move_to_backup(paths: Iterable[Path], results: Path, backup: Path) -> None:
    """Move each of `paths` that exists into `backup`, as one transaction. Call it under the lock of `results`."""
    apply_journaled_moves(plan_backup(paths, results, backup), results)


def plan_replacement(staged: Path, directory: Path, backup: Path, outdated: Iterable[Path] = ()) -> list[Move]:
    """Return the moves that put the files of `staged` into `directory`.

    The files that they replace, and the `outdated` paths, go to `backup`.
    """
    outdated = set(outdated)
    # Box files are moved out first and moved in last, so that if a box file exists, so does the rest of its track.
    names = sorted(_list_files(staged), key=lambda name: name.suffix == ".txt")
    replaced = [directory / name for name in names if outdated.isdisjoint((directory / name).parents)]
    for path in filter(Path.is_dir, replaced):
        raise OtbrunError(f"{path}: is a directory, so a file cannot replace it; move it, or choose another path")
    old_paths = sorted([*outdated, *replaced], key=lambda path: path.suffix != ".txt")
    return plan_backup(old_paths, directory, backup) + [Move(staged / name, directory / name) for name in names]


@contextmanager
def replacing_file(path: Path, results: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. That file replaces `path` if the block succeeds."""
    with replacing_files(path.parent, results) as staged:
        yield staged / path.name


@contextmanager
def replacing_files(directory: Path, results: Path, outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary directory. Its files then replace those of the same names in `directory`, and `outdated`."""
    with backup_in(results) as backup, scratch_in(directory) as staged:
        yield staged
        apply_moves(plan_replacement(staged, directory, backup, outdated))


@contextmanager
def replacing_output(directory: Path, command: str, results: Path) -> Iterator[Path]:
    """Yield a temporary directory, whose files then replace everything that `command` last wrote in `directory`.

    A hidden file lists the previous output, which is deleted. A file that is not listed, or has been edited since,
    belongs to the user. It is kept, or moved to the backup if a new file has its name.
    """
    listing = directory / f".otbrun-{command}"
    with backup_in(results) as backup, scratch_in(directory) as staged, scratch_in(directory) as discarded:
        yield staged
        lines = [f"{sha256(staged / name)} {name.as_posix()}\n" for name in _list_files(staged)]
        write_text(staged / listing.name, "".join(lines))
        previous_output = {listing, *_find_unchanged_files(listing)}
        moves = plan_replacement(staged, directory, backup)
        moves = [move for move in moves if move.source not in previous_output]
        apply_moves(plan_backup(previous_output, directory, discarded) + moves)


def _find_unchanged_files(listing: Path) -> Iterator[Path]:
    directory = listing.parent
    for line in listing.read_text(encoding="utf-8", errors="replace").splitlines() if listing.exists() else ():
        digest, _, name = line.partition(" ")
        path = directory / name
        is_inside = path.resolve().is_relative_to(directory.resolve()) and ".." not in Path(name).parts
        if path.is_file() and is_inside and not Path(name).is_absolute() and sha256(path) == digest:
            yield path


def _list_files(directory: Path) -> list[Path]:
    return [path.relative_to(directory) for path in sorted(directory.rglob("*")) if path.is_file()]
