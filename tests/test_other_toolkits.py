"""Trackers in pytracking's and pysot's styles, made by a function."""

from pathlib import Path

import numpy as np
import pytest

import otbrun as api
from otbrun.core.boxfile import read_boxes

# Each answers with the first pixel's first channel as its width, so that the order of colours shows.
SOURCE = """
import numpy as np

class Pytracking:
    def __init__(self, params): self.step = params["step"]
    def initialize(self, image, info):
        assert isinstance(info["init_bbox"], list)
        return {"target_bbox": info["init_bbox"]}
    def track(self, image, info=None):
        x, y, _, h = info["previous_output"]["target_bbox"]
        return {"target_bbox": [x + self.step, y, int(image[0, 0, 0]), h], "object_presence_score": 0.25}

class Pysot:
    def __init__(self, model): self.step = model
    def init(self, img, bbox): self.box = list(bbox)
    def update(self, img, bbox): raise AssertionError("this is for the template")
    def track(self, img):
        self.box[0] += self.step
        return {"bbox": [*self.box[:2], int(img[0, 0, 2]), self.box[3]], "best_score": np.float32(0.25)}

def pytracking(step=1):
    print("built")
    return Pytracking({"step": step})

def pysot(step=1):
    print("built")
    return Pysot(step)

def nothing(): pass

class NoBox(Pysot):
    def track(self, img): return [1, 2, 3, 4]
"""


@pytest.fixture(autouse=True)
def module(otbrun):
    Path("theirs.py").write_text(SOURCE)


# As in those toolkits, a pytracking tracker is built for each of the three clips, and a pysot tracker only once.
@pytest.mark.parametrize(("style", "instances"), [("pytracking", 3), ("pysot", 1)])
def test_it_gets_its_toolkits_frames_and_boxes_and_as_many_instances(otbrun, capfd, style, instances):
    otbrun("track", "--tracker", f"theirs:{style}", "--set", "step=2", "--jobs", 1)
    assert capfd.readouterr().out.count("built") == instances
    west = api.load_sequence("west")
    expected = west.truth[0] + np.arange(12)[:, None] * [2, 0, 0, 0]
    expected[1:, 2] = [frame[0, 0, 0] for frame in west.frames][1:]
    assert west.frames[1][0, 0, 0] != west.frames[1][0, 0, 2]
    assert read_boxes(Path(f"results/{style}_step=2/datasets/clips/west.txt")).tolist() == expected.tolist()
    assert api.evaluate(sequences="west").per_frame()[-1]["confidence"] == 0.25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["theirs:nothing"], "returned NoneType, not a tracker"),
        (["theirs:NoBox", "--set", "model=1"], "track() returned no 'bbox'"),
        (["theirs:pysot", "--set", "stpe=1"], "unexpected keyword argument 'stpe'"),
        (["theirs:pysto"], "did you mean"),
    ],
)
def test_a_wrong_function_or_setting_is_named(otbrun, arguments, message):
    assert message in otbrun.refuses("track", "--seq", "west", "--tracker", *arguments)
