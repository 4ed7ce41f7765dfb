"""Results and ground truth as people keep them: benchmarks mixed, in zips, or in another convention."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from otbrun.benchmarks.recognition import benchmark_named
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.data.footage import open_footage
from tests import layouts
from tests.support import fake_otb, steady

BOTH = ("--data", "otb", "--data", "lasot")


@pytest.fixture(autouse=True)
def data(otbrun):
    """OTB's Bird2 has 99 frames, and this copy of LaSOT's bird-2 has 12, with the target elsewhere."""
    fake_otb(Path("otb"), benchmark_named("otb2015").names.require("Bird2"))
    write_boxes(Path("lasot/bird/bird-2/groundtruth.txt"), steady(12, 300))
    for name in ("full_occlusion", "out_of_view"):
        Path(f"lasot/bird/bird-2/{name}.txt").write_text(",".join("0" * 12))


def precisions(otbrun, *arguments):
    return [
        {name: run["precision"] for name, run in otbrun.scores("--data", data, *arguments).items()}
        for data in ("otb", "lasot")
    ]


@pytest.mark.parametrize(
    ("of_otb", "of_lasot"),
    [
        ("Bird2", "bird-2"),
        ("otb_Bird2", "lasot_bird-2"),
        ("OTB100-Bird2", "LaSOT_bird_2"),
        ("otb/Bird2", "lasot/bird-2"),
        ("OTB100.zip/Bird2", "LaSOT.zip/lasot/bird-2"),
    ],
)
def test_each_benchmark_takes_its_own_files_and_the_others_are_named(otbrun, of_otb, of_lasot):
    files = {of_otb: steady(99), of_lasot: steady(12, 300), "nfs/bird_2": steady(20, 700), "tlp/Bird2": steady(20, 500)}
    for name, boxes in files.items():
        write_boxes(Path("mine", f"{name}.txt"), boxes)
    if "/" not in of_otb:
        assert precisions(otbrun, "--tracker", "./mine") == [{"mine": 1}] * 2
    for folder in list(Path("mine").glob("*.zip")):
        shutil.make_archive(folder.with_suffix(""), "zip", folder.rename("zipped"))
        shutil.rmtree("zipped")
    assert "OTB2015 or LaSOT: nfs/bird_2.txt, tlp/Bird2.txt\n" in otbrun("import", "mine", *BOTH).stderr
    assert precisions(otbrun) == [{"mine": 1}] * 2


def test_a_longer_result_is_cut_only_if_it_starts_on_the_target(otbrun):
    write_boxes(Path("results/longer/bird-2.txt"), steady(15, 300))
    write_boxes(Path("results/stranger/Bird2.txt"), steady(99, 280))  # which overlaps the target a little
    assert (
        "Bird2.txt: has 99 rows for 12 frames and starts elsewhere"
        in otbrun("eval", "--data", "lasot", "--json").stderr
    )
    assert {name: run["precision"] for name, run in otbrun.scores("--data", "lasot").items()} == {"longer": 1}


def test_a_run_is_not_named_after_its_benchmark_but_may_be_after_another(otbrun):
    for folder in ("alpha/OTB100", "trained-on/got10k", "trained-on/lasot"):
        write_boxes(Path(folder, "Bird2.txt"), steady(99))
    for source in ("alpha/OTB100", "trained-on"):
        otbrun("import", source, "--data", "otb")
    assert set(otbrun.scores("--data", "otb")) == {"alpha", "got10k", "lasot"}


def test_a_damaged_zip_among_results_is_named_and_the_rest_is_taken(otbrun):
    write_boxes(Path("mine/Bird2.txt"), steady(99))
    Path("mine/lasot.zip").write_text("cut off")
    assert "mine/lasot.zip: neither a folder nor a whole zip" in otbrun("import", "mine", "--data", "otb").stderr
    assert otbrun.scores("--data", "otb")["mine"]["precision"] == 1


def test_two_tnl2k_names_that_differ_only_in_case_and_punctuation_stay_apart(otbrun):
    layouts.build(Path("tnl2k"), "tnl2k", frames=False)
    for name in layouts.NAMES["tnl2k"]:
        write_boxes(Path("mine", f"{name}.txt"), read_boxes(Path("tnl2k", name, "groundtruth.txt")))
    otbrun("import", "mine", "--data", "tnl2k")
    assert list(otbrun.scores("--data", "tnl2k")["mine"]["per_sequence"]) == layouts.NAMES["tnl2k"]


@pytest.mark.parametrize(
    ("convention", "convert"),
    [
        ("corners", lambda boxes: np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])),
        ("fractions", lambda boxes: boxes / [480, 360, 480, 360]),
        ("centres", lambda boxes: np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])),
    ],
)
def test_ground_truth_in_another_convention_is_refused_by_name(otbrun, clips, convention, convert):
    truth = shutil.copytree(clips / "west", Path("own/west")) / "groundtruth_rect.txt"
    write_boxes(Path("results/perfect/west.txt"), read_boxes(truth))
    write_boxes(truth, convert(read_boxes(truth)))
    line = otbrun.refuses("eval", "--data", "own")
    assert all(word in line for word in (str(truth), convention))
    if convention != "centres":  # in the middle of a frame, centres show only by comparison with a result's first box
        assert convention in otbrun.refuses("track", "--tracker", "plugins:Still", "--data", "own")


def test_centres_that_would_leave_the_frame_are_refused_unless_a_header_vouches_for_them(otbrun, clips):
    truth = shutil.copytree(clips / "west", Path("own/west")) / "groundtruth_rect.txt"
    height, width, _ = next(open_footage(truth.parent).read()).shape
    truth.write_text(rows := f"{width - 30},{height - 30},60,60\n" * 12)
    assert "centres" in otbrun.refuses("track", "--tracker", "plugins:Still", "--data", "own")
    truth.write_text(f"x,y,w,h\n{rows}")
    otbrun("track", "--tracker", "plugins:Still", "--data", "own")


def test_frames_may_be_in_a_folder_of_any_name(otbrun, clips):
    shutil.copytree(clips / "west", "own/west")
    Path("own/west/img").rename("own/west/imgs")
    otbrun("track", "--tracker", "plugins:Still", "--data", "own")
    assert len(read_boxes(Path("results/Still/datasets/own/west.txt"))) == 12


def test_a_box_that_opencv_cannot_take_gets_a_plain_message(otbrun, clips):
    line = otbrun.refuses("track", "--tracker", "opencv-csrt", "--video", clips / "west", "--box", "11,41,300,6")
    assert "300x6 pixels is too thin" in line
