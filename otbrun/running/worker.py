"""What runs inside a worker process."""

import multiprocessing
import os
import signal
import time
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

from otbrun.core.errors import OtbrunError, describe
from otbrun.running import admission
from otbrun.running.devices import limit_threads, show_only
from otbrun.running.jobs import Job
from otbrun.running.loop import Loop
from otbrun.running.tasks import Task
from otbrun.trackers.base import Runtime, TrackerConfig

_REPORT_EVERY_SECONDS = 0.1


def work(first_config: TrackerConfig, pipe: Connection) -> None:
    """A worker's main function. It receives its device, then one task after another, and requests their jobs."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C
    if "SUBMITIT_EXECUTOR" in os.environ:  # the parent also handles Slurm's pre-emption warning
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        first_config.preload()
        show_only(device := pipe.recv())
        while True:
            task, runtime, backup = pipe.recv()
            runtime = runtime._replace(device="cpu" if device == "cpu" else "cuda:0")
            task.config.preload()
            limit_threads(runtime)
            task.config.watch_sources()
            Loop(task.config.create_batch, runtime, _PoolLink(pipe, task, runtime, backup)).run()
            pipe.send("idle")
    except EOFError:
        pass  # the parent has stopped
    except Exception as error:
        with suppress(ConnectionError):
            pipe.send(OtbrunError(describe(error)))


class _PoolLink:
    """The loop's `Dispatcher`."""

    def __init__(self, pipe: Connection, task: Task, runtime: Runtime, backup: Path) -> None:
        self._pipe, self._task, self._precision, self._backup = pipe, task, runtime.precision, backup
        self._frames, self._reported = 0, 0.0
        # Compute the method again, since the code or the weights may have changed after the parent checked them.
        self._method = task.config.method()

    def take(self) -> Job | None:
        self._pipe.send("take")
        return self._pipe.recv()

    def advance(self, frames: int) -> None:
        self._frames += frames
        if time.monotonic() - self._reported > _REPORT_EVERY_SECONDS:
            self._report()

    def finish(self, label: str, frames: int, error: str | None) -> None:
        self._report()
        self._pipe.send(("finish", label, frames, error))

    def storing(self, track: Path) -> AbstractContextManager[Path]:
        return admission.storing(self._task, self._method, self._precision, track, self._backup)

    def _report(self) -> None:
        self._pipe.send(("advance", self._frames))
        self._frames, self._reported = 0, time.monotonic()


def _end_with_parent() -> None:
    """Exit when the parent does, even if it is killed, so that no worker is left holding a GPU."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
