import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import otbrun as api
from otbrun.benchmarks.conventions import CENTRES, CORNERS, evident_convention
from otbrun.benchmarks.recognition import benchmark_named, open_dataset
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.metrics.curves import Success
from otbrun.metrics.frames import JudgedFrames
from otbrun.running.loop import Loop
from otbrun.running.tasks import Task
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config
from tests.plain_scores import auc, still_auc
from tests.support import boxes_of, steady
from tests.test_loop import Desk
from tests.test_video import encode

STILL = ("track", "--tracker", "plugins:Still")


@pytest.mark.parametrize("absent", [[np.nan] * 4, [0, 0, 0, 0], [9, 9, -1, -1]])
def test_absent_frames_are_left_out_and_their_number_is_printed(otbrun, absent):
    write_boxes(Path("data/Elk/groundtruth.txt"), np.vstack([steady(4), [absent] * 6]))
    write_boxes(Path("results/perfect/Elk.txt"), steady(10))
    write_boxes(Path("results/wrong/Elk.txt"), steady(10, 250))
    scores = otbrun.scores("--data", "data")
    assert (scores["perfect"]["auc"], scores["perfect"]["precision"]) == (20 / 21, 1)
    # Of the four frames that count, "wrong" has only the first, which is always replaced by the ground truth.
    assert (scores["wrong"]["auc"], scores["wrong"]["precision"]) == (5 / 21, 0.25)
    assert "absent in 6 of 10 frames" in otbrun("eval", "--data", "data", "--no-plots").stderr
    assert api.score(steady(10, 250), api.load_sequence("Elk", "data")).precision == 0.25


@given(st.integers(-200, 0), st.integers(-200, 0))
def test_where_the_origin_lies_changes_no_score(tmp_path_factory, dx, dy):
    def scored(shift):
        write_boxes((root := tmp_path_factory.getbasetemp() / "edge") / "Elk/groundtruth.txt", steady(9) + shift)
        boxes = steady(9) - [1, 1, 0, 0] + np.arange(9)[:, None] * [4, 0, 0, 0]  # Python counts pixels from 0
        return api.score(boxes + shift, api.load_sequence("Elk", root))

    moved, plain = scored(np.array([dx, dy, 0, 0])), scored(0)
    assert (moved.auc, moved.precision) == (plain.auc, plain.precision)
    # The boxes are 30 wide and 0, 4, ... 32 pixels off, so six of the nine are within 20 pixels.
    expected = auc([max(30 - off, 0) / (30 + off) for off in range(0, 33, 4)]), 6 / 9
    assert (moved.auc, moved.precision) == pytest.approx(expected)


@pytest.mark.parametrize("form", ["img", "color", "beside", "video", "flat video", "polygons"])
def test_every_form_of_a_sequence(otbrun, clips, form):
    west, folder = open_dataset(clips).sequence("west"), Path("data/west")
    truth = folder / "groundtruth.txt" if form != "flat video" else Path("data/west.txt")
    write_boxes(truth, west.truth)
    if "video" in form:
        encode("data/west/video.mp4" if form == "video" else "data/west.mp4", list(west.frames))
    else:
        shutil.copytree(clips / "west/img", folder / (form if form in ("img", "color") else ""), dirs_exist_ok=True)
    if form == "polygons":
        rows = ([x, y + h / 2, x + w / 2, y, x + w, y + h / 2, x + w / 2, y + h] for x, y, w, h in west.truth.tolist())
        truth.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    for data in ("data", clips):
        otbrun(*STILL, "--data", data, "--seq", "west")
    ours, expected = (otbrun.scores("--data", data)["Still"] for data in ("data", clips))
    assert ours["success_curve"] == expected["success_curve"]
    assert ours["auc"] == pytest.approx(still_auc("west"))
    otbrun("render", "--data", "data", "--seq", "west", "--frames", "1,12")


def test_a_video_must_have_a_frame_for_each_row(otbrun, clips):
    west = open_dataset(clips).sequence("west")
    write_boxes(Path("data/west/groundtruth.txt"), west.truth[:9])
    encode("data/west/video.mp4", list(west.frames))
    assert "has 12 frames for 9 rows" in otbrun.refuses(*STILL, "--data", "data")
    assert not boxes_of("results")
    write_boxes(Path("data/west/groundtruth.txt"), steady(20))
    write_boxes(Path("results/run/west.txt"), steady(20))
    assert "ends before frame 20" in otbrun.refuses(
        "render", "--data", "data", "--tracker", "run", "--seq", "west", "--frames", 20
    )


