"""tests/stored/ holds runs that releases made of the generated clip "east", and of "west" as a video."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from otbrun.core.boxfile import read_boxes
from tests.support import ROOT, boxes_of, edit_json

STORED = ROOT / "tests/stored"
FLOAT32 = ("--set", "precision=float32", "--device", "cpu")


def restore(run):
    shutil.copy(STORED / "still.py", ".")
    return shutil.copytree(STORED / run, Path("results/old"))


@pytest.mark.parametrize("run", sorted(str(path.parent.relative_to(STORED)) for path in STORED.rglob("run.json")))
def test_a_released_run_is_scored(otbrun, run):
    restore(run)
    # The target is 56 wide and moves 3 a frame, so a still box has an IoU above 0.5 for 7 frames: 38/74, then 35/77.
    assert otbrun.scores()["old"]["success"] == (7 / 24 if run.endswith("Still") else 1)


@pytest.mark.parametrize(
    ("run", "tracker"),
    [
        pytest.param("0.1.0/block-hcf", ("block-hcf", *FLOAT32), marks=pytest.mark.torch),
        pytest.param("0.2.0/hcf", ("hcf", *FLOAT32), marks=pytest.mark.torch),
        ("0.2.0/sp-bof", ("sp-bof",)),
        ("0.2.0/Still", ("still:Still",)),
        ("0.3.0/Still", ("still:Still",)),
        ("0.4.0/Still", ("still:Still",)),
        ("0.5.0/Still", ("still:Still",)),
        ("0.6.0/Still", ("still:Still",)),
        ("0.6.1/Still", ("still:Still",)),
        pytest.param("0.6.0/hcf-fast", ("hcf-fast", *FLOAT32), marks=pytest.mark.torch),
    ],
)
@pytest.mark.slow
def test_a_released_run_is_carried_on(otbrun, run, tracker):
    folder, command = restore(run), ("track", "--name", "old", "--tracker", *tracker, "--seq", "east")
    assert "1 tracked, 1 already done" in otbrun(*command, "--seq", "west").stderr
    assert boxes_of(folder).items() > boxes_of(STORED / run).items()
    if tracker != ("sp-bof",):  # whose boxes vary with the CPU; the golden boxes allow for that
        otbrun(*command, "--force")
        old, new = (read_boxes(each / "datasets/clips/east.txt") for each in (STORED / run, folder))
        np.testing.assert_allclose(new, old, atol=0.02)  # CPUs round float32 differently


def test_a_released_video_result_is_found_again(otbrun, clips):
    restore("0.2.0/Still")
    command = ("track", "--name", "old", "--tracker", "still:Still", "--video", clips / "west")
    assert "1 already done" in otbrun(*command, "--box", "201,141,56,64").stderr


def test_a_released_corrected_track_can_be_corrected_again(otbrun, clips):
    """It starts in frame 4, goes both ways, and has a correction in frame 9."""
    track = restore("0.6.1/Still") / "videos/west.txt"
    command = ("track", "--name", "old", "--tracker", "still:Still", "--video", clips / "west", "--correct", "west")
    assert "1 already done" in otbrun(*command).stderr
    assert "3/3 frames" in otbrun(*command, "--start", 6, "--box", "50,141,56,64").stderr
    assert read_boxes(track)[:, 0].tolist() == [201] * 5 + [50] * 3 + [100] * 4


def test_a_released_run_detects_changed_frames_and_is_not_overwritten(otbrun, clips):
    restore("0.2.0/Still")
    shutil.copytree(clips, "clips")
    shutil.copy("clips/east/img/0002.jpg", "clips/east/img/0001.jpg")
    assert "other frames" in otbrun.refuses("eval", "--data", "clips")
    otbrun("track", "--name", "old", "--tracker", "still:Still", "--data", "clips")
    assert boxes_of("results/old").items() > boxes_of(STORED / "0.2.0/Still").items()


def test_a_run_of_another_revision_is_scored_but_not_carried_on(otbrun, monkeypatch):
    restore("0.2.0/sp-bof")
    monkeypatch.setattr("otbrun.trackers.sp_bof.config.SpBofConfig.revision", 2)
    assert "made by revision 1 of the tracker" in otbrun.refuses("track", "--tracker", "sp-bof", "--name", "old")
    assert otbrun.scores()["old"]["success"] == 1


@pytest.mark.torch
@pytest.mark.parametrize("run", ["0.3.0/hcf-fast", "0.4.0/sam-cf"])
def test_a_run_of_a_tracker_that_has_changed_is_kept_whole_and_can_be_inspected(otbrun, run):
    folder = restore(run)
    assert "made by revision 2 of the tracker" in otbrun.refuses("track", "--tracker", Path(run).name, "--name", "old")
    assert boxes_of(folder) == boxes_of(STORED / run)
    assert "made by revision 2 of the tracker" in otbrun("inspect", "--tracker", "old", "--seq", "east").output


def test_a_setting_that_a_run_lacks_takes_its_shipped_value(otbrun):
    restore("0.2.0/sp-bof")
    command = ("track", "--name", "old", "--tracker", "sp-bof", "--seq", "east")
    assert "1 already done" in otbrun(*command).stderr
    assert "motion_penalty=0.05, not 0.5" in otbrun.refuses(*command, "--set", "motion_penalty=0.5")


@pytest.mark.torch
def test_a_run_that_used_a_removed_setting_is_not_carried_on(otbrun):
    manifest = restore("0.2.0/hcf") / "run.json"
    edit_json(manifest, config=json.loads(manifest.read_text())["config"] | {"momentum": 0.5})
    assert "momentum=0.5, not nothing" in otbrun.refuses("track", "--name", "old", "--tracker", "hcf", *FLOAT32)


def test_a_released_run_counts_among_the_seeds_of_a_new_one(otbrun):
    restore("0.2.0/sp-bof")
    for options in (("--seed", 1), ("--seed", 2, "--set", "elite=5")):
        otbrun("track", "--tracker", "sp-bof", "--seq", "east", *options)
    (comparison,) = json.loads(otbrun("eval", "--json").stdout)["comparisons"]
    assert [spread["seeds"] for spread in comparison["seeds"]] == [[0, 1]]
