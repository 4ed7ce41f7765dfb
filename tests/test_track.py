import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otbrun.running.jobs import Job, shard_of
from tests.plain_scores import TRUTH, auc, overlaps
from tests.support import boxes_of, tracker_cases, wait_for

STILL = ("track", "--tracker", "plugins:Still")


def area(run):
    return Path("results", run, "datasets/clips")


def test_a_run_holds_boxes_and_what_made_them(otbrun):
    assert "3 own (clips) sequences" in otbrun(*STILL, "--set", "shift=2", "--seed", 5).stderr
    run = "Still_shift=2_seed=5"
    assert (area(run) / "west.txt").read_text() == "201,141,56,64\n" + "203,141,56,64\n" * 11
    assert len((area(run) / "details/west.csv").read_text().splitlines()) == 1 + 12  # a header, and the frames
    manifest = json.loads(Path("results", run, "run.json").read_text())
    assert (manifest["format"], manifest["seed"], manifest["config"]["params"]) == (1, 5, {"shift": 2})


def test_only_what_is_missing_or_damaged_is_tracked_again(otbrun):
    otbrun(*STILL)
    before = boxes_of("results/Still")
    (area("Still") / "east.txt").write_text("1,2,3,4\n")
    (area("Still") / "west.txt").unlink()
    assert "2 tracked, 1 already done" in otbrun(*STILL).stderr
    assert boxes_of("results/Still") == before


def test_a_changed_config_needs_force_and_even_then_loses_nothing(otbrun):
    otbrun(*STILL, "--name", "run")
    before, changed = boxes_of("results/run"), (*STILL, "--name", "run", "--set", "shift=1", "--seq", "west")
    assert "params.shift" in otbrun.refuses(*changed)
    assert boxes_of("results/run") == before
    otbrun(*changed, "--force")
    assert list(boxes_of("results/run")) == ["datasets/clips/west.txt"]
    assert boxes_of(next(Path("results/.replaced").glob("*/run"))) == before


def test_changed_code_or_frames_are_not_resumed(otbrun, clips):
    otbrun(*STILL, "--seq", "west")
    shutil.copytree(clips, "clips")
    otbrun(*STILL, "--seq", "west", "--data", "clips")
    shutil.copytree(clips / "north", "clips/west", dirs_exist_ok=True)
    assert "other frames" in otbrun.refuses(*STILL, "--seq", "west", "--data", "clips")
    Path("plugins.py").write_text(Path("plugins.py").read_text() + "# edited\n")
    assert "source file changed" in otbrun.refuses(*STILL)


@pytest.mark.parametrize("name", ["../up", "plots", ".hidden", "a\nb", "", "MINE", "mine"])
def test_unsafe_names_and_foreign_folders_are_refused(otbrun, name):
    Path("results/mine").mkdir(parents=True)
    Path("results/mine/Woman.txt").write_text("precious")
    assert ("results/mine" if name == "mine" else repr(name)) in otbrun.refuses(*STILL, "--name", name)
    assert boxes_of("results") == {"mine/Woman.txt": b"precious"}


@pytest.mark.parametrize("keep", [0, 0.6])
def test_a_corrupt_frame_costs_only_its_sequence(otbrun, clips, keep):
    frame = Path(shutil.copytree(clips, "clips")) / "north/img/0005.jpg"
    frame.write_bytes(frame.read_bytes()[: int(keep * frame.stat().st_size)])
    assert "north, frame 5: clips/north/img/0005.jpg: corrupt" in otbrun.refuses(*STILL, "--data", "clips")
    assert set(boxes_of(area("Still"))) == {"east.txt", "west.txt"}


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise", "east, frame 20: ValueError: no luck at "),
        ("short", "east, frame 20: malformed box"),
        ("nan", "east, frame 20: malformed box"),
        ("none", "east, frame 20: malformed box None"),
        ("negative", "east, frame 20: malformed box"),
        ("crash", "east: its worker died (Killed)"),
    ],
)
def test_a_failing_tracker_costs_only_its_sequence(otbrun, how, message):
    assert message in otbrun.refuses(
        "track", "--tracker", "plugins:Faulty", "--set", f"how={how}", "--name=x", "--jobs=1"
    )
    assert set(boxes_of(area("x"))) == {"north.txt", "west.txt"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_or_partial_result_and_carries_on(otbrun, stop):
    command = ("track", "--tracker", "plugins:Gated", "--jobs", 2)
    with otbrun.start(*command) as process:
        wait_for(lambda: Path("waiting").exists() and len(boxes_of("results")) == 2)
        worker = psutil.Process(int(Path("waiting").read_text()))
        process.send_signal(stop)
        assert process.wait(10) == (-stop if stop == signal.SIGKILL else 128 + stop)
        wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 10)
        assert "Traceback" not in process.stdout.read()
    assert not list(Path("results").rglob("east*"))
    Path("open").touch()
    assert "1 tracked, 2 already done" in otbrun(*command).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "tracker", tracker_cases("block-hcf", "block-hcf-plus", "hcf-fast", "sp-bof", "opencv-mil", "plugins:Wander")
)
def test_serial_parallel_sharded_and_resumed_runs_agree(otbrun, tmp_path, tracker):
    command = ("track", "--tracker", tracker, "--device", "cpu")
    otbrun(*command, "--name", "serial", "--jobs", 1)
    otbrun(*command, "--name", "parallel", "--jobs", 2)
    # The shards race to calibrate. One network is enough to show that, and this is the quickest.
    cold = os.environ | {"OTBRUN_CACHE": str(tmp_path / "cache")} if tracker == "hcf-fast" else None
    shards = [otbrun.start(*command, "--name", "sharded", "--jobs", 1, "--shard", f"{i}/2", env=cold) for i in range(2)]
    for shard in shards:
        log = shard.communicate()[0]
        assert shard.returncode == 0, log
    assert len(boxes_of("results/serial")) == 3
    assert boxes_of("results/serial") == boxes_of("results/parallel") == boxes_of("results/sharded")
    (area("parallel") / "west.txt").unlink()
    otbrun(*command, "--name", "parallel")
    assert boxes_of("results/serial") == boxes_of("results/parallel")


