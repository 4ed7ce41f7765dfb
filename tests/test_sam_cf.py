import json
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otbrun as api
from otbrun.core.box import Box
from otbrun.core.photos import photo
from otbrun.data.clip import ClipFrame
from otbrun.store.masks import StoredMasks
from otbrun.trackers.sam_cf.extents import extents, without_specks
from otbrun.vision.boxes import Boxes
from otbrun.vision.patches import mask_in_frame
from otbrun.vision.sam2.segmenter import Segmenter
from tests import occlusions
from tests.plain_scores import iou
from tests.support import boxes_of, centre_errors, track

BACKGROUND = cv2.resize(photo("rocket.jpg"), (480, 320))


@pytest.fixture(scope="module")
def tracker():
    return api.make_tracker("sam-cf", device="cpu")


def ellipses(*paths, channels=(0, 1, 2)):
    """A clip of textured ellipses that look alike, each on its path of boxes. The first is the target."""
    texture = photo("chelsea.png")[60:280, 120:360].take(channels, axis=2)
    shots = []
    for boxes in zip(*paths, strict=True):
        frame = BACKGROUND.copy()
        for x, y, w, h in (map(round, box) for box in reversed(boxes)):
            inside = cv2.ellipse(np.zeros((h, w), np.uint8), ((w / 2, h / 2), (w, h), 0), 1, -1).astype(bool)
            frame[y : y + h, x : x + w][inside] = cv2.resize(texture, (w, h), interpolation=cv2.INTER_AREA)[inside]
        shots.append(ClipFrame(frame, Box(x, y, w, h), 0))
    return shots


def test_the_box_and_the_mask_follow_a_change_of_shape(tracker):
    shots = ellipses([Box.around(150 + 3 * step, 150, 44 * 1.05**step, 110 / 1.04**step) for step in range(25)])
    estimates = track(tracker, shots)
    last, (x, y, w, h) = estimates[-1], shots[-1].box
    assert iou(last.box, shots[-1].box) > 0.85
    assert last.mask[y : y + h, x : x + w].mean() == pytest.approx(np.pi / 4, abs=0.08)  # an ellipse's share of its box
    assert last.mask[y : y + h, x : x + w].sum() > 0.95 * last.mask.sum()
    assert min(iou(estimate.box, shot.box) for estimate, shot in zip(estimates, shots[1:], strict=True)) > 0.7


def test_sam_runs_seldom_on_a_steady_target_and_saving_masks_changes_no_box(tracker):
    shots = ellipses([Box.around(150 + 2 * step, 150, 60, 70) for step in range(31)])
    without_masks = api.make_tracker("sam-cf", device="cpu", masks=False)
    with patch.object(Segmenter, "from_recalled", autospec=True, side_effect=Segmenter.from_recalled) as decoder:
        estimates = track(without_masks, shots)
    assert decoder.call_count == 7  # the wait doubles up to sam.every = 6: steps 1, 2, 4, 8, 14, 20 and 26 of 30
    assert [each.box for each in estimates] == [each.box for each in track(tracker, shots)]
    assert {each.mask for each in estimates} == {None}


def test_a_look_alike_that_brushes_past_takes_neither_the_box_nor_the_mask(tracker):
    twin = [Box.around(110 + 9 * step, 190, 60, 60) for step in range(26)]
    shots = ellipses([Box.around(240 - step, 145, 60, 60) for step in range(26)], twin)
    estimates = track(tracker, shots)
    assert min(iou(estimate.box, shot.box) for estimate, shot in zip(estimates, shots[1:], strict=True)) > 0.6
    assert not any(
        e.mask[round(box.centre[1]), round(box.centre[0])] for e, box in zip(estimates, twin[1:], strict=True)
    )


@pytest.mark.parametrize("scenario", [occlusions.total, occlusions.leaving])
def test_a_target_that_vanishes_is_flagged_has_no_mask_and_is_found_again(tracker, scenario):
    shots = scenario("cat")[::2]
    estimates, hidden = track(tracker, shots), np.array([shot.hidden for shot in shots[1:]])
    lost = np.array([estimate.lost for estimate in estimates])
    assert lost[hidden == 1].mean() > 0.9
    assert not any(estimate.mask.any() for estimate in estimates if estimate.lost)
    assert not lost[:5].any()
    assert not lost[-1]
    assert centre_errors(estimates, shots)[-1] < 10


def test_a_search_passes_over_a_look_alike_of_other_colours(tracker):
    here, away = Box(60, 120, 60, 60), Box(190, 150, 60, 60)
    target, stranger = ellipses([here]), ellipses([away], channels=[2, 0, 1])
    empty = [target[0]._replace(frame=BACKGROUND)]
    estimates = track(tracker, target * 4 + empty * 9 + stranger * 18 + target * 4)
    assert all(estimate.lost for estimate in estimates[3:-4])
    assert iou(estimates[-1].box, here) > 0.7


def test_masks_are_saved_for_every_frame_and_change_no_box(otbrun, clips):
    command = ("track", "--tracker=sam-cf", "--seq=west")
    otbrun(*command)
    boxes, path = boxes_of("results/sam-cf"), Path("results/sam-cf/datasets/clips/masks/west.jsonl")
    assert not path.exists()
    assert "1 tracked" in otbrun(*command, "--masks").stderr
    assert "1 already done" in otbrun(*command, "--masks").stderr
    assert boxes_of("results/sam-cf") == boxes
    assert [json.loads(line)["frame"] for line in path.read_text().splitlines()] == list(range(1, 13))
    for index, truth in enumerate(api.load_sequence("west", clips).boxes):
        rows, columns = StoredMasks(path).at(index, (320, 480)).nonzero()
        assert np.hypot(*np.subtract((columns.mean(), rows.mean()), Box(*truth).centre)) < 8


sides = st.integers(2, 20)


@given(st.integers(0, 30), st.integers(0, 30), sides, sides, st.floats(60, 400))
def test_a_masks_box_is_where_its_pixels_are_in_the_frame(left, top, width, height, window_side):
    logits = torch.full((1, 1, 56, 56), -10.0)
    logits[..., top + 1 : top + 1 + height, left + 1 : left + 1 + width] = 10
    window = Boxes(torch.tensor([[230.0, 210]]), torch.full((1, 2), window_side))
    (centre, size), has_pixels = extents(logits, window)
    mask = mask_in_frame(logits[0, 0].numpy(), *(each[0].numpy() for each in window), np.zeros((450, 500)))
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    assert has_pixels
    np.testing.assert_allclose([*(centre - size / 2)[0, 0], *(centre + size / 2)[0, 0]], [x, y, x + w, y + h], atol=0.6)


@given(sides, sides)
def test_a_separate_part_counts_only_if_it_is_large_enough(width, height):
    logits = torch.full((56, 56), -10.0)
    logits[:25, :25] = logits[30 : 30 + height, 30 : 30 + width] = 10
    kept = without_specks(logits, 0.1) > 0
    assert kept[:25, :25].all()
    assert kept[30:, 30:].any() == (width * height >= 0.1 * 25 * 25)  # a tenth of the largest part
