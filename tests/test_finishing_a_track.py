"""From a first box to a finished track: seeking, both ways, corrections, the page, exports and renders."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import otbrun as api
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.data import decoding
from otbrun.data.footage import frame_number, open_footage
from tests.support import pdf_text
from tests.test_video import encode

TRACK = ("track", "--tracker", "plugins:Counting", "--jobs", 1, "--video", "clip.mp4")
STAMPS = [0, 1, 2, 5, 6, 7, 8, 12, 13, 14, 15, 16]  # in tenths of a second
TRACK_FILE = Path("results/Counting/videos/clip.txt")


@pytest.fixture(autouse=True)
def clip(otbrun, clips):
    encode("clip.mp4", list(open_footage(clips / "west").read()), stamps=STAMPS)


def lefts():
    return read_boxes(TRACK_FILE)[:, 0].tolist()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4"), ("a.mpg", "mpeg1video")],
)
def test_a_frame_is_the_same_however_it_is_reached(monkeypatch, name, codec):
    monkeypatch.setattr("otbrun.data.video._FEW_FRAMES", 1)
    monkeypatch.setattr("otbrun.data.video._STRETCH_PIXELS", 3 * 64 * 48)
    noise = np.random.default_rng(0).integers(0, 255, (48, 200, 3), np.uint8)
    video = open_footage(encode(name, [noise[:, shift : shift + 64] for shift in range(40)], codec, rate=25))
    frames = np.array(list(video.read()))
    assert len(frames) == len(video.times()) == 40
    assert np.array_equal(list(video.read(17)), frames[17:])
    assert np.array_equal(list(video.read_backwards(37)), frames[37::-1])
    assert np.array_equal(list(video.read_some([0, 1, 9, 30, 39, 40])), frames[[0, 1, 9, 30, 39]])


def test_a_late_frame_is_reached_without_decoding_the_early_ones(monkeypatch):
    video = open_footage(encode("a.mp4", [np.full((48, 64, 3), shade, np.uint8) for shade in range(100)]))
    decoded, checked_frames = [], decoding.checked_frames
    monkeypatch.setattr(decoding, "checked_frames", lambda path: (decoded.append(f) or f for f in checked_frames(path)))
    assert video[90].mean() == pytest.approx(90, abs=1.5)
    assert len(decoded) == 2  # the first frame, for its size and for its stamp


@pytest.mark.parametrize(("text", "number"), [("4", 4), ("00:00", 1), ("0:00.49", 3), ("0:00.5", 4), ("0:00:01.2", 8)])
def test_a_time_stands_for_the_frame_that_is_then_shown(text, number):
    assert frame_number(open_footage(Path("clip.mp4")), text) == number


@pytest.mark.parametrize(
    ("text", "message"), [("0", "from 1"), ("1:75", "such as 01:08"), ("01:08", "ends at 00:01.6")]
)
def test_a_start_that_is_no_frame_is_refused(otbrun, text, message):
    assert message in otbrun.refuses(*TRACK, "--box", "10,10,20,20", "--start", text)


def test_both_ways_at_once_or_added_later(otbrun):
    start = ("--box", "10,10,20,20", "--start", "00:00.8")
    assert "lost in frames 1-2, 12\n" in otbrun(*TRACK, *start, "--both-ways").stderr
    assert lefts() == [16, 15, 14, 13, 12, 11, 10, 11, 12, 13, 14, 15]
    otbrun(*TRACK, *start, "--name", "later")
    assert "7/7 frames" in otbrun(*TRACK, *start, "--name", "later", "--both-ways").stderr
    assert Path("results/later/videos/clip.txt").read_text() == TRACK_FILE.read_text()


def test_a_correction_runs_to_the_next_and_the_track_can_be_made_again(otbrun):
    otbrun(*TRACK, "--box", "10,10,20,20", "--masks")
    otbrun(*TRACK, "--correct", "clip", "--start", 9, "--box", "200,10,20,20")
    assert "5/5 frames" in otbrun(*TRACK, "--correct", "clip", "--start", 4, "--box", "100,10,20,20").stderr
    assert lefts() == (expected := [10, 11, 12, 100, 101, 102, 103, 104, 200, 201, 202, 203])
    record = json.loads((TRACK_FILE.parent / "details/clip.json").read_text())
    assert [(each["start"], each["box"][0]) for each in record["corrections"]] == [(4, 100), (9, 200)]
    masks = (TRACK_FILE.parent / "masks/clip.jsonl").read_text().splitlines()
    assert [json.loads(line)["frame"] for line in masks] == list(range(1, 13))
    # Each correction set a track aside: the first one, which ended at x = 10 + 11, and the one corrected at frame 9.
    assert sorted(read_boxes(path)[-1, 0] for path in Path("results/.replaced").rglob("*.txt")) == [21, 203]

    assert "1 already done" in otbrun(*TRACK, "--box", "10,10,20,20").stderr
    assert "12/12 frames" in otbrun(*TRACK, "--correct", "clip", "--force").stderr
    assert lefts() == expected
    otbrun(*TRACK, "--replace", "clip", "--box", "10,10,20,20")
    assert lefts() == list(range(10, 22))


def test_a_correction_before_the_start_survives_going_both_ways(otbrun):
    otbrun(*TRACK, "--box", "10,10,20,20", "--start", 8)
    otbrun(*TRACK, "--correct", "clip", "--start", 4, "--box", "100,10,20,20")
    assert lefts() == [100, 101, 102, 103, 10, 11, 12, 13, 14]
    otbrun(*TRACK, "--correct", "clip", "--both-ways")
    assert lefts() == [17, 16, 15, 100, 101, 102, 103, 10, 11, 12, 13, 14]


def test_a_correction_finds_its_run_and_tracker_but_runs_no_code_that_only_the_run_names(otbrun):
    correction = ("track", "--video", "clip.mp4", "--correct", "clip", "--start", 5, "--box", "100,10,40,40")
    assert "is in no run" in otbrun.refuses(*correction)
    otbrun("track", "--tracker", "sp-bof", "--seed", 3, "--video", "clip.mp4", "--box", "201,141,56,64")
    assert read_boxes(Path(otbrun(*correction).stdout.strip()))[4].tolist() == [100, 10, 40, 40]
    otbrun(*TRACK, "--box", "10,10,20,20")
    assert "choose one with --name" in otbrun.refuses(*correction)
    assert "add --tracker plugins:Counting" in otbrun.refuses(*correction, "--name", "Counting")


def test_a_corrected_track_is_never_scored(otbrun):
    write_boxes(Path("data/clip/groundtruth.txt"), np.tile([10.0, 10, 20, 20], (12, 1)))
    otbrun(*TRACK, "--box", "10,10,20,20")
    otbrun(*TRACK, "--correct", "clip", "--start", 4, "--box", "10,10,20,20")
    for command in (("eval", "--tracker"), ("import",)):
        assert "was corrected" in otbrun.refuses(*command, TRACK_FILE.parent, "--data", "data")


@pytest.mark.parametrize("width", [1280, 380])
def test_the_page_lists_what_to_look_at_and_gives_the_command_that_corrects_it(otbrun, browser_page, width):
    otbrun(*TRACK, "--box", "10,10,20,20")
    page = browser_page(
        otbrun("inspect", "--tracker", "Counting", "--video", "clip.mp4").stdout.splitlines()[-1], width
    )
    assert page.locator("#losses button").all_text_contents() == ["Doubtful in 3-5", "Lost in 6-7"]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.wait_for_selector("#frame[data-number='6']")
    page.click("#previous")
    page.wait_for_selector("#frame[data-number='3']")
    page.click("#zoom-in")  # on the box, so the view is the frame's top left quarter

    def drag(start, end):
        page.locator("#frame").scroll_into_view_if_needed()
        area = page.locator("#frame").bounding_box()
        for corner, then in ((start, page.mouse.down), (end, page.mouse.up)):
            page.mouse.move(*np.array([area["x"], area["y"]]) + np.array(corner) * area["width"] / 240)
            then()

    drag((100, 50), (160, 110))
    drag((160, 110), (170, 130))  # its corner
    drag((130, 80), (120, 80))  # its middle
    page.locator(".edge").last.fill("77")
    page.locator(".edge").last.blur()
    otbrun(*shlex.split(page.locator("#command").text_content())[1:])
    # The box was drawn 60 by 60 at (100, 50), widened by 10, moved 10 left, and given a height. Files count from 1.
    assert read_boxes(TRACK_FILE)[1:3].tolist() == [[11, 10, 20, 20], [91, 51, 70, 77]]


def test_a_page_of_some_frames_speaks_only_of_those(otbrun):
    otbrun(*TRACK, "--box", "10,10,20,20")
    printed = otbrun("inspect", "--tracker", "Counting", "--video", "clip.mp4", "--frames", "9-12").stdout
    assert "flagged clip as lost in 2 of 12 frames" in printed
    assert "does not flag the target as lost in these frames" in Path(printed.splitlines()[-1]).read_text()


def test_pages_for_two_videos_of_one_name_are_kept_apart(otbrun, clips):
    Path("other").mkdir()
    encode("other/clip.mp4", list(open_footage(clips / "north").read()))
    assert len({otbrun("track", "--video", video).stdout for video in ("clip.mp4", "other/clip.mp4")}) == 2


@pytest.fixture
def two_targets(otbrun):
    otbrun(*TRACK, "--box", "10,10,21,21", "--masks")
    otbrun(*TRACK, "--box", "50,60,30,40", "--start", 11, "--masks")
    return lambda form, out: otbrun("export", "Counting", "--video", "clip.mp4", "--format", form, "--out", out)


def test_csv_has_every_frame_with_its_true_time(otbrun, two_targets):
    two_targets("csv", "out.csv")
    with Path("out.csv").open() as file:
        header, *rows = csv.reader(file)
    assert ",".join(header) == "frame,time,target,x,y,w,h,centre_x,centre_y,confidence,lost"
    assert [float(row[1]) for row in rows[::2]] == [stamp / 10 for stamp in STAMPS]
    assert list(map(",".join, rows[8:10])) == ["5,0.6,clip,14,10,21,21,24,20,0.25,0", "5,0.6,clip-2,,,,,,,,"]
    assert list(map(",".join, rows[10:12])) == ["6,0.7,clip,,,,,,,0.25,1", "6,0.7,clip-2,,,,,,,,"]
    export = ("export", "Counting", "--video", "clip.mp4", "--format", "csv", "--out")
    assert "add --force" in otbrun.refuses(*export, "out.csv")
    assert "written over" in otbrun.refuses(*export, "clip.mp4", "--force")


# The box in frame 2 is 11,10,21,21. MOT counts frames and pixels from 1, and CVAT counts both from 0.
@pytest.mark.parametrize(
    ("form", "file", "second_frame"),
    [
        ("mot", "gt/gt.txt", "\n2,1,11,10,21,21,1,-1,-1,-1\n"),
        (
            "cvat",
            "annotations.xml",
            'frame="1" keyframe="1" outside="0" occluded="0" xtl="10" ytl="9" xbr="31" ybr="30"',
        ),
    ],
    ids=["mot", "cvat"],
)
def test_mot_and_cvat_leave_lost_frames_out_and_are_read_as_ground_truth(two_targets, form, file, second_frame):
    two_targets(form, f"data/yard/{file}")
    shutil.copy("clip.mp4", "data/yard")
    assert second_frame in Path("data/yard", file).read_text()
    first, second = api.load_benchmark("data").sequences.values()
    expected = read_boxes(TRACK_FILE)
    expected[5:7] = np.nan
    np.testing.assert_array_equal(first.truth, expected)
    assert (second.name, second.first_number, second.truth[1].tolist()) == ("yard-2", 11, [51, 60, 30, 40])


def test_cvats_boxes_move_evenly_between_key_frames():
    box = '<box frame="%d" outside="%d" xtl="%d" ytl="0" xbr="20" ybr="9"/>'
    boxes = box % (0, 0, 0) + box % (2, 0, 10) + box % (3, 1, 10) + box % (4, 0, 4)
    Path("data/cart").mkdir(parents=True)
    Path("data/cart/annotations.xml").write_text(
        f"<a><meta><task><size>6</size></task></meta><track>{boxes}</track></a>"
    )
    # Counted from 1: halfway between the first two key frames, absent while outside, and held after the last.
    np.testing.assert_array_equal(api.load_sequence("cart", "data").truth[:, 0], [1, 6, 11, np.nan, 5, 5])


def test_masks_are_png_files(two_targets):
    two_targets("masks", "out")
    assert [path.name for path in sorted(Path("out/clip-2").iterdir())] == ["000011.png", "000012.png"]
    frame = open_footage(Path("clip.mp4"))[11]
    assert np.array_equal(cv2.imread("out/clip/000012.png", cv2.IMREAD_GRAYSCALE), 255 * (frame[..., 0] > 128))


def test_a_render_keeps_every_frames_time_and_crosses_out_a_lost_box(otbrun):
    otbrun(*TRACK, "--box", "200,200,100,100", "--start", 3)
    drawn = ("render", "--video", "clip.mp4", "--colour", "Counting=lime")
    with av.open(otbrun(*drawn).stdout.strip()) as video:
        frames = list(video.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([stamp / 10 for stamp in STAMPS])
    insides = (frame.to_ndarray(format="rgb24")[440:560, 440:560].astype(int) for frame in frames)
    crossed = [(np.abs(inside - (0, 255, 0)).max(2) < 110).sum() > 30 for inside in insides]
    assert np.flatnonzero(crossed).tolist() == [7, 8]  # the tracker's frames 6 and 7, from index 2
    for number, is_lost in ((7, False), (8, True)):
        otbrun(*drawn, "--frames", number, "--out", f"{number}.pdf")
        assert ("flagged as lost" in pdf_text(f"{number}.pdf")) == is_lost


@pytest.mark.parametrize("option", ["--video", "--data"])
def test_a_folder_of_videos_is_tracked_exported_and_rendered(otbrun, clips, option):
    Path("all").mkdir()
    for name in ("west", "north"):
        encode(f"all/{name}.mp4", list(open_footage(clips / name).read()))
        Path(f"all/{name}.txt").write_text("10,10,20,20")
    told = otbrun(*TRACK[:-2], option, "all").stderr
    assert re.findall(r"(\w+): \d+ frames.* lost in frames 6-7", told) == ["north", "west"]
    otbrun("export", "Counting", option, "all", "--format", "csv", "--out", "out")
    assert {path.name: len(path.read_text().splitlines()) for path in Path("out").iterdir()} == {
        "north.csv": 17,
        "west.csv": 13,
    }
    assert [Path(line).name for line in otbrun("render", option, "all").stdout.splitlines()] == [
        "north.mp4",
        "west.mp4",
    ]


def test_copies_of_one_video_each_get_their_files_and_a_video_without_a_box_is_named(otbrun):
    Path("all").mkdir()
    for name in ("a.mp4", "b.mp4", "b.mov", "c.mp4"):
        shutil.copy("clip.mp4", f"all/{name}")
    for name in "ab":
        Path(f"all/{name}.txt").write_text("10,10,20,20")
    assert "c.mp4: has no first box" in otbrun(*TRACK[:-1], "all", status=1).stderr
    otbrun("export", "Counting", "--video", "all", "--format", "mot", "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.txt", "b.mov.txt", "b.mp4.txt", "c.txt"]