@pytest.mark.parametrize("as_video", [False, True])
def test_tracking_starts_where_the_target_first_appears(otbrun, clips, as_video):
    west = open_dataset(clips).sequence("west")
    write_boxes(Path("data/west/groundtruth.txt"), np.vstack([[[np.nan] * 4] * 3, west.truth[3:]]))
    encode("data/west/a.mp4", list(west.frames)) if as_video else shutil.copytree(clips / "west/img", "data/west/img")
    otbrun("track", "--tracker", "opencv-csrt", "--data", "data")
    assert len(read_boxes(Path("results/opencv-csrt/datasets/data/west.txt"))) == 9
    assert otbrun.scores("--data", "data")["opencv-csrt"]["centre_error"] < 2


def test_a_first_box_alone_is_tracked_and_scored_once_there_are_more(otbrun, clips):
    truth = Path(shutil.copytree(clips / "west", "data/west"), "groundtruth_rect.txt")
    whole = truth.read_text()
    truth.write_text(whole.splitlines()[0])
    otbrun(*STILL, "--data", "data")
    assert len(read_boxes(Path("results/Still/datasets/data/west.txt"))) == 12
    assert "only the first box" in otbrun.refuses("eval", "--data", "data")
    otbrun("render", "--data", "data", "--seq", "west", "--frames", 12)
    truth.write_text(whole)
    assert otbrun.scores("--data", "data")["Still"]["auc"] == pytest.approx(still_auc("west"))


@pytest.mark.parametrize("how", ["track", "import"])
@pytest.mark.parametrize("differ_in", ["groundtruth_rect.txt", "img/0006.jpg"])
def test_two_data_sets_of_one_name_never_share_results(otbrun, clips, how, differ_in):
    for time in ("day", "night"):
        shutil.copytree(clips / "west", f"{time}/test/seq")
    shutil.copy(clips / "north/img/0006.jpg", "other.jpg")
    write_boxes(Path("other.txt"), steady(12))
    shutil.copy("other" + Path(differ_in).suffix, f"night/test/seq/{differ_in}")
    write_boxes(Path("Still/seq.txt"), steady(12))
    command = STILL if how == "track" else ("import", "Still")
    otbrun(*command, "--data", "day/test")
    assert "another data set of this name" in otbrun.refuses("eval", "--data", "night/test")
    otbrun(*command, "--data", "night/test")
    assert set(boxes_of("results/Still")) == {"datasets/test/seq.txt", "datasets/test~2/seq.txt"}


def test_a_data_set_that_is_renamed_and_grows_keeps_its_results(otbrun, clips):
    shutil.copytree(clips / "west", "old/west")
    otbrun(*STILL, "--data", "old")
    shutil.copytree(clips / "north", Path("old").rename("new") / "north")
    assert "1 tracked, 1 already done" in otbrun(*STILL, "--data", "new").stderr


def test_tre_starts_from_boxes_over_the_edge_and_an_older_run_without_those_still_scores(otbrun):
    write_boxes(Path("data/Elk/groundtruth.txt"), np.vstack([steady(1), steady(1, -60), steady(20)]))
    for first in (1, 3):
        write_boxes(Path(f"results/old/datasets/data/tre/Elk/{first:04d}.txt"), steady(23 - first))
    dataset = open_dataset(Path("data"))
    assert [trial.start for trial in dataset.benchmark.trials(dataset.sequence("Elk"), "tre")] == [0, 1, 2]
    # The two trials have 22 and 20 frames, and the only miss is frame 2 of the first.
    assert otbrun.scores("--data", "data", "--protocol", "tre")["old"]["success"] == 41 / 42


def test_a_benchmark_that_was_taken_for_own_data_keeps_its_results(otbrun):
    write_boxes(Path("drones/Sheep1/groundtruth_rect.txt"), rows := steady(391))
    write_boxes(Path("results/old/datasets/drones/Sheep1.txt"), rows)
    scores = json.loads(otbrun("eval", "--data", "drones", "--json").stdout)
    assert (scores["dataset"], scores["trackers"]["old"]["success"]) == ("DTB70", 1)


def test_vot_is_not_taken_for_otb_whose_names_and_lengths_it_shares(tmp_path):
    for target in benchmark_named("otb2015").targets[:12]:
        (folder := tmp_path / target.name.lower() / "color").mkdir(parents=True)
        write_boxes(folder.with_name("groundtruth.txt"), steady(len(target.numbers)))
    assert open_dataset(tmp_path).benchmark.key == "own"