@given(st.lists(st.integers(1, 4000), max_size=40), st.integers(1, 9))
def test_shards_partition_the_jobs_evenly(lengths, count):
    jobs = [Job(str(index), range(length), 0, 1, (), None) for index, length in enumerate(lengths)]
    shards = [shard_of(jobs[:: -1 if index % 2 else 1], index, count) for index in range(count)]
    assert sorted(job.label for shard in shards for job in shard) == sorted(job.label for job in jobs)
    loads = [sum(job.length for job in shard) for shard in shards]
    assert max(loads) - min(loads) <= max(lengths, default=0)


# SRE's first boxes for (201, 141, 56, 64), by the official toolkit's rules.
MOVED = [(195, 141, 56, 64), (207, 141, 56, 64), (201, 134, 56, 64), (201, 148, 56, 64)]  # by a tenth, rounded up
STRETCHED = [(195, 135, 62, 70), (201, 135, 62, 70), (195, 141, 62, 70), (201, 141, 62, 70)]  # at one corner
SCALED = [(207, 147, 45, 51), (204, 144, 50, 58), (198, 138, 62, 70), (195, 135, 67, 77)]  # by 0.8, 0.9, 1.1 and 1.2
# Each trial's first frame and box. A TRE trial needs 20 frames, and "east" has 24, so there are five.
STARTS = {"tre": list(enumerate(TRUTH["east"][:5])), "sre": [(0, box) for box in MOVED + STRETCHED + SCALED]}


@pytest.mark.parametrize(("protocol", "trials"), [("tre", 5), ("sre", 12)])
def test_tre_and_sre_are_tracked_resumed_and_scored(otbrun, protocol, trials):
    command = (*STILL, "--seq", "east", "--protocol", protocol)
    otbrun(*command)
    first, *others = (area("Still") / protocol / "east").glob("*.txt")
    assert len(others) == trials - 1
    # The tracker repeats each trial's first box, and the frames of all trials are pooled.
    ious = [each for start, box in STARTS[protocol] for each in overlaps([box] * (24 - start), TRUTH["east"][start:])]
    assert otbrun.scores("--protocol", protocol)["Still"]["auc"] == pytest.approx(auc(ious))
    first.unlink()
    assert "some trials" in otbrun.refuses("eval", "--protocol", protocol)
    assert f"1 tracked, {trials - 1} already done" in otbrun(*command).stderr


@pytest.mark.torch
def test_resuming_with_one_sequence_left_keeps_the_fps(otbrun):
    command = ("track", "--tracker", "hcf-fast", "--device", "cpu", "--jobs", 1)
    otbrun(*command, "--seq", "east", "--seq", "north")
    before = otbrun.scores()["hcf-fast"]
    otbrun(*command)
    after = otbrun.scores()["hcf-fast"]
    # The first two clips were timed in a batch. The last was timed alone, so it is left out of the run's figure.
    assert before["timing"].startswith("batched")
    assert min(before["fps"], after["per_sequence"]["west"]["fps"]) > 0
    assert (after["fps"], after["timing"]) == (before["fps"], before["timing"])
