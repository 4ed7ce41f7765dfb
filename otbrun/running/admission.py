"""Checking that new tracks may be added to a run, so that methods are never mixed and no track is lost.

With --force, a task with a different method writes to a hidden run beside the old one, called its successor. The
successor replaces the old run when the command ends, so a tracker that makes no track leaves the old run as it was.
With the same method, the new tracks are staged as `PendingTracks`.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from otbrun.core.errors import OtbrunError, say
from otbrun.core.files import scratch_in
from otbrun.core.method import Method
from otbrun.running.jobs import Job, shard_of
from otbrun.running.tasks import Task
from otbrun.store import inventory, locks
from otbrun.store.json_files import Damaged
from otbrun.store.pending import PendingTracks
from otbrun.store.replacing import backup_in, move_to_backup, plan_replacement
from otbrun.store.runs import SUCCESSOR, Run, new_run
from otbrun.store.tracks import files_of, masks_path
from otbrun.store.transaction import apply_journaled_moves


def check(task: Task, force: bool) -> None:
    """Raise the error that `opened` would raise if the task conflicts with its run."""
    method = task.config.method()
    with locks.locked(task.folder.parent):
        _destination(task, method, force)


def begin_replacement(task: Task, shard: tuple[int, int], keep_others: bool, backup: Path) -> None:
    """Mark the shard's tracks as pending. Without `keep_others`, an idle run's unfinished replacement is abandoned."""
    method = task.config.method()
    with locks.locked(task.folder.parent):
        task = _destination(task, method, force=True)
        if task.run.manifest and not _conflict(task, method):
            tracks = [job.track for job in shard_of(_place_jobs(task, force=True), *shard)]
            is_shared = shard != (0, 1) or locks.is_being_written(task.run)
            PendingTracks(task.run).add(tracks, keep_others or is_shared, backup)


def commit_replacement(task: Task, is_last_stage: bool, backup: Path) -> Task:
    """Replace the run's old tracks by its pending ones, if all are complete and no other command is writing.

    A replacement that has failed without any new track is abandoned, so that later commands do not resume it.
    """
    with locks.locked(task.folder.parent):
        run = task.run
        if run.pending_directory.exists() and not locks.is_being_written(run):
            pending = PendingTracks(run)
            if not pending.list_missing() or (is_last_stage and task.failures and not pending.has_progress()):
                pending.commit(backup)
    return task._replace(jobs=[job._replace(staged_track=None) for job in task.jobs])


@contextmanager
def opened(task: Task, force: bool, backup: Path) -> Iterator[Task]:
    """Create or open the task's run (or its successor), and mark it as being written.

    Yields the task with each job's track path placed inside that run.
    """
    method = task.config.method()
    results = task.folder.parent
    try:
        with ExitStack() as stack:
            with locks.locked(results):
                task = _destination(task, method, force)
                if _conflict(task, method):  # an unfinished successor is in the way, and has a different method again
                    locks.require_idle(task.run)
                    move_to_backup(task.run.directories, results, backup)
                if not task.run.manifest:
                    task.run.begin(method, task.seed)
                _confirm(task, method, task.run.precision)
                stack.enter_context(locks.writing(task.run))
                jobs = _stage_pending_jobs(_place_jobs(task, force), PendingTracks(task.run), force)
            yield task._replace(jobs=jobs, claim=None)
    finally:
        with locks.locked(results):
            _remove_if_abandoned(task.run)


def precision_on(task: Task, device: str) -> dict[str, str]:
    """Choose each network's precision. The choice made on a run's first device is recorded, and used from then on."""
    fastest = task.config.choose_precision(device, task.run.precision)  # slow, so not under the lock
    with locks.locked(task.folder.parent):
        if (run := task.run).method and run.precision is None:
            run.fix_precision(fastest, device)
    return task.config.choose_precision(device, task.run.precision)


@contextmanager
def storing(task: Task, method: Method, precision: dict[str, str], track: Path, backup: Path) -> Iterator[Path]:
    """Check that the run's method is unchanged, and yield a temporary path for the new track that replaces `track`."""
    results = task.folder.parent
    with locks.locked(results):
        _confirm(task, method, precision)
        with scratch_in(track.parent) as staged:
            yield staged / track.name
            for leftover in () if track.exists() else files_of(track):
                leftover.unlink(missing_ok=True)
            moves = plan_replacement(staged, track.parent, backup / track.parent.relative_to(results), files_of(track))
            apply_journaled_moves(moves, results)


def succeed(task: Task, backup: Path) -> Task:
    """Replace the old run with its successor, unless the successor has no track or is still being written."""
    folder = task.folder.with_name(run_name_of(task))
    with locks.locked(folder.parent):
        if task.folder == folder or inventory.has_no_tracks(task.run):
            return task
        if locks.is_being_written(task.run):
            say(f"{folder}: keeps its old tracks until the other commands that are replacing it have finished")
            return task
        locks.require_idle(Run(folder))
        if task.run.pending_directory.exists():
            return task
        inventory.replace_run(Run(folder), task.folder, backup)
    say(f"{folder}: held the tracks of another method, so the whole run is replaced")
    jobs = [job._replace(track=folder / job.track.relative_to(task.folder)) for job in task.jobs]
    return task._replace(folder=folder, jobs=jobs)


