"""Saving and drawing masks, which any tracker may give."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from otbrun.data.footage import open_footage
from otbrun.store.masks import StoredMasks, mask_line

MASKED = """
import numpy as np
from otbrun import Estimate

class Masked:
    def __init__(self, rows=320):
        self.rows = rows

    def init(self, frame, box):
        self.box = box

    def update(self, frame):
        mask = np.zeros((self.rows, 480))
        mask[200:300, 20:120] = 1
        return Estimate(self.box, mask=mask)
"""
TRACK = ("track", "--tracker=masked:Masked", "--seq=west", "--masks")
STORED = Path("results/Masked/datasets/clips/masks/west.jsonl")


@pytest.fixture(autouse=True)
def plug_in(tmp_path):
    (tmp_path / "masked.py").write_text(MASKED)


@given(mask=arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_a_mask_comes_back_as_it_was(tmp_path_factory, mask):
    path = tmp_path_factory.mktemp("masks") / "clip.jsonl"
    path.write_text(mask_line(7, None) + mask_line(8, mask))
    assert StoredMasks(path).at(0, mask.shape) is None
    assert np.array_equal(StoredMasks(path).at(1, mask.shape), mask)


def test_render_tints_the_mask_in_videos_and_grids(otbrun):
    def drawn(name):
        otbrun("render", "--seq=west", f"--out={name}.mp4")
        otbrun("render", "--seq=west", "--frames=5", f"--out={name}.png")
        pictures = list(open_footage(Path(f"{name}.mp4")).read())[4], cv2.imread(f"{name}.png")[:1400]
        return [cv2.resize(picture, (480, 320)).astype(int) for picture in pictures]

    otbrun(*TRACK)
    masked = drawn("masked")
    STORED.unlink()
    for with_mask, without in zip(masked, drawn("plain"), strict=True):
        change = np.abs(with_mask - without).mean(2)
        assert change[205:295, 25:115].mean() > 20
        assert change[:, 140:].mean() < 2


def test_bad_masks_get_one_line(otbrun):
    assert "sp-bof makes no masks" in otbrun.refuses("track", "--tracker=sp-bof", "--masks")
    assert "frame 2: a mask of shape (56, 480)" in otbrun.refuses(*TRACK, "--set=rows=56")
    otbrun(*TRACK)
    STORED.write_text(STORED.read_text()[:900])
    assert "west.jsonl: damaged (line " in otbrun.refuses("render", "--seq=west", "--tracker=Masked")
