"""The frame loop: fills a batch with jobs, steps the tracker frame by frame, and stores each finished track."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from otbrun.benchmarks.protocols import cut_to_frame
from otbrun.core.box import first_box, from_file
from otbrun.core.errors import OtbrunError, describe
from otbrun.core.tracker import Batch, Estimate, Resumable, swap_remove
from otbrun.running.jobs import Job
from otbrun.running.reader import Reader
from otbrun.running.target import Target
from otbrun.store.records import Timing
from otbrun.trackers.base import Runtime
from otbrun.version import __version__

_SAVE_EVERY_SECONDS = 2
_MOST_TIME_SAVING = 0.025  # the largest share of the time to spend saving drafts; a slow disk gets fewer saves


class Dispatcher(Protocol):
    """The loop's interface to the pool, which hands out jobs and receives progress."""

    def take(self) -> Job | None:
        """The next job, or None if there is none for now. There may be one after another job has finished."""

    def advance(self, frames: int) -> None: ...

    def finish(self, label: str, frames: int, error: str | None) -> None: ...

    def storing(self, track: Path) -> AbstractContextManager[Path]:
        """Yield the path at which to write `track`. Raises an error if the run or its method has changed."""


class Loop:
    def __init__(self, create: Callable[[Runtime], Batch], runtime: Runtime, dispatcher: Dispatcher) -> None:
        self._create, self._runtime, self._dispatcher = create, runtime, dispatcher
        self._active: list[Target] = []
        """The targets that are being tracked, in the batch's order."""
        self._between_legs: deque[Target] = deque()
        self._restarts: deque[Job] = deque()
        self._new_readers: dict[tuple[str, int, int], Reader] = {}
        """Readers that are still at their first frame, and so can be shared. By fingerprint, frame number and step."""
        self._next_save = 0.0

    def run(self) -> None:
        while True:
            try:
                return self._run(self._create(self._runtime))
            except MemoryError:
                if self._runtime.capacity == 1:
                    raise OtbrunError(
                        f"{self._runtime.device} is out of memory even for one target; free some memory on it"
                    ) from None
                self._runtime = self._runtime._replace(capacity=self._runtime.capacity // 2)
                unfinished = [*self._active, *self._between_legs]
                self._restarts.extend(target.job for target in unfinished)
                self._dispatcher.advance(-sum(target.new_frames for target in unfinished))
            finally:
                while self._active or self._between_legs:
                    self._release_reader(target := (self._active or self._between_legs).pop())
                    target.close()

    def _run(self, batch: Batch) -> None:
        self._fill(batch)
        self._next_save = time.monotonic() + _SAVE_EVERY_SECONDS
        while count := len(self._active):
            self._step(batch)
            if time.monotonic() > self._next_save:
                self._save(batch)
            if len(self._active) < count:
                self._fill(batch)

    def _fill(self, batch: Batch) -> None:
        self._new_readers.clear()
        while len(self._active) < self._runtime.capacity:
            if self._between_legs:
                self._start_leg(batch, self._between_legs.popleft())
                continue
            job = self._restarts.popleft() if self._restarts else self._dispatcher.take()
            if job is None:
                break
            try:
                target = Target(job)
            except (OSError, OtbrunError) as error:
                self._dispatcher.finish(job.label, 0, f"{job.label}: {describe(error)}")
            else:
                self._start_leg(batch, target)

    def _start_leg(self, batch: Batch, target: Target) -> None:
        job, leg = target.job, target.leg
        assert target.record.input
        key = target.record.input.footage, target.first_number, leg.step
        target.reader = self._new_readers[key] = self._new_readers.get(key) or Reader(target.frames())
        self._active.append(target)
        try:
            frame = target.reader.first
            if frame is None or isinstance(frame, Exception):
                raise frame or OtbrunError(f"{job.footage.path}: has no such frame; check the footage")
            row = cut_to_frame(leg.box, frame.shape) if job.cut_box else leg.box
            box = first_box(from_file(row, job.origin), frame.shape)
            batch.get_ready()
            began = time.perf_counter()
            mask = batch.add(frame, box)
        except MemoryError:
            raise
        except Exception as error:
            self._end(self._active.pop(), error)
            return
        if target.saved_state and isinstance(batch, Resumable):
            batch.restore(len(self._active) - 1, target.saved_state)
            target.saved_state = None
        else:
            target.add(Estimate(box, mask=mask), time.perf_counter() - began)
            self._dispatcher.advance(1)

    def _step(self, batch: Batch) -> None:
        began = time.perf_counter()
        decoded = {reader: reader.next() for reader in {target.reader for target in self._active} if reader}
        frames: list[Any] = [
            decoded[target.reader] if target.reader and target.next_number != target.leg.stop else None
            for target in self._active
        ]
        waited = time.perf_counter() - began
        for index, frame in reversed(list(enumerate(frames))):
            if frame is None or isinstance(frame, Exception):
                swap_remove(frames, index)
                self._end_leg(self._remove(batch, index), frame)
        if not frames:
            return
        began = time.perf_counter() - batch.setup_seconds
        answers = batch.step(frames)
        share = (time.perf_counter() - batch.setup_seconds - began + waited) / len(frames)
        for index, answer in reversed(list(enumerate(answers))):
            if isinstance(answer, Exception):
                self._end(self._remove(batch, index), answer)
            else:
                self._active[index].add(answer, share)
                self._dispatcher.advance(1)

    def _save(self, batch: Batch) -> None:
        began = time.monotonic()
        for index, target in enumerate(self._active):
            target.save(batch.save(index) if isinstance(batch, Resumable) else None)
        ended = time.monotonic()
        self._next_save = ended + max(_SAVE_EVERY_SECONDS, (ended - began) / _MOST_TIME_SAVING)

    def _remove(self, batch: Batch, index: int) -> Target:
        target = self._active[index]
        swap_remove(self._active, index)
        batch.remove(index)
        return target

    def _end_leg(self, target: Target, damage: Exception | None) -> None:
        if damage is None and target.go_to_next_leg():
            self._release_reader(target)
            self._between_legs.append(target)
        else:
            is_last_leg = target.leg.step > 0 and target.leg.stop is None
            self._end(target, damage, keep=damage is None or (target.job.own_footage and is_last_leg))

    def _end(self, target: Target, error: Exception | None, keep: bool = False) -> None:
        job, runtime, count = target.job, self._runtime, target.next_number - target.record.first_number
        if keep and job.rows not in (None, count):
            frames, rows = job.start + count, job.start + (job.rows or 0)
            cause = f"has {frames} frames for {rows} rows of ground truth; it needs one row for each frame"
            keep, error = False, OtbrunError(f"{job.footage.path}: {cause}")
        message = f"{job.label}, frame {target.next_number}: {describe(error)}" if error else None
        try:
            if keep:
                record = target.record._replace(otbrun=__version__, device=runtime.device, timing=_timing(runtime))
                with self._dispatcher.storing(job.output_track) as staged:
                    job.require_stored_unchanged()
                    target.recorder.write(staged, record._replace(stopped=message))
                target.draft.discard()
        finally:
            self._release_reader(target)
            target.close()
        if message and keep:
            message += f" (the {count} boxes before it are in {job.output_track})"
        self._dispatcher.finish(job.label, target.new_frames, message)

    def _release_reader(self, ended: Target) -> None:
        reader, ended.reader = ended.reader, None
        if reader and all(target.reader is not reader for target in self._active):
            reader.close()
            self._new_readers = {key: each for key, each in self._new_readers.items() if each is not reader}


def _timing(runtime: Runtime) -> Timing:
    on_cpu = "cpu, 1 thread" if runtime.threads == 1 else f"cpu, {runtime.threads} threads"
    return Timing("batched" if runtime.capacity > 1 else "single", on_cpu if runtime.device == "cpu" else "cuda")
