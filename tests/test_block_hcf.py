from itertools import compress
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otbrun
from otbrun.core.box import Box
from otbrun.data.clip import generate_clip
from otbrun.trackers.base import Runtime
from otbrun.trackers.batching.exact_batches import ExactBatches
from otbrun.trackers.block_hcf import blocks
from otbrun.trackers.correlation.filters import FilterBank
from otbrun.trackers.registry import load_config
from otbrun.vision.correlation import gaussian
from otbrun.vision.patches import Frames
from tests import occlusions
from tests.support import centre_errors, track

CONFIG = load_config("block-hcf")
READY = torch.tensor([True])


@pytest.fixture(scope="module")
def tracker():
    return otbrun.make_tracker("block-hcf", device="cpu")


def papers_verdict(earlier_wholes, last, scores):
    """Section 2.2, written out: which of top, bottom, left and right are occluded.

    `last` and `scores` are S of the whole filter and of those four blocks, in the frame before and in this one.
    """
    if scores[0] >= sorted([*earlier_wholes, scores[0]])[-4]:
        return [False] * 4
    vertical, horizontal = ((scores[a] / scores[b]) / (last[a] / last[b]) for a, b in ((1, 2), (3, 4)))
    return [vertical < 0.78, vertical > 1.32, horizontal < 0.78, horizontal > 1.32]


# The paper's rule does not name every side on every target. With the top of the face covered, V^v is 0.83, which is
# not under 0.78, so that side is tried on the cup.
@pytest.mark.parametrize(("side", "cast"), [("top", "cup"), ("bottom", "face"), ("left", "face"), ("right", "face")])
def test_an_occluder_from_each_side_is_named_by_the_papers_rule_and_the_target_kept(monkeypatch, side, cast):
    seen, detect = [], blocks.detect_occlusion
    monkeypatch.setattr(blocks, "detect_occlusion", lambda s, *rest: seen.append(s[0].tolist()) or detect(s, *rest))
    # In int8, a ratio near its threshold falls on either side of it, depending on the CPU.
    tracker = otbrun.make_tracker("block-hcf", device="cpu", precision="float32")
    shots = occlusions.from_side(side, cast)
    estimates = track(tracker, shots)
    assert not any(estimate.occluded for estimate in estimates[:14])
    scores = [[1] * 5, *seen[-len(estimates) :]]  # for each frame; the first has no response, and counts as 1
    for index in range(10, len(shots)):  # the test begins after ten frames
        hidden = papers_verdict([each[0] for each in scores[index - 10 : index]], scores[index - 1], scores[index])
        assert estimates[index - 1].hidden_blocks == tuple(compress(occlusions.SIDES, hidden)), index
    # The rule tests each axis by itself. An occluder on the left also covers half of the top and of the bottom block.
    # The face's bottom block loses more by that than its top block does, so the rule may name it too.
    also_allowed = {"bottom"} if side == "left" else set()
    assert set(estimates[14].hidden_blocks) - also_allowed == {side}
    assert centre_errors(estimates, shots).max() < 12


@pytest.mark.parametrize("side", occlusions.SIDES)
def test_on_an_evenly_textured_target_only_the_covered_block_is_named(tracker, side):
    assert track(tracker, occlusions.from_side(side, "cat")[:16])[14].hidden_blocks == (side,)


def verdict(history, scores, ready=READY, last_ratios=(1.0, 1.0)):
    remembered = blocks.History(torch.tensor([history], dtype=torch.float), torch.tensor([last_ratios]))
    return blocks.detect_occlusion(torch.tensor([scores]), remembered, ready, CONFIG)[0].tolist()


@pytest.mark.parametrize(
    ("scores", "hidden"),
    [
        # Top, bottom, left, right. The last frame's ratios are 1, so V^v is top / bottom and V^h is left / right.
        ([1, 1 / 1.33, 1, 1], [0, 1, 0, 0]),  # V^v is just above theta1 = 1.32
        ([1, 1, 0.77, 1], [0, 0, 1, 0]),  # V^h is just under theta2 = 0.78
        ([1, 1 / 1.31, 0.79, 1], [0, 0, 0, 0]),  # both are just inside the thresholds
        ([0.77, 1, 1, 0.5], [1, 0, 0, 1]),  # each axis names a block
        ([0.5, 0.5, 0.5, 0.5], [0, 0, 0, 0]),  # all fall alike, which the paper calls a disturbance
    ],
)
def test_the_second_stage_compares_opposite_blocks(scores, hidden):
    assert verdict([1] * 10, [0.5, *scores]) == hidden


