"""Running the jobs of any number of runs in worker processes, which are reused from one run to the next.

The standard library's pools are not suitable: one crashed worker breaks the whole pool, and a worker cannot ask for
more jobs to refill its batch.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import closing
from itertools import chain, islice
from multiprocessing.connection import wait
from pathlib import Path

from otbrun.core.errors import OtbrunError
from otbrun.running import admission
from otbrun.running.devices import Hardware, batch_size, resolve_devices, share_out, threads_for_each
from otbrun.running.fingerprints import FingerprintPrefetcher
from otbrun.running.jobs import Job
from otbrun.running.progress import Progress
from otbrun.running.tasks import Task
from otbrun.running.worker_handle import Worker
from otbrun.trackers.base import Runtime

_MOST_VIDEOS_BACKWARDS = 4  # per batch, since each video that is read backwards holds up to 400 MB of frames


def track_here(tasks: Sequence[Task], hardware: Hardware, backup: Path) -> dict[Path, list[str]]:
    """Run all of the tasks' jobs on this machine. Returns each task's error messages, by its run's folder."""
    if not tasks:
        return {}
    # Start one worker now, so that it imports the tracker's libraries while this process imports them to find the GPUs.
    with closing(Pool(Worker(tasks[0].config), backup)) as pool:
        by_devices = defaultdict(list)
        for task in tasks:
            by_devices[tuple(resolve_devices(hardware.device, task.config))].append(task)
        for devices, group in by_devices.items():
            pool.run(group, share_out(devices, sum(len(task.jobs) for task in group), hardware.workers), hardware.batch)
    return pool.failures


class Pool:
    def __init__(self, first: Worker, backup: Path) -> None:
        self._unused, self._backup = [first], backup
        self._workers: list[Worker] = []
        self.failures: dict[Path, list[str]] = defaultdict(list)

    def run(self, tasks: Sequence[Task], devices: Sequence[str], batch: int | None) -> None:
        """`devices` has an entry for each worker."""
        self._tasks, self._worker_count = tasks, len(devices)
        self._runtimes = {task.folder: _runtime(task, devices, batch) for task in tasks}
        self._waiting = {task.folder: deque(sorted(task.jobs, key=lambda job: -job.frames_left)) for task in tasks}
        self._fingerprints = FingerprintPrefetcher()
        jobs = [job for task in tasks for job in task.jobs]
        title = admission.run_name_of(tasks[0]) if len(tasks) == 1 else f"{len(tasks)} runs"
        self._progress = Progress(title, sum(job.frames_left for job in jobs), len(jobs))
        with closing(self._progress), closing(self._fingerprints):
            self._prefetch_fingerprints()
            for device in devices:
                self._start_worker(device)
            while self._next_task() or any(worker.held or worker.reserved for worker in self._workers):
                self._listen()
        self.close()

    def close(self) -> None:
        for worker in (*self._unused, *self._workers):
            worker.stop()
        self._unused, self._workers = [], []

    def _next_task(self) -> Task | None:
        return next((task for task in self._tasks if self._waiting[task.folder]), None)

    def _prefetch_fingerprints(self) -> None:
        """Look ahead by only two batches for each worker, so that the frames are still in the page cache when read."""
        job_count = 2 * self._worker_count * max(runtime.capacity for runtime in self._runtimes.values())
        self._fingerprints.prefetch(islice(chain.from_iterable(self._waiting.values()), job_count))

    def _start_worker(self, device: str) -> None:
        if task := self._next_task():
            self._workers.append(worker := self._unused.pop() if self._unused else Worker(task.config))
            worker.device = device
            worker.send(device)
            self._assign(worker, task)

    def _assign(self, worker: Worker, task: Task) -> None:
        worker.task, worker.reserved = task, self._waiting[task.folder].popleft()
        worker.send((task._replace(jobs=()), self._runtimes[task.folder], self._backup))

    def _listen(self) -> None:
        ready = wait([worker.pipe for worker in self._workers], timeout=1)
        for worker in list(self._workers):
            try:
                if worker.pipe in ready:
                    self._answer(worker, worker.pipe.recv())
                elif worker.has_died():
                    raise EOFError
            except EOFError, ConnectionError:
                self._replace_dead(worker)

    def _answer(self, worker: Worker, message: object) -> None:
        match message:
            case "take":
                if job := self._job_for(worker):
                    worker.held[job.label] = job
                    self._fingerprints.wait_for(job)
                    self._prefetch_fingerprints()
                worker.send(job)
            case "advance", int(frames):
                worker.frames += frames
                self._progress.advance(frames)
            case "finish", str(label), int(frames), str() | None as error:
                self._finish(worker, label, frames, error)
            case "idle":
                self._move_on(worker)
            case OtbrunError():
                raise message

    def _job_for(self, worker: Worker) -> Job | None:
        """The worker's next job, if any. A busy worker gets only its share of the frames, so all finish together."""
        if job := worker.reserved:
            worker.reserved = None
            return job
        if not (waiting := self._waiting[worker.task.folder]):
            return None
        fair_share = self._progress.frames_left / self._worker_count
        if worker.held and worker.frames_left + waiting[0].frames_left / 2 > fair_share:
            return None
        return waiting.popleft()

    def _move_on(self, worker: Worker) -> None:
        task = self._next_task()
        if task and task.config.shares_workers and worker.task.config.shares_workers:
            self._assign(worker, task)
        else:
            self._workers.remove(worker)
            worker.stop()
            self._start_worker(worker.device)

    def _finish(self, worker: Worker, label: str, frames: int, error: str | None) -> None:
        worker.frames -= frames
        self._progress.finish(worker.held.pop(label).frames_left - frames)
        if error:
            self.failures[worker.task.folder].append(error)
            run = f"{admission.run_name_of(worker.task)}: " if len(self._tasks) > 1 else ""
            self._progress.tell(f"Failed: {run}{error}")

    def _replace_dead(self, worker: Worker) -> None:
        cause = worker.cause_of_death()
        self._workers.remove(worker)
        if worker.reserved:
            raise OtbrunError(f"{worker.device}: {cause} while starting; if memory ran out, use fewer --jobs")
        for label in list(worker.held):
            self._finish(worker, label, worker.frames, f"{label}: {cause}; run the command again to retry it")
        self._start_worker(worker.device)


def _runtime(task: Task, devices: Sequence[str], batch: int | None) -> Runtime:
    job, is_one_video = task.jobs[0], len({each.footage.path for each in task.jobs}) == 1
    if not (batch or is_one_video) and any(each.both_ways for each in task.jobs):
        batch = _MOST_VIDEOS_BACKWARDS
    return Runtime(
        seed=task.seed,
        precision=admission.precision_on(task, devices[0]),
        threads=threads_for_each(len(devices)),
        capacity=batch_size(
            task.config, batch, len(task.jobs), devices, share_one_video=job.own_footage and is_one_video
        ),
        origin=job.origin,
        masks=any(each.with_masks for each in task.jobs),
    )
