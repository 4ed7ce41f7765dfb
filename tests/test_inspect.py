import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.inspection import page as page_module
from tests.support import boxes_of, edit_json, tracker_cases

SHOWING = """
import numpy as np
import otbrun

class Showing:
    def __init__(self, bad=False):
        self.bad = bad

    def init(self, frame, box):
        self.box, self.count = box, 0

    def update(self, frame):
        self.count += 1
        self.box = self.box._replace(x=self.box.x - 3, y=self.box.y + 1)  # as the target moves
        jump = 100 if 5 <= self.count <= 8 else 2
        return otbrun.Estimate(self.box._replace(x=self.box.x + jump), confidence=0.75)

    def inspect(self):
        open("asked.log", "w").close()
        return {"names": ["a"]} if self.bad else {
            "<b>count</b>": np.float32(self.count),
            "pair": otbrun.Chart({"twice": 2 * self.count, "none": np.nan}, {"level": 5}),
            "plain": np.eye(3),
            "placed": otbrun.Map(np.ones((200, 100)), self.box),
            "search window": self.box,
        }
"""


def inspected(otbrun, *arguments):
    """What it printed, and the page's data."""
    result = otbrun("inspect", *arguments)
    text = Path(result.stdout.splitlines()[-1]).read_text()
    return result, json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


@pytest.fixture
def showing(otbrun):
    Path("showing.py").write_text(SHOWING)
    otbrun("track", "--tracker", "showing:Showing", "--seq", "west")
    assert not Path("asked.log").exists()  # an ordinary run never asks
    return "--tracker", "Showing", "--seq", "west", "--config", "showing:Showing"


def test_code_that_only_a_stored_run_names_is_not_run(otbrun, showing):
    Path("theirs.py").write_text("open('ran.log', 'w').close()\n" + SHOWING)
    edit_json("results/Showing/run.json", config={"tracker": "theirs:Showing", "params": {}})
    result, data = inspected(otbrun, *showing[:-2])
    assert "if you trust that code, add --config theirs:Showing" in result.stderr
    assert len(data["pictures"]) == 12
    for command in (("eval",), ("report",), ("list", "runs"), ("runs", "show", "Showing"), ("render", "--seq", "west")):
        otbrun(*command)
    assert not Path("ran.log").exists()


def test_the_page_in_a_browser(otbrun, showing, browser_page):
    result, _ = inspected(otbrun, *showing)
    assert re.search(r"^6-9 +4 .*did not flag the loss.* 0.75", result.stdout, re.MULTILINE)
    page = browser_page(result.stdout.splitlines()[-1])
    frame, count = page.locator("#frame"), page.locator(".chart", has_text="<b>count</b>")

    def shows(number):
        expect(frame).to_have_attribute("data-number", str(number))
        assert page.locator("#status").text_content() == f"frame {number}"
        assert count.locator("output").text_content() == (str(number - 1) if number > 1 else "-")

    def colour_at(x, y):
        return frame.evaluate(f"canvas => [...canvas.getContext('2d').getImageData({2 * x}, {2 * y}, 1, 1).data]")[:3]

    shows(6)  # where the longest loss begins
    assert page.locator("#maps canvas").count() == 2
    page.keyboard.press("ArrowLeft")
    shows(5)
    assert (colour_at(246, 170), colour_at(188, 170)) == ([255, 59, 48], [47, 227, 107])  # the two boxes' edges
    page.locator("#scrubber").fill("0")
    shows(1)
    page.get_by_text("Off target in 6-9").click()
    shows(6)
    plot = count.locator(".plot")
    plot.click(position={"x": plot.bounding_box()["width"] * 2.5 / 12, "y": 30})
    shows(3)
    page.get_by_text("Play").click()
    shows(12)


