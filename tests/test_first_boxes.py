"""The box files of a directory of videos."""

from pathlib import Path

import pytest

from otbrun.store.records import Record
from tests.faults import track_in_process
from tests.test_annotations import write_video

TRACK = ("track", "--tracker", "plugins:Still", "--video", "videos")
BOX_FILE = Path("videos/gull.txt")


@pytest.fixture(autouse=True)
def video(otbrun):
    write_video("videos/gull.mp4", 30)
    with track_in_process():
        yield


def read_inputs():
    records = {path.stem: Record.read(path) for path in Path("results/Still/videos").glob("*.txt")}
    return {name: (record.input.start, record.input.box[0]) for name, record in records.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",,,\n" * 20 + "10,10,9,9\n,,,\n", {"gull": (21, 10)}),
        ("x\ty\tw\th\n" + "\t\t\t\n" * 20 + "10\t10\t9\t9\n", {"gull": (21, 10)}),
        ("10,10,9,9\n50,10,9,9\n", {"gull": (1, 10), "gull-2": (1, 50)}),
        (";;;\n10;10;9;9\n50;10;9;9\n;;;\n90;10;9;9\n", {"gull": (2, 10), "gull-2": (2, 50), "gull-3": (5, 90)}),
        ("nan,nan,nan,nan\n" + "10,10,9,9\n" * 29, {"gull": (2, 10)}),
    ],
    ids=["empty rows", "header", "two targets", "two starts", "ground truth"],
)
def test_each_box_is_a_target_on_the_frame_of_its_row(otbrun, text, expected):
    BOX_FILE.write_text(text)
    otbrun(*TRACK)
    assert read_inputs() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n" * 20 + "10,10,9,9\n", "begins with 20 blank lines"),
        ("10,10,9,9\n11,10,9,9\n12,10,9,9\n", "its boxes follow one target, but it has 3 rows for 30 frames"),
    ],
    ids=["blank lines", "partial ground truth"],
)
def test_an_ambiguous_file_is_refused(otbrun, text, message):
    BOX_FILE.write_text(text)
    assert message in otbrun.refuses(*TRACK)


def test_an_edited_box_replaces_its_target_only_with_force(otbrun):
    BOX_FILE.write_text("10,10,9,9\n50,10,9,9\n")
    otbrun(*TRACK)
    BOX_FILE.write_text("20,10,9,9\n50,10,9,9\n")
    assert "gull.txt: was tracked from another first box" in otbrun.refuses(*TRACK)
    otbrun(*TRACK, "--force")
    assert read_inputs() == {"gull": (1, 20), "gull-2": (1, 50)}
    BOX_FILE.write_text("90,10,9,9\n20,10,9,9\n50,10,9,9\n")
    assert "1 tracked, 2 already done" in otbrun(*TRACK).stderr
    assert read_inputs() == {"gull": (1, 20), "gull-2": (1, 50), "gull-3": (1, 90)}


def test_files_that_are_not_used_are_named(otbrun):
    Path("videos/GULL.CSV").write_text("10,10,9,9")
    Path("videos/tern.txt").write_text("10,10,9,9")
    Path("videos/day2").mkdir()
    assert "skipped, as neither a video nor a video's box file: day2, tern.txt" in otbrun(*TRACK).stderr
    assert read_inputs() == {"gull": (1, 10)}
