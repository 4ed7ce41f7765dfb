from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Estimate, swap_remove
from otbrun.running import devices, loop
from otbrun.running.loop import Loop
from otbrun.running.tasks import Task
from otbrun.store.tracks import Track
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config


class Cramped:
    """A batch that runs out of memory when it steps more than `room` targets."""

    setup_seconds = 0

    def __init__(self, room, sizes):
        self.room, self.sizes, self.boxes = room, sizes, []

    def get_ready(self):
        pass

    def add(self, frame, box):
        self.boxes.append(box)

    def remove(self, index):
        swap_remove(self.boxes, index)

    def step(self, frames):
        if len(frames) > self.room:
            raise MemoryError
        self.sizes.append(len(frames))
        return list(map(Estimate, self.boxes))


class Desk:
    """In place of the pool: it hands out jobs, last first, and notes the progress."""

    def __init__(self, jobs):
        self.jobs, self.frames, self.finished = list(jobs), 0, {}

    def take(self):
        return self.jobs.pop() if self.jobs else None

    def advance(self, frames):
        self.frames += frames

    def finish(self, label, frames, error):
        self.finished[label] = frames

    def storing(self, track):
        track.parent.mkdir(parents=True, exist_ok=True)
        return nullcontext(track)


@pytest.fixture
def jobs(clips, tmp_path):
    task = Task(tmp_path, None, 0).on_benchmark(open_dataset(clips), ["east", "west"], "sre")
    return [job.placed(tmp_path, force=False) for job in task.jobs]


def test_out_of_memory_halves_the_batch_and_slots_are_refilled(jobs):
    # Long and short jobs alternate, so that some end while others are under way.
    desk, sizes = Desk(job for pair in zip(jobs[:12], jobs[12:], strict=True) for job in pair), []
    Loop(lambda runtime: Cramped(5, sizes), Runtime(capacity=16), desk).run()
    assert max(sizes) == 4  # 16 and 8 do not fit in room for 5
    # Two short jobs end, the two long ones take one step alone, and then the batch is full again.
    assert (4, 2, 4) in zip(sizes, sizes[1:], sizes[2:], strict=False)
    assert desk.frames == 12 * (24 + 12)  # SRE's 12 trials of each clip; frames that were tracked again count once
    for job in jobs:
        assert job.is_done()
        assert read_boxes(job.track).tolist() == [list(job.box)] * job.length  # no row came from a neighbour


def test_setup_time_is_excluded_from_stored_time(jobs, monkeypatch):
    clock = SimpleNamespace(seconds=0)

    class SlowSetupBatch(Cramped):
        def step(self, frames):
            self.setup_seconds += 60
            clock.seconds += 60 + 1
            return super().step(frames)

    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: clock.seconds, monotonic=lambda: 0))
    Loop(lambda runtime: SlowSetupBatch(1, []), Runtime(), Desk(jobs[:1])).run()
    assert Track.read(jobs[0].track).frame_seconds().tolist() == [0] + [1] * (jobs[0].length - 1)


def test_no_memory_for_even_one_is_an_error(jobs):
    with pytest.raises(OtbrunError, match="out of memory even for one"):
        Loop(lambda runtime: Cramped(0, []), Runtime(capacity=2), Desk(jobs)).run()


def test_workers_share_the_machine_without_oversubscribing_it(monkeypatch):
    monkeypatch.setattr(devices, "allowed_cpus", lambda: 4)
    config = load_config("block-hcf")

    def shares(names, jobs):
        workers = devices.share_out(names, jobs, None)
        threads = devices.threads_for_each(len(workers))
        return [(worker, threads, devices.batch_size(config, None, jobs, workers, False)) for worker in workers]

    # Each worker's device, threads and batch size. The threads always add up to the four cores.
    assert shares(["cpu"], 100) == [("cpu", 1, 1)] * 4
    assert shares(["cpu"], 1) == [("cpu", 4, 1)]
    assert shares(["cuda:0", "cuda:1"], 100) == [("cuda:0", 2, 50), ("cuda:1", 2, 50)]