@pytest.mark.parametrize("tracker", tracker_cases("sp-bof", "sp-bof-paper", "block-hcf", "hcf-fast", "sam-cf"))
def test_our_trackers_show_what_they_saw(otbrun, tracker):
    otbrun("track", "--tracker", tracker, "--seq", "west")
    before = boxes_of("results")
    result, data = inspected(otbrun, "--tracker", tracker, "--seq", "west")
    assert not result.stderr  # so it gave the stored boxes again
    assert boxes_of("results") == before
    thresholds = {name: level for chart in data["charts"] for name, level in chart["thresholds"]}
    expected = {"sp": {"λ sp": 0.8, "λ BoF": 0.8}, "block": {"θ1": 1.32, "θ2": 0.78}}.get(tracker.split("-")[0])
    assert (expected or {"hidden below": 0.7, "found above": 0.45}).items() <= thresholds.items()

    (x, y, w, h), maps = data["truth"][-1], data["pictures"][-1]["maps"]
    assert len(maps) == (2 if tracker == "sam-cf" else 1)
    for each in maps.values():  # each is highest on the target
        levels = np.frombuffer(base64.b64decode(each["levels"]), np.uint8).reshape(-1, each["width"])
        rows, columns = np.nonzero(levels > 0.9 * levels.max())
        places = each["box"][:2] + (np.column_stack([columns, rows]) + 0.5) / each["width"] * each["box"][2:]
        assert (np.abs(places - (x + w / 2, y + h / 2)) < (0.6 * w, 0.6 * h)).all(
            1
        ).mean() > 0.8  # superpixels stick out


def test_nothing_is_shown_of_a_tracker_that_now_gives_other_boxes(otbrun, showing):
    path = Path("results/Showing/datasets/clips/west.txt")
    write_boxes(path, read_boxes(path) + np.outer(np.arange(12) >= 3, [2, 0, 0, 0]))
    result, data = inspected(otbrun, *showing)
    assert "not shown from frame 4 on: it now gives other boxes" in result.stderr
    assert [bool(picture["maps"]) for picture in data["pictures"]] == [False, True, True] + [False] * 9


def test_a_view_that_cannot_be_shown_is_named_and_no_retrack_asks_for_none(otbrun, showing):
    otbrun("track", "--tracker", "showing:Showing", "--set", "bad=true", "--name", "bad", "--seq", "west")
    assert "inspect()['names'] cannot be shown" in otbrun("inspect", "--tracker", "bad", *showing[2:]).stderr
    Path("asked.log").unlink()
    assert "--config cannot be used with --no-retrack" in otbrun.refuses("inspect", *showing, "--no-retrack")
    assert not inspected(otbrun, *showing[:-2], "--no-retrack")[1]["pictures"][3]["maps"]
    assert not Path("asked.log").exists()


def test_imported_boxes_without_frames_still_get_charts(otbrun, clips, browser_page):
    truth = read_boxes(clips / "east/groundtruth_rect.txt")
    write_boxes(Path("bare/east/groundtruth_rect.txt"), truth)
    # It hovers around the threshold, which is one loss and not three.
    shifts = [0] * 10 + [50, 33, 50, 33, 50] + [0] * 9
    write_boxes(Path("results/theirs/east.txt"), truth + np.outer(shifts, [1, 0, 0, 0]))
    result, data = inspected(otbrun, "--tracker", "theirs", "--seq", "east", "--data", "bare")
    assert [loss["numbers"] for loss in data["losses"]] == ["11-15"]
    assert browser_page(result.stdout.splitlines()[-1]).locator("#status").text_content() == "frame 11"


def test_a_video_is_judged_by_the_trackers_own_flag(otbrun, showing, clips):
    shutil.copytree(clips / "west/img", "clip")
    otbrun(
        "track",
        "--tracker",
        "showing:Showing",
        "--video",
        "clip",
        "--box",
        "9,9,20,20",
        "--box",
        "50,9,20,20",
        "--start",
        3,
    )
    assert "choose one with --target: clip, clip-2" in otbrun.refuses(
        "inspect", "--tracker", "Showing", "--video", "clip"
    )
    result, data = inspected(otbrun, "--tracker", "Showing", "--video", "clip", "--target", "clip-2", "--frames", "5-8")
    assert "never flagged clip-2 as lost" in result.stdout
    # The box starts at (49, 8), counted from 0. Two frames on, Showing has moved it by (-6, 2), and adds 2 to x.
    assert (data["first"], data["boxes"][0], len(data["pictures"])) == (5, [45, 10, 20, 20], 4)
    assert "from 1 to 12" in otbrun.refuses("inspect", *showing, "--frames", "20-30")


def test_a_long_video_is_pictured_most_closely_where_it_is_lost():
    pictured = page_module.pictured_frames(range(50_000), [range(7000, 9000)])
    assert len(pictured) <= page_module.MOST_PICTURES
    assert {0, *range(6980, 7020), 49_999} <= pictured
    # At least half of the pictures are spread evenly over the video.
    assert np.diff(sorted(pictured)).max() <= 50_000 / (page_module.MOST_PICTURES // 2) + 1
