"""Tracking as a Slurm job array, with one array task for each shard."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError
from submitit.helpers import DelayedSubmission, clean_env

from otbrun.core.errors import OtbrunError, first_line, say
from otbrun.core.files import writing_in
from otbrun.running.devices import Cluster, Hardware, parse_devices
from otbrun.running.jobs import Job, shard_of
from otbrun.running.pool import track_here
from otbrun.running.progress import Progress
from otbrun.running.tasks import Task
from otbrun.store import locks

_POLL_SECONDS = 2
_SILENT_POLLS = 30
# Variables that the user or the site sets, to locate the cluster or as defaults for sbatch. No allocation sets them.
_USER_VARIABLE_PREFIXES = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")


class _Shard:
    def checkpoint(self, *arguments: Any) -> DelayedSubmission:
        """submitit calls this to requeue a shard that is pre-empted or out of time. The shard then resumes its jobs."""
        return DelayedSubmission(self, *arguments)

    def __call__(self, tasks: Sequence[Task], hardware: Hardware, backup: Path) -> list[str]:
        try:
            with ExitStack() as stack:
                # Mark the runs here too, as the submitting command may have ended.
                with locks.locked(tasks[0].folder.parent):
                    for task in tasks:
                        stack.enter_context(locks.writing(task.run))
                mine = [task._replace(jobs=shard_of(task.jobs, *hardware.shard)).missing() for task in tasks]
                failures = track_here([task for task in mine if task.jobs], hardware, backup)
            return [failure for lines in failures.values() for failure in lines]
        except OtbrunError as error:
            return [str(error)]


def track_on_slurm(tasks: Sequence[Task], hardware: Hardware, backup: Path) -> dict[Path, list[str]]:
    """Run all of the tasks' jobs on Slurm. Returns the labels of each task's unfinished jobs, by its run's folder."""
    assert hardware.cluster
    if not shutil.which("sbatch"):
        raise OtbrunError("--slurm: sbatch is not on the PATH; run this on a login node, or use --shard I/N")
    cluster = hardware.cluster._replace(shards=min(hardware.cluster.shards, max(len(task.jobs) for task in tasks)))
    array, jobs = _submit(tasks, hardware, cluster, backup), [job for task in tasks for job in task.jobs]
    _wait(array, jobs)
    unfinished = {job for job in jobs if not job.is_done()}
    for index, shard in enumerate(array):
        _report_shard(shard, [job for task in tasks for job in shard_of(task.jobs, index, len(array))], unfinished)
    return {task.folder: [job.label for job in task.jobs if job in unfinished] for task in tasks}


def _submit(tasks: Sequence[Task], hardware: Hardware, cluster: Cluster, backup: Path) -> list[Any]:
    gpus, results = cluster.gpus, tasks[0].folder.parent
    if gpus is None:
        gpus = int(parse_devices(hardware.device) != ["cpu"] and any(task.config.can_use_gpu() for task in tasks))
    logs = (results / "slurm").absolute()
    if "%" in str(logs):
        raise OtbrunError(f"{results}: Slurm reads '%' in a log's path as a pattern; use a --results path without it")
    logs.mkdir(parents=True, exist_ok=True)
    executor = submitit.SlurmExecutor(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=logs))
    options = [option.partition("=") for option in cluster.options]
    parameters = {
        "job_name": "otbrun",
        "time": cluster.minutes,
        "signal_delay_s": min(60, 10 * cluster.minutes),
        "partition": cluster.partition,
        "gres": f"gpu:{gpus}" if gpus else None,
        "cpus_per_task": cluster.cpus or (8 * gpus or 1),
        "mem": cluster.memory_gb and f"{cluster.memory_gb}G",
        "array_parallelism": cluster.shards,
        "stderr_to_stdout": True,
        # From Slurm 22.05 to 23.02, srun does not inherit --cpus-per-task, and would bind the shard to one core.
        "setup": ['export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"'],
        "additional_parameters": {"requeue": True} | {key.lstrip("-"): value or True for key, _, value in options},
    }
    executor.update_parameters(**{key: value for key, value in parameters.items() if value is not None})
    shards = [hardware._replace(shard=(index, cluster.shards)) for index in range(cluster.shards)]
    try:
        with writing_in(logs), _hide_allocation_variables():
            array = executor.map_array(_Shard(), [tasks] * len(shards), shards, [backup] * len(shards))
    except FailedJobError as error:
        raise OtbrunError(f"{first_line(error)}; check the --slurm options (--gpus 0 asks for no GPU)") from None
    say(f"Submitted Slurm job {_array_id(array)} with {len(array)} shards; logs are in {executor.folder}")
    return array


@contextmanager
def _hide_allocation_variables() -> Iterator[None]:
    """Hide the variables of an enclosing Slurm job, whose resources the shards' srun would otherwise request."""
    user_variables = {name: value for name, value in os.environ.items() if name.startswith(_USER_VARIABLE_PREFIXES)}
    with clean_env():
        os.environ.update(user_variables)
        yield


def _array_id(array: Sequence[Any]) -> str:
    return str(array[0].job_id).partition("_")[0]


def _wait(array: Sequence[Any], jobs: Sequence[Job]) -> None:
    """Wait until the array has left the queue. This uses squeue, because sacct needs accounting, which may be off."""
    progress = Progress("slurm", sum(job.length for job in jobs), len(jobs))
    waiting, silent, began = list(jobs), 0, time.monotonic()
    try:
        while True:
            queue = subprocess.run(["squeue", "-h", "-o", "%i", "-j", _array_id(array)], capture_output=True, text=True)
            for job in [job for job in waiting if job.has_new_track()]:
                waiting.remove(job)
                progress.finish(0)
                progress.advance(job.length)
            if not queue.stdout.strip() and (queue.returncode == 0 or "Invalid job id" in queue.stderr):
                return
            silent = silent + 1 if queue.returncode else 0
            if silent == _SILENT_POLLS:
                raise OtbrunError(
                    f"squeue keeps failing ({queue.stderr.strip():.80}); job {_array_id(array)} may still run"
                )
            time.sleep(min(_POLL_SECONDS + (time.monotonic() - began) / 60, 30))
    except KeyboardInterrupt:
        subprocess.run(["scancel", _array_id(array)], check=False)
        # submitit makes its jobs ignore SIGTERM, so that they survive a pre-emption warning. So also send SIGKILL.
        subprocess.run(["scancel", "--signal=KILL", _array_id(array)], check=False, stderr=subprocess.DEVNULL)
        raise
    finally:
        progress.close()


def _report_shard(shard: Any, jobs: Sequence[Job], all_unfinished: set[Job]) -> None:
    unfinished = [job.label for job in jobs if job in all_unfinished]
    line = f"Shard {shard.job_id}: finished {len(jobs) - len(unfinished)} of {len(jobs)}"
    if unfinished:
        causes = ["it was killed or crashed"]
        if shard.paths.result_pickle.exists():
            status, value = submitit.core.utils.pickle_load(shard.paths.result_pickle)
            causes = value if status == "success" else [str(value).strip().splitlines()[-1]]
        line += f"; did not finish {', '.join(unfinished)}: {' | '.join(causes)} (log: {os.fspath(shard.paths.stdout)})"
    say(line)
