from pathlib import Path

import cv2
import numpy as np
import pytest

import otbrun as api
from tests.support import doc_examples, tracker_cases

GOT10K = """
from got10k.trackers import Tracker

class Theirs(Tracker):
    def __init__(self):
        super().__init__("Theirs")

    def init(self, image, box):
        assert image.size == (480, 320) and box.tolist() == [201, 141, 56, 64]
        self.box = box

    def update(self, image):
        return self.box + [1, 0, 0, 0]
"""


def test_the_documented_plug_in(otbrun):
    Path("mine").mkdir()
    Path("mine/my_tracker.py").write_text(doc_examples("docs/benchmark-your-tracker.md", "python")[0])
    Path("mine/template.yaml").write_text(doc_examples("docs/benchmark-your-tracker.md", "yaml")[0])
    otbrun("track", "--tracker", "mine/template.yaml")
    assert otbrun.scores()["template"]["success"] == 1


@pytest.mark.torch
def test_the_documented_python(otb, monkeypatch):
    monkeypatch.setenv("OTBRUN_DATA", str(otb))
    names = {}
    for example in doc_examples("docs/python.md", "python"):
        exec(example, names)
    assert names["result"].precision > 0.9


def test_a_plug_ins_annotations_are_not_evaluated(otbrun):
    Path("typed.py").write_text(
        "from plugins import Still\n"
        "class Typed(Still):\n"
        "    def __init__(self, prior: OnlyKnownToMypy | None = None):\n"
        "        super().__init__()\n"
    )
    otbrun("track", "--tracker", "typed:Typed", "--seq", "west")
    assert len(Path("results/Typed/datasets/clips/west.txt").read_text().splitlines()) == 12


def test_a_got10k_tracker_runs_unchanged(otbrun):
    Path("theirs.py").write_text(GOT10K)
    otbrun("track", "--tracker", "theirs.py:Theirs", "--seq", "west")
    assert Path("results/Theirs/datasets/clips/west.txt").read_text().splitlines()[:2] == [
        "201,141,56,64",
        "202,141,56,64",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent:Still"], "No module named 'absent'"),
        (["plugins:Stil"], "did you mean 'Still'"),
        (["plugins:Path"], "not a tracker"),
        (["plugins:Still", "--set", "shfit=1"], "unexpected keyword argument 'shfit'"),
        (["blockhcf"], "did you mean 'block-hcf'"),
    ],
)
def test_a_wrong_tracker_is_refused_before_any_work(otbrun, arguments, message):
    assert message in otbrun.refuses("track", "--tracker", *arguments)
    assert not Path("results").exists()


@pytest.mark.parametrize("tracker", tracker_cases("block-hcf", "sp-bof", "opencv-kcf", "opencv-tld"))
def test_python_and_the_command_line_agree(otbrun, clips, tracker):
    otbrun("track", "--tracker", tracker, "--seq", "west")
    sequence, stepped = api.load_sequence("west", clips), api.make_tracker(tracker)
    first, *rest = sequence.frames
    stepped.init(first, sequence.boxes[0])
    boxes = [sequence.boxes[0], *(stepped.update(frame).box for frame in rest)]
    stored = np.loadtxt(f"results/{tracker}/datasets/clips/west.txt", delimiter=",")
    np.testing.assert_allclose(stored - [1, 1, 0, 0], boxes, atol=1e-3)  # files count pixels from 1, and Python from 0
    assert api.score(boxes, sequence.boxes).centre_error == pytest.approx(
        otbrun.scores()[tracker]["centre_error"], abs=1e-3
    )


def test_misuse_of_the_api_is_explained():
    tracker = api.make_tracker("sp-bof")
    with pytest.raises(api.OtbrunError, match="call init"):
        tracker.update(np.zeros((9, 9, 3), np.uint8))
    with pytest.raises(api.OtbrunError, match="pass uint8"):
        tracker.init(np.zeros((9, 9, 3)), (1, 1, 4, 4))


@pytest.mark.parametrize("tracker", ["sp-bof", "opencv-csrt"])
def test_an_opencv_build_without_the_contrib_modules_is_named(otbrun, monkeypatch, tracker):
    monkeypatch.delattr(cv2, "TrackerCSRT")
    assert "another OpenCV build has displaced" in otbrun.refuses("track", "--tracker", tracker)