# No ratio of these numbers is exactly 0.78 or 1.32, where rounding would decide.
TENTHS = st.integers(1, 10).map(lambda number: number / 10)


@given(st.lists(TENTHS, min_size=10, max_size=10), *[st.lists(TENTHS, min_size=5, max_size=5)] * 2)
def test_any_scores_get_the_papers_verdict(history, last, scores):
    last_ratios = last[1] / last[2], last[3] / last[4]
    assert verdict(history, scores, last_ratios=last_ratios) == papers_verdict(history, last, scores)


def test_a_score_in_the_top_four_or_in_the_warmup_is_never_occluded():
    scores = [0.5, 0.1, 1, 1, 1]
    assert not any(verdict([1] * 3 + [0] * 7, scores))  # 0.5 is fourth
    assert verdict([1] * 4 + [0] * 6, scores) == [True, False, False, False]  # it is fifth, and the top has fallen
    assert not any(verdict([1] * 10, scores, ~READY))


def test_the_update_is_selective():
    """Section 2.3. Rows: in the warm-up, clear, and bottom hidden. Columns: the whole filter, then the blocks."""
    hidden, ready = torch.tensor([[0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]]).bool(), torch.tensor([False, True, True])
    printed = blocks.learning_rates(hidden, ready, load_config("block-hcf-paper"))
    np.testing.assert_allclose(printed, [[0.01] * 5, [0.03, 0, 0, 0, 0], [0, 0.08, 0, 0.08, 0.08]])
    # block-hcf differs from the paper only in that its blocks learn in clear frames too.
    shipped = blocks.learning_rates(hidden, ready, CONFIG)
    np.testing.assert_allclose(shipped, [[0.01] * 5, [0.03] * 5, [0, 0.08, 0, 0.08, 0.08]])


