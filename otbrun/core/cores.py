"""Counting the cores that other processes leave free, so that a tracker's threads do not compete with them."""

import os
import time
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.25
_BUSY_ABOVE = 0.3  # a core that others use for more than this share of the time counts as taken


class _Sample(NamedTuple):
    """The wall clock, the CPU time of all processes, and the CPU time of this process, in seconds."""

    clock: float
    busy: float
    """Summed over the cores that this process may use."""
    own: float


class FreeCores:
    """Estimates how many threads can each have a core to themselves.

    A network's threads wait for one another after every operation, so one thread on a shared core slows them all.
    """

    def __init__(self, most: int) -> None:
        self._most, self._count = most, 1
        self._cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
        self._last = self._sample()

    def count(self) -> int:
        """The number of free cores, from 1 to `most`. It starts at 1, and is measured at most four times a second."""
        if self._most > 1 and time.monotonic() - self._last.clock > _SAMPLE_SECONDS:
            before, self._last = self._last, self._sample()
            elapsed, busy, own = (now - then for now, then in zip(self._last, before, strict=True))
            free = len(self._cores) - (busy - own) / elapsed
            self._count = max(1, min(self._most, int(free + _BUSY_ABOVE)))
        return self._count

    def _sample(self) -> _Sample:
        times = (each for core, each in enumerate(psutil.cpu_times(percpu=True)) if core in self._cores)
        busy = sum(each.user + each.system + getattr(each, "nice", 0) for each in times)
        return _Sample(time.monotonic(), busy, time.process_time())
