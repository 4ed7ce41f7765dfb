"""A parallel map for a few hundred milliseconds of work, where starting a process pool would take too long."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import BinaryIO


def forked_map[Item, Answer](
    function: Callable[[Item], Answer], items: Sequence[Item], most_processes: int
) -> list[Answer]:
    """Compute `[function(item) for item in items]` in forked processes.

    `function` must have no side effects, and its result must be picklable. If a child process fails, this process
    repeats the child's items, so that the exception is raised here.
    """
    can_fork = sys.platform == "linux" and threading.active_count() == 1  # another thread may hold a lock
    count = max(1, min(most_processes, len(items), os.process_cpu_count() or 1)) if can_fork else 1
    shares = [items[index::count] for index in range(count)]
    with ExitStack() as stack:
        pipes = [_start(function, share, stack) for share in shares[1:]]
        answers = [list(map(function, shares[0]))]
        for share, pipe in zip(shares[1:], pipes, strict=True):
            try:
                answers.append(pickle.load(pipe))
            except EOFError, pickle.UnpicklingError:
                answers.append(list(map(function, share)))
    return [answers[index % count][index // count] for index in range(len(items))]


def _start[Item, Answer](function: Callable[[Item], Answer], share: Sequence[Item], stack: ExitStack) -> BinaryIO:
    """Fork a child for `share`, and return the pipe that carries its results. Closing `stack` kills the child."""
    reading_end, writing_end = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(reading_end)
            with os.fdopen(writing_end, "wb") as pipe:
                pipe.write(pickle.dumps(list(map(function, share)), pickle.HIGHEST_PROTOCOL))
        finally:
            os._exit(0)  # even after an exception, the child must not return into its parent's code
    os.close(writing_end)
    stack.callback(os.waitpid, child, 0)
    stack.callback(os.kill, child, signal.SIGKILL)
    return stack.enter_context(os.fdopen(reading_end, "rb"))