def test_fusion_takes_the_best_blocks():
    moves, scores = torch.tensor([[[0.0, 0], [90, 90], [3, 0], [0, 6]]]), torch.tensor([[0.5, 0.1, 0.9, 0.6]])
    # The best three leave out (90, 90), and their centroid is (3 / 3, 6 / 3). The best one is at (3, 0).
    assert [blocks.fuse_positions(moves, scores, count).tolist() for count in (3, 1)] == [[[1, 2]], [[3, 0]]]


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, (1, 2)), ({"fused_blocks": 1}, (3, 0)), ({"blocks": False}, (0, -9))]
)
def test_under_occlusion_the_blocks_overrule_a_whole_filter_that_is_dragged_off(monkeypatch, settings, expected):
    """The responses of one frame are planted: the whole filter and the top block follow an occluder upwards.

    The box moves to the centroid of the other three blocks, to the best of them, or, without blocks, with the occluder.
    """
    shots = list(generate_clip([Box(200, 130, 60, 60)] * 13, [None] * 13))
    tracker = otbrun.make_tracker("block-hcf", device="cpu", **settings)
    before = track(tracker, shots[:-1])[-1].box
    window = 60 * CONFIG.search
    moves = torch.tensor([[0.0, -9], [0, -9], [3, 0], [0, 0], [0, 6]]) / window
    heights = torch.tensor([0.1, 0.05, 0.9, 0.5, 0.6])[:, None, None]
    planted = (heights * gaussian(CONFIG.input_size // 4, moves, torch.full((2,), 0.015)))[None]
    monkeypatch.setattr(FilterBank, "respond", lambda _bank, filters, *_: dict.fromkeys(filters, planted))
    after = tracker.update(shots[-1].frame)
    assert after.occluded == settings.get("blocks", True)
    np.testing.assert_allclose(np.subtract(after.box.centre, before.centre), expected, atol=0.7)


@pytest.mark.parametrize("side", ["top", "bottom"])
def test_a_half_hidden_target_that_moves_is_followed_in_the_frame_that_the_blocks_locate(tracker, side):
    path = [Box(150 + 2 * step, 130, 60, 66) for step in range(15)] + [Box(194, 130, 60, 66)]
    occluder = Box(174, 63 if side == "top" else 163, 100, 100)
    shots = list(generate_clip(path, [None] * 15 + [occluder], occlusions.PHOTO_SETS["cat"]))
    estimates = track(tracker, shots)
    assert side in estimates[-1].hidden_blocks
    assert centre_errors(estimates, shots)[-1] < 5  # a box that stayed put would be 16 pixels off


def test_the_papers_settings_follow_a_target_that_moves_12_pixels():
    shots = occlusions.from_side("left")[:13]
    assert centre_errors(track(otbrun.make_tracker("block-hcf-paper", backbone="vgg16"), shots), shots).max() < 4


@pytest.mark.parametrize("name", ["block-hcf", "block-hcf-plus", "hcf-fast"])
def test_a_targets_boxes_do_not_depend_on_its_neighbours(name):
    config = load_config(name)
    runtime = Runtime(precision=config.choose_precision("cpu", None), capacity=3)
    ours, other = occlusions.from_side("top")[6:19], occlusions.fast("cat")

    def alongside(neighbours):
        batch = config.create_batch(runtime)
        for box in neighbours:
            batch.add(other[0].frame[:200], box)
        batch.add(ours[0].frame, ours[0].box)
        boxes, row, count = [], len(neighbours), len(neighbours) + 1
        for step, shot in enumerate(ours[1:]):
            if step == 5 and neighbours:  # ours moves into the freed row
                batch.remove(0)
                row, count = 0, count - 1
            boxes.append(
                batch.step([shot.frame if i == row else other[step].frame[:200] for i in range(count)])[row].box
            )
        return boxes

    crowded = alongside([Box(10, 10, 300, 150), Box(99, 50, 8, 30)])
    assert crowded == alongside([Box(200, 100, 40, 40), Box(0, 0, 90, 20)])
    assert crowded == alongside([])


def test_a_cpu_that_rounds_a_batch_differently_steps_its_targets_singly():
    def step(state, frames):
        return SimpleNamespace(packed=state.add_(1 + 1e-6 * (len(state) > 2)).clone)

    stepper, state = ExactBatches(SimpleNamespace(stages=list, step=step)), torch.zeros(3, 1)
    for rows, is_trusted in ((2, True), (2, True), (3, False), (3, False)):
        stepper(state[:rows], Frames(torch.empty(0), torch.empty(rows, 4)))
        assert stepper.is_trusted == is_trusted
    # Two rows took four steps and the third took two. None has the 1e-6 that a batch of three adds.
    assert state.tolist() == [[4], [4], [2]]


@pytest.fixture(scope="module", params=["block-hcf", "block-hcf-plus", "sam-cf", "sp-bof", "sp-bof-paper"])
def any_tracker(request):
    return otbrun.make_tracker(request.param)


@pytest.mark.parametrize(
    "box",
    [
        (-30, -30, 60, 60),
        (470, 310, 80, 80),
        (480, 100, 9, 9),
        (9, 9, 1, 1),
        (-900, -900, 3000, 3000),
        (5, 0, 0.5, 320),
    ],
)
@pytest.mark.parametrize("flat", [False, True])
def test_awkward_boxes_and_flat_frames_give_finite_boxes_without_warnings(any_tracker, box, flat):
    frames = [shot.frame * (not flat) for shot in generate_clip([Box(20, 20, 50, 50)] * 7, [None] * 7)]
    any_tracker.init(frames[0], box)
    for estimate in map(any_tracker.update, frames[1:]):
        assert np.isfinite([*estimate.box, estimate.confidence]).all()
        assert min(estimate.box[2:]) > 0


@given(st.lists(st.floats(0.01, 1), min_size=5, max_size=5))
def test_opposite_blocks_are_never_both_occluded(scores):
    top, bottom, left, right = verdict([2] * 10, scores)
    assert not (top and bottom)
    assert not (left and right)
