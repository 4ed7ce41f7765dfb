"""Computing the fingerprints of queued jobs in background threads, so that no worker hashes frames while tracking."""

from collections.abc import Iterable
from multiprocessing.pool import AsyncResult, ThreadPool
from operator import attrgetter

from otbrun.data.footage import Footage
from otbrun.running.jobs import Job

_THREAD_COUNT = 4  # enough to hide the latency of a network file system


class FingerprintPrefetcher:
    """`Footage` caches its fingerprint, which is then sent to the worker with the job."""

    def __init__(self) -> None:
        self._pool = ThreadPool(_THREAD_COUNT)  # unlike an executor's, these threads do not delay the exit on Ctrl-C
        self._results: dict[Footage, AsyncResult[str]] = {}

    def prefetch(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            if job.footage not in self._results:
                self._results[job.footage] = self._pool.apply_async(attrgetter("fingerprint"), [job.footage])

    def wait_for(self, job: Job) -> None:
        """This raises no error. If a file is unreadable, the worker reads it again and reports the job's failure."""
        self.prefetch([job])
        self._results[job.footage].wait()

    def close(self) -> None:
        self._pool.terminate()
