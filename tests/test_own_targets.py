"""Placing, replacing and drawing targets in one's own footage."""

import shlex
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

from otbrun.core.boxfile import read_boxes
from otbrun.data.footage import open_footage
from otbrun.report.appearance import Appearance
from otbrun.report.overlays import footage_scene
from otbrun.store.runs import Run

CLIP = "it's <a> clip"
TRACK = ("track", "--tracker", "plugins:Still", "--video", CLIP, "--jobs", 1)


@pytest.fixture(autouse=True)
def clip(otbrun, clips):
    shutil.copytree(clips / "west/img", CLIP)


def first_rows():
    return {path.stem: read_boxes(path)[0].tolist() for path in Path("results/Still/videos").glob("*.txt")}


def test_dragged_boxes_give_a_command_that_tracks_them(otbrun, browser_page):
    page = browser_page(otbrun(*TRACK, "--start", 3, "--set", "shift=0", "--name", "Still").stdout.strip())
    assert not Path("results/Still").exists()
    page.wait_for_selector("#frame[data-number='3']")
    area = page.locator("#frame").bounding_box()
    assert area["width"] > 1.5 * 480  # so the page has to undo its own scaling

    def drag(*corners):
        start, end = (np.array([area["x"], area["y"]]) + np.array(each) * area["width"] / 480 for each in corners)
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=2)
        page.mouse.up()

    drag((200, 140), (256, 204))
    drag((10, 10), (50, 50))
    page.click("#undo")
    drag((300, 100), (300, 100))  # a click
    drag((40, 60), (-20, 30))  # backwards, and out of the frame
    program, *arguments = shlex.split(page.locator("#command").text_content())
    assert program == "otbrun"
    otbrun(*arguments)
    assert first_rows() == {CLIP: [201, 141, 56, 64], f"{CLIP}-2": [1, 31, 40, 30]}
    assert len(read_boxes(Path(f"results/Still/videos/{CLIP}.txt"))) == 10


def test_a_wrongly_placed_target_is_replaced_and_kept_aside(otbrun):
    otbrun(*TRACK, "--box", "1,1,9,9")
    assert "--replace" in otbrun(*TRACK, "--box", "2,2,9,9").stderr
    otbrun(*TRACK, "--box", "3,3,9,9", "--replace", CLIP)
    assert first_rows() == {CLIP: [3, 3, 9, 9], f"{CLIP}-2": [2, 2, 9, 9]}
    assert [read_boxes(path)[0, 0] for path in Path("results/.replaced").rglob("*.txt")] == [1]
    assert "1 already done" in otbrun(*TRACK, "--box", "3,3,9,9", "--replace", CLIP).stderr
    assert "has no target '../run'" in otbrun.refuses(*TRACK, "--box", "3,3,9,9", "--replace", "../run")


def test_render_draws_one_target_and_crops_to_it(otbrun):
    otbrun(*TRACK, "--box", "21,21,30,30", "--box", "201,141,60,60")
    chosen = ("render", "--video", CLIP, "--target", f"{CLIP}-2", "--colour", "Still=lime")
    with av.open(otbrun(*chosen, "--crop", 4).stdout.strip()) as video:
        picture = next(video.decode(video=0)).to_ndarray(format="rgb24")[60:].astype(int)  # below the captions
    rows, columns = np.nonzero(np.abs(picture - (0, 255, 0)).max(2) < 90)
    # The picture is 640 by 480 and four target sides high, so the box is the 120 pixels around its centre.
    assert [columns.min(), columns.max(), rows.min() + 60, rows.max() + 60] == pytest.approx(
        [260, 380, 180, 300], abs=2
    )
    assert "has no target 'nobody'" in otbrun.refuses("render", "--video", CLIP, "--target", "nobody")


def test_a_target_is_one_object_however_the_runs_numbered_it(otbrun):
    cat, dog, scene = "21,21,30,30", "201,141,60,60", open_footage(Path(CLIP))
    for name, boxes in (("a", (cat, dog)), ("b", (dog, cat)), ("c", ("203,139,58,62",))):
        otbrun(*TRACK, "--name", name, *(f"--box={box}" for box in boxes))
    assert "is one object in a and another in b" in otbrun.refuses("render", "--video", CLIP, "--target", f"{CLIP}-2")
    runs = [Run(Path("results", name)) for name in "ac"]
    drawn = footage_scene(scene, runs, Appearance().for_drawing("ac"), [f"{CLIP}-2"]).overlays
    assert [(overlay.run, overlay.boxes[0, 0]) for overlay in drawn] == [("a", 200), ("c", 202)]
