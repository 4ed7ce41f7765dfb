"""Failing a chosen file operation, and tracking in this process so that the tracker's writes fail too."""

import errno
import os
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from otbrun.running import admission, tracking
from otbrun.running.loop import Loop
from otbrun.trackers.base import Runtime

_MODIFYING_EVENTS = {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.link", "os.truncate"}
_active_faults = []


class FileFault:
    """Fails the operation at `index` among those that modify the working directory.

    If `is_persistent`, all later ones fail too, so that nothing is cleaned up, as after a kill.
    """

    def __init__(self, index, is_persistent):
        self.index = index
        self.is_persistent = is_persistent
        self.operation_count = 0

    @property
    def has_occurred(self):
        return self.operation_count > self.index

    def __enter__(self):
        _active_faults.append(self)
        return self

    def __exit__(self, *_):
        _active_faults.remove(self)


def _audit_file_operation(event, arguments):
    if not _active_faults or not (event in _MODIFYING_EVENTS or event == "open") or isinstance(arguments[0], int):
        return
    path = Path(os.fsdecode(arguments[0])).absolute()
    if not path.is_relative_to(Path.cwd()) or path.name == ".lock" or "__pycache__" in path.parts:
        return
    if (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)) or (event == "os.mkdir" and path.exists()):
        return
    (fault,) = _active_faults
    fault.operation_count += 1
    if fault.operation_count == fault.index + 1 or (fault.is_persistent and fault.has_occurred):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


sys.addaudithook(_audit_file_operation)


class _InProcessDispatcher:
    def __init__(self, task, backup, failures):
        self._task = task
        self._backup = backup
        self._failures = failures
        self._jobs = list(task.jobs)
        self.precision = admission.precision_on(task, "cpu")

    def take(self):
        return self._jobs.pop() if self._jobs else None

    def advance(self, frames):
        pass

    def finish(self, label, frames, error):
        if error:
            self._failures[self._task.folder].append(error)

    def storing(self, track):
        return admission.storing(self._task, self._task.config.method(), self.precision, track, self._backup)


@contextmanager
def track_in_process():
    def run_tasks(tasks, hardware, backup):
        failures = defaultdict(list)
        for task in tasks:
            dispatcher = _InProcessDispatcher(task, backup, failures)
            runtime = Runtime(task.seed, precision=dispatcher.precision, masks=True)
            Loop(task.config.create_batch, runtime, dispatcher).run()
        return failures

    with patch.object(tracking, "track_here", run_tasks):
        yield
