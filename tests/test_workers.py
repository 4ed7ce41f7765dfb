"""Work that is not done twice: starting workers, building trackers, decoding a video."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from otbrun.core.cores import FreeCores
from otbrun.data.footage import open_footage
from otbrun.data.images import Images
from otbrun.running import pool
from otbrun.running.jobs import Job
from otbrun.running.loop import Loop
from otbrun.store.records import Record
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config
from tests.support import boxes_of, tracker_cases, wait_for
from tests.test_loop import Desk

COUNTED = """
import os, random, time
from got10k.trackers import Tracker

class Fresh:
    def __init__(self, pause=0, fails=False):
        time.sleep(pause)
        self.fails, self.offset = fails, random.random()
        with open("built.log", "a") as log:
            print(os.getpid(), file=log)

    def init(self, frame, box):
        self.box, self.count = box, 1

    def update(self, frame):
        self.count += 1
        assert not (self.fails and self.count == 20)
        return [self.box[0] + self.offset + random.random(), *self.box[1:]]

class Reusable(Fresh):
    reusable = True

class Theirs(Fresh, Tracker):
    pass

class TheirsFresh(Theirs):
    reusable = False
"""


@pytest.fixture
def started(monkeypatch):
    """A list that grows with each worker that is started."""
    workers, start = [], pool.Worker
    monkeypatch.setattr(pool, "Worker", lambda config: workers.append(config) or start(config))
    return workers


@pytest.fixture
def builds(otbrun):
    """Tracks with a class of COUNTED, and returns the process in which each instance was built."""
    Path("counted.py").write_text(COUNTED)

    def track(name, *options, status=0):
        Path("built.log").unlink(missing_ok=True)
        otbrun("track", "--tracker", f"counted:{name}", "--name", name, "--jobs=1", *options, status=status)
        return Path("built.log").read_text().split()

    return track


def test_no_worker_is_started_when_nothing_is_missing(otbrun, started):
    otbrun("track", "--tracker", "opencv-kcf", "--jobs=2")
    assert len(started) == 2
    assert "3 already done" in otbrun("track", "--tracker", "opencv-kcf").stderr
    assert len(started) == 2


@pytest.mark.parametrize("tracker", tracker_cases("hcf-fast", "sp-bof"))
def test_a_sweep_shares_its_workers_and_gives_each_run_its_own_boxes(otbrun, started, tracker):
    setting, values = ("sigma", [0.08, 0.1, 0.3]) if tracker == "hcf-fast" else ("particles", [50, 100, 200])
    entry = f"{{tracker: {tracker}, sweep: {{{setting}: {values}}}}}"
    Path("e.yaml").write_text(f"trackers: [{entry}, opencv-kcf]\nsequences: west")
    otbrun("run", "e.yaml", "--jobs=2", "--device=cpu")
    assert len(started) == 2
    swept = [boxes_of(f"results/{tracker}_{setting}={value}") for value in values]
    assert swept[0] != swept[1] != swept[2]
    otbrun(
        "track", "--tracker", tracker, "--set", f"{setting}={values[2]}", "--seq=west", "--name=alone", "--device=cpu"
    )
    assert boxes_of("results/alone") == swept[2]


def test_plug_ins_runs_never_share_a_worker(otbrun, builds):
    Path("e.yaml").write_text("trackers: ['counted:Reusable']\nseeds: [0, 1, 2]\nsequences: west")
    otbrun("run", "e.yaml", "--jobs=1")
    assert len(set(Path("built.log").read_text().split())) == 3


def test_a_failure_in_an_experiment_names_its_run_and_spares_the_others(otbrun):
    Path("e.yaml").write_text("trackers: [{tracker: 'plugins:Faulty', set: {how: crash}}, opencv-kcf]")
    assert "Failed: Faulty_how=crash: east: its worker died" in otbrun("run", "e.yaml", status=1).stderr
    assert [len(boxes_of(f"results/{run}")) for run in ("Faulty_how=crash", "opencv-kcf")] == [2, 3]


@pytest.mark.parametrize(("reusable", "fresh"), [("Reusable", "Fresh"), ("Theirs", "TheirsFresh")])
def test_a_reusable_plug_in_is_built_once_and_gives_the_same_boxes(builds, reusable, fresh):
    options = ("--protocol=sre", "--seq=west")
    assert (len(builds(reusable, *options)), len(builds(fresh, *options))) == (1, 12)
    assert boxes_of(f"results/{reusable}") == boxes_of(f"results/{fresh}")


def test_an_instance_that_has_failed_is_not_reused(builds):
    assert len(builds("Reusable", "--set=fails=true", status=1)) == 2  # one fails on "east", and one does the rest


def test_building_a_tracker_is_no_part_of_its_fps(builds):
    builds("Fresh", "--set=pause=2", "--seq=west")
    assert 0 < Record.read(Path("results/Fresh/datasets/clips/west.txt")).seconds < 2


def test_jobs_reach_workers_with_their_fingerprints(otbrun, monkeypatch):
    """So no worker hashes frames between two steps of its batch."""
    has_fingerprint = []
    send = pool.Worker.send

    def record_message(worker, message):
        if isinstance(message, Job):
            has_fingerprint.append("fingerprint" in vars(message.footage))
        send(worker, message)

    monkeypatch.setattr(pool.Worker, "send", record_message)
    otbrun("track", "--tracker", "plugins:Still", "--jobs=1")
    assert has_fingerprint == [True] * 3


def test_targets_that_begin_together_are_decoded_once(clips, tmp_path, monkeypatch):
    reads, read = [], Images.read
    monkeypatch.setattr(Images, "read", lambda images, start=0: reads.append(start) or read(images, start))
    boxes = [(201, 141, 56, 64), (900, 900, 5, 5), (10, 10, 30, 30), (201, 141, 56, 64)]
    jobs = [
        Job(str(index), open_footage(clips / "west"), start, start + 1, box, tmp_path / f"{index}.txt")
        for index, (start, box) in enumerate(zip([0, 0, 0, 2], boxes, strict=True))
    ]
    desk = Desk(jobs)
    Loop(load_config("opencv-kcf").create_batch, Runtime(capacity=4), desk).run()
    assert sorted(reads) == [0, 2]
    # The second box is outside the frame, and the last target starts two frames late.
    assert desk.finished == {"0": 12, "1": 0, "2": 12, "3": 10}


@pytest.mark.parametrize("tracker", tracker_cases("hcf-fast", "sp-bof", "opencv-csrt", "opencv-mil", "plugins:Wander"))
def test_a_target_gets_the_same_boxes_among_others_as_alone(otbrun, clips, tracker):
    command = ("track", "--tracker", tracker, "--video", clips / "west", "--jobs=1", "--device=cpu")
    otbrun(*command, "--name=among", "--box=201,141,56,64", "--box=40,200,90,50", "--box=300,30,30,70")
    otbrun(*command, "--name=alone", "--box=201,141,56,64")
    assert boxes_of("results/among")["videos/west.txt"] == boxes_of("results/alone")["videos/west.txt"]


def test_threads_leave_alone_the_cores_that_others_keep_busy():
    cores = os.process_cpu_count()
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        free = FreeCores(cores + 1)
        free._count = cores + 1  # it starts at 1, which would pass without any measurement
        time.sleep(0.5)
        assert free.count() == 1
    finally:
        for process in busy:
            process.kill()
            process.wait()


# Of 8 cores it may take 6. Others keep this many busy, and a core that they use under 0.3 of the time counts as free.
@pytest.mark.parametrize(("others", "expected"), [(0, 6), (2.1, 6), (2.5, 5), (3.9, 4), (8, 1)])
def test_threads_take_the_free_cores_up_to_their_share(monkeypatch, others, expected):
    free = FreeCores(6)
    wait_for(lambda: time.monotonic() - free._last.clock > 0.3)
    clock, busy, own = free._last
    monkeypatch.setattr(free, "_cores", set(range(8)))
    monkeypatch.setattr(free, "_sample", lambda: type(free._last)(clock + 1, busy + others + 0.9, own + 0.9))
    assert free.count() == expected
