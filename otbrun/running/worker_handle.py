"""The pool's handle on one worker process."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

from otbrun.running.jobs import Job
from otbrun.running.tasks import Task
from otbrun.running.worker import work
from otbrun.trackers.base import TrackerConfig


class Worker:
    device: str
    task: Task
    """The worker's current or most recent task."""

    def __init__(self, first_config: TrackerConfig) -> None:
        """The process starts at once, and imports that tracker's libraries while it waits for work."""
        context = multiprocessing.get_context("spawn")  # neither CUDA nor OpenMP survives a fork
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=work, args=(first_config, far_end))
        with _interrupts_held_back():
            self._process.start()
        far_end.close()
        self.reserved: Job | None = None
        """A job set aside for this worker while it loads the tracker, so that other workers cannot take them all."""
        self.held: dict[str, Job] = {}
        """The jobs that it is tracking, by label."""
        self.frames = 0
        """The number of frames that the worker has tracked so far in its `held` jobs."""

    @property
    def frames_left(self) -> int:
        return sum(job.frames_left for job in self.held.values()) - self.frames

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # a dead worker is handled when its pipe is next read
            self.pipe.send(message)

    def has_died(self) -> bool:
        """The pipe alone cannot tell, since a dead worker's own children may hold it open."""
        return not self._process.is_alive() and not self.pipe.poll()

    def cause_of_death(self) -> str:
        self._process.join(1)
        self.stop()
        code = self._process.exitcode or 0
        return f"its worker died ({signal.strsignal(-code) if code < 0 else f'exit status {code}'})"

    def stop(self) -> None:
        self._process.kill()  # tracks are stored atomically, so no clean shutdown is needed
        self._process.join()
        self.pipe.close()


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Block SIGINT in this block. A process started here inherits the signal mask, so Ctrl-C does not reach it."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would clear the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