def run_name_of(task: Task) -> str:
    return task.folder.name.removeprefix(SUCCESSOR)


def _place_jobs(task: Task, force: bool) -> list[Job]:
    assert task.claim
    track_directory = task.claim(task.run)
    jobs = [job.placed(track_directory, force) for job in task.jobs]
    if task.config.has_masks:  # a successor's track gets masks if the track that it replaces has them
        old_directory = task.folder.with_name(run_name_of(task))
        old_masks = (masks_path(old_directory / job.track.relative_to(task.folder)) for job in jobs)
        jobs = [
            job._replace(with_masks=job.with_masks or path.exists()) for job, path in zip(jobs, old_masks, strict=True)
        ]
    return list({job.track: job for job in jobs}.values())  # two copies of one video may ask for the same track


def _stage_pending_jobs(jobs: list[Job], pending: PendingTracks, force: bool) -> list[Job]:
    """Without `force`, a job resumes an interrupted replacement, unless it changes its track by itself.

    A track that is new to the run is stored directly if these jobs cannot complete the replacement.
    """
    can_complete = {job.track for job in jobs} >= set(pending.list_missing())

    def is_staged(job: Job) -> bool:
        resumes = job.outdated is None and (can_complete or job.track.exists())
        return job.track in pending and (force or resumes)

    return [job.stage_at(pending.get_staged_path(job.track)) if is_staged(job) else job for job in jobs]


def _get_advice(task: Task) -> str:
    return f"use another {task.name_option}, or --force to replace the whole run"


def _destination(task: Task, method: Method, force: bool) -> Task:
    """The task itself if its tracks may be added to its run, and otherwise the same task for the run's successor."""
    _remove_if_abandoned(new_run(task.folder.parent, task.folder.name))
    if not (reason := _conflict(task, method)):
        return task
    # A run with only drafts may be replaced without --force.
    if inventory.has_no_tracks(task.run) and not locks.is_being_written(task.run):
        with backup_in(task.folder.parent) as backup:
            move_to_backup([task.folder], task.folder.parent, backup)
        return task
    inventory.require_run(task.run)
    successor = task._replace(folder=task.run.successor.folder)
    _remove_if_abandoned(successor.run)
    was_begun = successor.folder.exists() and not _conflict(successor, method)
    if not (force or was_begun):
        raise OtbrunError(f"{task.folder}: {reason}; {_get_advice(task)}")
    locks.require_idle(task.run)
    return successor


def _remove_if_abandoned(run: Run) -> None:
    """Delete an empty run that no command is writing, so that its name can be used with another method or precision."""
    if inventory.is_empty(run) and not locks.is_being_written(run):
        inventory.remove_empty(run)


def _conflict(task: Task, method: Method) -> str | None:
    """The reason why the task's tracks cannot be added to its run, or None if they can."""
    try:
        if (run := task.run).method is None:
            return None if inventory.is_empty(run) else "holds boxes that otbrun did not track"
        return _difference(run, replace(method, sources=task.config.sources(run.method.sources)), task.seed)
    except Damaged as error:
        return f"its {error.path.name} is damaged ({error.cause})"


def _confirm(task: Task, method: Method, precision: dict[str, str] | None) -> None:
    """Raise an error if the run or the tracker has changed during tracking. Record any new source files."""
    if (run := task.run).method is None or run.precision != precision:
        raise OtbrunError(f"{run.folder}: was removed or replaced during tracking; run the command again")
    sources = task.config.sources(run.method.sources)
    if reason := _difference(run, replace(method, sources=sources), task.seed):
        raise OtbrunError(
            f"{run.folder}: {reason}, so tracking stopped and the stored tracks are kept; undo the change, "
            f"or {_get_advice(task)}"
        )
    run.add_sources(sources)


def _difference(run: Run, method: Method, seed: int) -> str | None:
    assert run.method
    if not (keys := run.method.differences(method)):
        return None if run.seed == seed else f"was made with seed={run.seed}, not {seed}"
    key = keys[0]
    was, now = (f"{each.facts.get(key, 'nothing')!s:.40}" for each in (run.method, method))
    if key == "revision":
        return f"was made by revision {was} of the tracker, whose boxes differ from revision {now}'s"
    if key == "code":
        return "was made before the tracker's source file changed"
    if key.startswith("sources."):
        path = key.removeprefix("sources.")
        return f"was made before {path} changed (if it has no effect on the boxes, list it under 'ignore')"
    return f"was made with {key}={was}, not {now}"
