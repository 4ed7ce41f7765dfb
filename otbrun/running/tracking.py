"""Running tasks: open their runs, make the missing tracks locally or on Slurm, and print a summary."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import batched
from pathlib import Path

from otbrun.core.errors import OtbrunError, say, some_of
from otbrun.running import admission
from otbrun.running.devices import Hardware
from otbrun.running.jobs import shard_of
from otbrun.running.pool import track_here
from otbrun.running.tasks import Task
from otbrun.store import locks
from otbrun.store.drafts import Draft
from otbrun.store.pending import PendingTracks
from otbrun.store.replacing import backup_in
from otbrun.store.runs import Run

_RUNS_AT_ONCE = 100  # each run keeps a lock file open, and macOS allows a process 256 open files


def track(tasks: Sequence[Task], hardware: Hardware, force: bool = False) -> list[Task]:
    """Return the tasks with their failures. A failure is printed at once, and does not stop the other sequences."""
    return track_in_stages([tasks], hardware, force)


def track_in_stages(stages: Sequence[Sequence[Task]], hardware: Hardware, force: bool) -> list[Task]:
    """Track each list of tasks in turn, as one replacement. A run may have one task in each list."""
    tasks = [task for stage in stages for task in stage]
    for failure in dict.fromkeys(failure for task in tasks for failure in task.failures):
        say(f"Failed: {failure}")
    if not any(task.jobs for task in tasks):
        return tasks
    _check_batch_size(tasks, hardware.batch)
    # Check every run first, so that a conflict in the last run is not discovered hours later.
    for task in tasks:
        task.config.prepare()
        admission.check(task, force)
    done = [task for stage in stages if not any(task.jobs for task in stage) for task in stage]
    stages = [stage for stage in stages if any(task.jobs for task in stage)]
    group_size = len(tasks) if hardware.cluster else _RUNS_AT_ONCE
    with backup_in(tasks[0].folder.parent) as backup:
        run_directories: set[Path] = set()
        for task in tasks:
            if force and task.jobs:
                admission.begin_replacement(task, hardware.shard, task.folder in run_directories, backup)
            run_directories.add(task.folder)
        try:
            for stage in stages:
                for group in batched(stage, group_size, strict=False):
                    done += _track_together(group, hardware, force, stage is stages[-1], backup)
        finally:
            for directory in sorted(run_directories):
                _print_pending_status(Run(directory))
    return done


def _check_batch_size(tasks: Sequence[Task], batch_size: int | None) -> None:
    def supports_batches(task: Task) -> bool:
        return task.config.batched or (task.config.is_self_contained and any(job.own_footage for job in task.jobs))

    if batch_size not in (None, 1) and not any(map(supports_batches, tasks)):
        raise OtbrunError(
            f"--batch {batch_size}: {tasks[0].config.tracker} tracks one sequence at a time; leave it out"
        )


def _track_together(
    tasks: Sequence[Task], hardware: Hardware, force: bool, is_last_stage: bool, backup: Path
) -> list[Task]:
    with ExitStack() as stack:
        tasks = [stack.enter_context(admission.opened(task, force, backup)) for task in tasks]
        tasks = [task._replace(jobs=shard_of(task.jobs, *hardware.shard)) for task in tasks]
        missing = [task.missing() for task in tasks]
        unfinished = [task for task in missing if task.jobs]
        for job in (job for task in unfinished for job in task.jobs if job.resumed_frames):
            say(f"{job.label}: resuming after the {job.resumed_frames} frames that were already tracked")
        try:
            if unfinished and hardware.cluster:
                from otbrun.running.slurm import track_on_slurm

                failures = track_on_slurm(unfinished, hardware, backup)
            else:
                failures = track_here(unfinished, hardware, backup)
        finally:
            _tell_of_drafts(unfinished)
    done = []
    for task, left in zip(tasks, missing, strict=True):
        failed = failures.get(task.folder, [])
        task = admission.commit_replacement(task._replace(failures=[*task.failures, *failed]), is_last_stage, backup)
        task = admission.succeed(task, backup)
        done.append(task)
        counts = {
            "tracked": len(left.jobs) - len(failed),
            "already done": len(task.jobs) - len(left.jobs),
            "failed": len(task.failures),
        }
        shown = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "nothing to do"
        say(f"{task.folder.with_name(admission.run_name_of(task))}: {shown}")
    return done


def _tell_of_drafts(tasks: Sequence[Task]) -> None:
    for job in (job for task in tasks for job in task.jobs):
        if (draft := Draft(job.output_track)).path().exists() and (saved := draft.read(job.identity)):
            then = "resumes from there" if saved.state else "starts it again, as the tracker cannot save its state"
            kept = f"the boxes of {saved.frames_in_all} frames are in {draft.path()}"
            say(f"{job.label}: {kept}. The same command {then}.")


def _print_pending_status(run: Run) -> None:
    for each in (each for each in (run, run.successor) if each.pending_directory.exists()):
        with locks.locked(run.folder.parent):
            missing = [str(track.relative_to(each.folder)) for track in PendingTracks(each).list_missing()]
        if missing:
            say(
                f"{run.folder}: keeps its old tracks until --force has also replaced {some_of(missing, 5)}; "
                "to go on, repeat that command without --force"
            )
        else:
            say(f"{run.folder}: keeps its old tracks until the other commands that are writing it have finished")
