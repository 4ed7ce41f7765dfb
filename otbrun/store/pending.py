"""The tracks that --force has begun to replace.

New tracks are staged in a hidden directory beside the run, and replace the old ones in one transaction when all are
complete. So a run never mixes tracks from before and after a --force. Call everything here under `locks.locked`.
"""

import shutil
from collections.abc import Collection
from pathlib import Path

from otbrun.store.drafts import FOLDER as DRAFTS_DIRECTORY
from otbrun.store.drafts import Draft
from otbrun.store.json_files import check_keys, read_json, write_json
from otbrun.store.replacing import move_to_backup, plan_backup
from otbrun.store.runs import Run
from otbrun.store.tracks import files_of, get_modification_time
from otbrun.store.transaction import Move, apply_journaled_moves

_INDEX_FILE = ".tracks.json"


class PendingTracks:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._directory = run.pending_directory
        self._results = run.folder.parent
        index = read_json(self._directory / _INDEX_FILE)
        check_keys(self._directory / _INDEX_FILE, index, {"tracks": dict})
        recorded = index.get("tracks", {}) if index and index.get("manifest") == run.manifest else {}
        # If a track has changed since, for example by a correction, it is no longer to be replaced.
        self._old_times: dict[Path, int | None] = {
            run.folder / name: time
            for name, time in recorded.items()
            if get_modification_time(run.folder / name) == time
        }

    def __contains__(self, track: Path) -> bool:
        return track in self._old_times

    def get_staged_path(self, track: Path) -> Path:
        return self._directory / track.relative_to(self._run.folder)

    def add(self, tracks: Collection[Path], keep_others: bool, backup: Path) -> None:
        """Mark `tracks` for replacement, and discard what an earlier command has staged for them.

        Without `keep_others`, all of that command's replacement is abandoned.
        """
        if not (keep_others and self._old_times):
            self._discard(backup)
        old_times = {track: get_modification_time(track) for track in tracks}
        if not (self._old_times or any(old_times.values())):
            return
        staged_paths = [self.get_staged_path(track) for track in tracks]
        outdated = [path for staged in staged_paths for path in (*files_of(staged), Draft(staged).checkpoint_path)]
        move_to_backup(outdated, self._results, backup)
        self._old_times |= old_times
        names = {track.relative_to(self._run.folder).as_posix(): time for track, time in self._old_times.items()}
        write_json(self._directory / _INDEX_FILE, {"manifest": self._run.manifest, "tracks": names})

    def list_missing(self) -> list[Path]:
        """Return the old tracks that have no staged replacement yet."""
        old_tracks = (track for track, time in self._old_times.items() if time is not None)
        return [track for track in old_tracks if not self.get_staged_path(track).exists()]

    def has_progress(self) -> bool:
        return any(self._directory.rglob("*.txt"))

    def commit(self, backup: Path) -> None:
        """Replace the old tracks by the staged ones."""
        tracks = [track for track in self._old_times if self.get_staged_path(track).exists()]
        old_paths = [path for track in tracks for path in files_of(track)]
        new_files = [Move(self.get_staged_path(path), path) for path in reversed(old_paths)]
        moves = plan_backup(old_paths, self._results, backup) + [move for move in new_files if move.source.exists()]
        if moves:
            apply_journaled_moves(moves, self._results)
        self._discard(backup)

    def _discard(self, backup: Path) -> None:
        """Remove the staging directory. Any finished tracks in it are kept in `backup`."""
        self._old_times = {}
        if any(path.parent.name != DRAFTS_DIRECTORY for path in self._directory.rglob("*.txt")):
            move_to_backup([self._directory], self._results, backup)
        elif self._directory.exists():
            shutil.rmtree(self._directory)
