"""Listing the contents of a run from its files alone, without the data sets."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from otbrun.benchmarks.recognition import registered
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible
from otbrun.store import drafts
from otbrun.store.dataset_folders import MARKER, for_protocol
from otbrun.store.records import record_path
from otbrun.store.replacing import plan_backup
from otbrun.store.runs import MANIFEST, SOURCES, Run
from otbrun.store.transaction import Move, apply_journaled_moves

_TRACK_DIRECTORIES = ("details", "masks", "repeats", drafts.FOLDER)
_STORE_NAMES = (MANIFEST, SOURCES, MARKER, "tre", "sre", "benchmarks", "datasets", "videos", *_TRACK_DIRECTORIES)


def contents(run: Run) -> list[tuple[str, list[Path]]]:
    """Each target's box file or folder of trials, under headings such as "OTB2015 TRE (100)" and "videos (2)"."""
    titles = {benchmark.key: benchmark.title for benchmark in registered()}
    # A plain folder of box files may be of any data set.
    places = [(titles["otb2015"] if run.manifest else "box files", run.folder)]
    places += [(titles.get(folder.name, folder.name), folder) for folder in visible(run.folder / "benchmarks")]
    places += [(folder.name, folder) for folder in (*visible(run.folder / "datasets"), run.videos)]
    found = []
    for title, folder in places:
        found.append((title, [path for path in visible(folder) if path.suffix == ".txt"]))
        found += [(f"{title} {each.upper()}", visible(for_protocol(folder, each))) for each in ("tre", "sre")]
    return [(f"{title} ({len(paths)})", paths) for title, paths in found if paths]


def last_changed(run: Run, held: list[tuple[str, list[Path]]]) -> datetime:
    """When its newest track was stored."""
    times = (path.stat().st_mtime for _, paths in held for path in paths)
    return datetime.fromtimestamp(max(times, default=run.folder.stat().st_mtime))


def is_run(run: Run) -> bool:
    """Whether the folder has a manifest or tracks. Users also keep other folders, such as notes, among their runs."""
    if (run.folder / MANIFEST).exists():
        return True
    for path in (path for _, paths in contents(run) for path in paths):
        with suppress(OtbrunError):
            return path.is_dir() or len(read_boxes(path)) > 0
    return False


def list_track_entries(directory: Path, protocol: str) -> list[Path]:
    """Return the entries that hold tracks, in the directory of one protocol on one data set."""
    if protocol != "ope":
        return [path for path in visible(directory) if any(map(_is_box_file, visible(path)))]
    return [path for path in visible(directory) if path.name in _TRACK_DIRECTORIES or _is_box_file(path)]


def _list_user_entries(run: Run) -> list[Path]:
    """Return the entries of the run's folder that otbrun does not write."""
    entries = sorted(run.folder.iterdir()) if run.folder.is_dir() else []
    return [path for path in entries if not (path.name in _STORE_NAMES or path.suffix == ".part" or _is_box_file(path))]


def _is_box_file(path: Path) -> bool:
    with suppress(OtbrunError):
        return path.suffix == ".txt" and (record_path(path).exists() or len(read_boxes(path)) > 0)
    return False


def require_run(run: Run) -> None:
    if not is_run(run):
        raise OtbrunError(f"{run.folder}: has neither a run.json nor box files, so it is not a run; move it yourself")


def replace_run(run: Run, replacement: Path, backup: Path) -> None:
    """Put the directory `replacement` in the place of `run`. The user's own files in the run stay where they are."""
    results = run.folder.parent
    moves = plan_backup([run.folder, run.pending_directory], results, backup)
    kept_names = [path.name for path in _list_user_entries(run) if not (replacement / path.name).exists()]
    kept_files = [Move(moves[0].destination / name, run.folder / name) for name in kept_names]
    apply_journaled_moves([*moves, Move(replacement, run.folder), *kept_files], results)


def is_empty(run: Run) -> bool:
    """Whether the run has only the files that otbrun writes before the first track."""
    return all(_comes_first(path, run) for path in _files(run))


def has_no_tracks(run: Run) -> bool:
    """Whether the run has no finished track. Unlike an empty run, it may have drafts."""
    return all(_comes_first(path, run) or path.parent.name == drafts.FOLDER for path in _files(run))


def remove_empty(run: Run) -> None:
    """Delete an empty run. Hidden files are kept, with their folders, since they may belong to another program."""
    for path in _files(run):
        path.unlink()
    for folder, _, _ in run.folder.walk(top_down=False):
        with suppress(OSError):
            folder.rmdir()


def _files(run: Run) -> Iterator[Path]:
    folders = [run.folder]
    for path in (path for folder in folders for path in visible(folder)):
        if path.is_dir() and not path.is_symlink():
            folders.append(path)
        else:
            yield path


def _comes_first(path: Path, run: Run) -> bool:
    reserves_a_name = path.parent == run.videos / "details" and path.suffix == ".json"
    return reserves_a_name or path.name in (MANIFEST, SOURCES, MARKER)