def test_two_targets_in_one_video_may_start_on_different_frames(otbrun, clips):
    west = open_dataset(clips).sequence("west")
    write_boxes(Path("data/west/groundtruth.1.txt"), west.truth)
    write_boxes(Path("data/west/groundtruth.2.txt"), np.vstack([[[np.nan] * 4] * 3, west.truth[3:]]))
    encode("data/west/a.mp4", list(west.frames))
    jobs = Task(Path(), None, 0).on_benchmark(open_dataset(Path("data")), ["west-1", "west-2"], "ope").jobs
    Loop(load_config("opencv-csrt").create_batch, Runtime(capacity=2), desk := Desk(jobs)).run()
    assert desk.finished == {"west-1": 12, "west-2": 9}
    assert np.abs(read_boxes(Path("west-2.txt")) - west.truth[3:]).max() < 4


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 300)), min_size=1), st.integers(2, 400))
def test_a_moving_box_given_as_corners_is_recognised(places, side):
    boxes = np.hstack([places, np.full((len(places), 2), side)]).astype(float)
    assert evident_convention(boxes, None) is None
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + side])
    # Read as x, y, w, h, corners change size as they move. A change of up to 8 pixels is too small to be evidence.
    assert evident_convention(corners, None) == (CORNERS if np.ptp(places, axis=0).sum() > 8 else None)


def make_jittered_boxes(seed, left):
    """A box that moves right and whose four edges are each drawn a little differently in every frame."""
    random = np.random.default_rng(seed)
    corners = np.array([left, 80, left + 40, 140]) + np.outer(np.arange(60), [2, 0, 2, 0])
    corners += random.integers(-6, 7, corners.shape)
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).astype(float)


@given(st.integers(0, 1000))
def test_centres_are_recognised_by_half_pixels_or_by_the_frames_edge(seed):
    boxes = make_jittered_boxes(seed, left=100)
    frame_size = (boxes[:, :2] + boxes[:, 2:]).max(0) + np.array([5, 100])
    centres = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])
    assert evident_convention(boxes, frame_size) is None
    assert evident_convention(centres, None) == CENTRES
    assert evident_convention(np.floor(centres), frame_size) == CENTRES
    # With the same signs, a box whose corner moves as it grows is x, y, w, h.
    assert evident_convention(np.hstack([boxes[:, :2] - boxes[:, 2:] % 2 / 2, boxes[:, 2:]]), frame_size - 15) is None


def test_corners_of_a_still_target_are_recognised_by_the_frames_size():
    corners = np.tile([100.0, 60, 140, 100], (5, 1))
    assert evident_convention(corners, None) is None
    assert evident_convention(corners, np.array([160, 120])) == CORNERS


def test_a_perfect_result_never_passes_the_last_threshold(otbrun):
    boxes = np.random.default_rng(0).uniform([100, 100, 10, 10], [200, 200, 50, 50], (40, 4))
    write_boxes(Path("data/cart/groundtruth.txt"), boxes)
    write_boxes(Path("results/run/cart.txt"), boxes)
    assert otbrun.scores("--data", "data")["run"]["auc"] == 20 / 21


def test_data_that_belongs_to_no_sequence_is_named(otbrun, clips):
    for name in ("west", "unlabelled"):
        shutil.copytree(clips / "west", f"data/{name}")
    Path("data/unlabelled/groundtruth_rect.txt").rename("data/orphan.txt")
    for name in ("west/annotations.xml", "tern.mp4", "README.txt"):
        Path("data", name).write_text("text")
    note = "so left out: orphan.txt, tern.mp4, unlabelled, west/annotations.xml."
    assert note in otbrun(*STILL, "--data", "data").stderr
    assert note in otbrun("eval", "--data", "data", "--no-plots").stderr


def test_two_different_ground_truths_for_one_sequence_are_refused(otbrun):
    for name in ("groundtruth.txt", "groundtruth_rect.txt"):
        write_boxes(Path("data/cart", name), steady(3))
    otbrun("list", "sequences", "--data", "data")
    write_boxes(Path("data/cart/groundtruth.txt"), steady(3, 1))
    assert "groundtruth.txt is also the sequence cart" in otbrun.refuses("list", "sequences", "--data", "data")


def test_pool_frames_may_be_set_on_a_metrics_class():
    class PooledSuccess(Success):
        pool_frames = True

    frames = JudgedFrames(steady(7), steady(7), np.ones(7, bool))
    metrics = (PooledSuccess(), PooledSuccess(pool_frames=False), Success())
    assert [metric.score([frames]).weight for metric in metrics] == [7, 1, 1]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("colums = ('auc',)", "Birds.colums; did you mean 'columns'?"),
        ("origin = 0", "Birds.origin; set it on the benchmark's sequence_type"),
        ("metrics = (*Own.metrics, type('Mine', (Success,), {'pool_frame': True})())", "did you mean 'pool_frames'?"),
    ],
    ids=["misspelt", "misplaced", "metric"],
)
def test_a_class_setting_that_would_be_ignored_is_refused(otbrun, tmp_path, member, message):
    imports = "from otbrun.benchmarks.own import Own\nfrom otbrun.metrics.curves import Success"
    Path("birds.py").write_text(f"{imports}\nclass Birds(Own):\n    species = 'gull'\n    {member}")
    assert message in otbrun.refuses("list", "sequences", "--benchmark", f"{tmp_path}/birds.py:Birds")
