"""Losing the target and finding it again, which block-hcf-plus, hcf-fast and sam-cf do by one logic."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otbrun
from otbrun.core.box import Box
from otbrun.core.photos import PHOTOS, photo
from otbrun.data.clip import generate_clip
from otbrun.trackers.base import Runtime
from otbrun.trackers.block_hcf_plus import cuts, memory
from otbrun.trackers.block_hcf_plus.states import Evidence, Status, weigh_evidence
from otbrun.trackers.registry import load_config
from otbrun.vision.frame_buffer import FrameBuffer
from tests import occlusions
from tests.plain_scores import iou
from tests.support import centre_errors, track

TRACKERS = ["hcf-fast", "block-hcf-plus", "sam-cf"]
VISIBLE, PARTLY_HIDDEN, LOST = Status
WHOLE, PART, FAINT, CUT, NOTHING = Evidence


@cache
def tracker(name):
    return otbrun.make_tracker(name, device="cpu", masks=False)


def new_batch(name, capacity=1):
    config = load_config(name)
    return config.create_batch(Runtime(precision=config.choose_precision("cpu", None), capacity=capacity))


def on_device(frame):
    return FrameBuffer(1, torch.device("cpu"), 1).load([frame], [1], 1)


@pytest.mark.parametrize(
    ("before", "evidence", "after"),
    [
        (VISIBLE, WHOLE, VISIBLE),
        (VISIBLE, PART, PARTLY_HIDDEN),
        (VISIBLE, FAINT, PARTLY_HIDDEN),
        (VISIBLE, CUT, LOST),
        (VISIBLE, NOTHING, LOST),
        (PARTLY_HIDDEN, WHOLE, VISIBLE),
        (PARTLY_HIDDEN, PART, PARTLY_HIDDEN),
        (PARTLY_HIDDEN, FAINT, PARTLY_HIDDEN),
        (PARTLY_HIDDEN, CUT, LOST),
        (PARTLY_HIDDEN, NOTHING, LOST),
        (LOST, WHOLE, VISIBLE),
        (LOST, PART, PARTLY_HIDDEN),
        (LOST, FAINT, LOST),
        (LOST, CUT, LOST),
        (LOST, NOTHING, LOST),
    ],
    ids=lambda each: each.name,
)
@torch.inference_mode()
def test_each_transition_and_what_the_tracker_then_does(before, evidence, after):
    """The target has moved and grown. The tracker's status and its evidence are set by the test before it steps."""
    first, second = generate_clip([Box(200, 120, 60, 66), Box(206, 120, 66, 72)], [None] * 2)
    batch = new_batch("hcf-fast")
    batch.add(first.frame, first.box)
    model, state, frames = batch._model, batch._state, on_device(second.frame)
    model.stages()[0].run(state, frames)
    state.status.fill_(before)
    state.evidence.fill_(evidence)
    output, target = model.step(state, frames), state.target

    assert state.status == after
    assert output.lost == (after == LOST)
    assert (output.centre[0].tolist() == list(first.box.centre)) == (after == LOST)
    assert torch.equal(target.filters["layer3"].template, target.first_filters["layer3"].template) == (after == LOST)
    assert (output.size[0].tolist() != [60, 66]) == (after == VISIBLE)
    assert target.memory.sure_frames == (after == VISIBLE)


@pytest.mark.parametrize(
    ("signs", "evidence"),
    [
        ("recognised resembled", WHOLE),
        ("recognised resembled cut", WHOLE),
        ("recognised resembled hidden", PART),
        ("resembled", FAINT),
        ("resembled hidden", FAINT),
        ("resembled cut", CUT),
        ("hidden", NOTHING),
        ("cut", NOTHING),
    ],
)
def test_what_counts_as_each_kind_of_evidence(signs, evidence):
    flags = (torch.tensor([sign in signs]) for sign in ("recognised", "resembled", "hidden", "cut"))
    assert weigh_evidence(*flags) == evidence


@pytest.mark.parametrize("name", TRACKERS)
def test_it_is_lost_from_the_frame_of_a_cut_and_found_in_the_frame_of_the_cut_back(name):
    shots = occlusions.cut_away(leaves=6, returns=12, length=15)
    estimates = track(tracker(name), shots)
    assert [estimate.lost for estimate in estimates] == [shot.hidden == 1 for shot in shots[1:]]
    assert centre_errors(estimates, shots)[11:].max() < 8


@pytest.mark.parametrize("scale", [0.55, 1.7])
def test_a_target_that_comes_back_at_another_size_is_found_and_fitted(scale):
    shots = occlusions.cut_away(leaves=6, returns=12, length=60, scale=scale)
    last = track(tracker("hcf-fast"), shots)[-1]
    assert not last.lost
    assert iou(last.box, shots[-1].box) > 0.75  # a box of the old size would have at most 1 / 1.7 ** 2 = 0.35


@pytest.mark.parametrize("name", TRACKERS)
def test_a_target_that_jumps_across_the_frame_without_a_cut_is_found_by_the_next_search(name):
    shots = occlusions.cut_away(leaves=6, returns=6, length=12)
    estimates = track(tracker(name), shots)
    assert estimates[5].lost
    assert not estimates[-1].lost
    assert centre_errors(estimates, shots)[-1] < 8


@pytest.mark.parametrize("name", TRACKERS)
def test_targets_that_are_lost_at_different_times_get_in_a_batch_the_boxes_that_they_get_alone(name):
    clips, batch = [occlusions.cut_away(*frames, length=9) for frames in ((2, 4), (3, 7))], new_batch(name, 2)
    for clip in clips:
        batch.add(clip[0].frame, clip[0].box)
    together = zip(*(batch.step([clip[step].frame for clip in clips]) for step in range(1, 9)), strict=True)
    assert list(map(list, together)) == [track(tracker(name), clip) for clip in clips]


@given(st.sampled_from(PHOTOS), st.floats(0.3, 1), st.integers(0, 8))
def test_dimming_or_a_small_pan_is_no_cut_but_another_picture_is(name, brightness, pan):
    picture, other = photo(name), photo(PHOTOS[PHOTOS.index(name) - 1])
    first, moved, unrelated = (
        cuts.thumbnail(on_device(np.ascontiguousarray(each, np.uint8)))
        for each in (picture[:, :-8], brightness * picture[:, pan : picture.shape[1] - 8 + pan], other)
    )
    assert cuts.change(moved, first) < 0.05
    assert cuts.change(unrelated, first) > load_config("hcf-fast").occlusion.cut_above


@given(st.lists(st.booleans(), max_size=60), st.integers(1, 5))
def test_the_memory_keeps_the_first_frame_and_the_latest_sure_ones(is_sure, every):
    def appearance(frame):
        return memory.Appearance({"layer": torch.full((1, 16, 2), float(frame))}, torch.full((1, 3), float(frame)))

    kept = memory.start(appearance(0), slots=4)
    for frame, sure in enumerate(is_sure, 1):
        memory.remember(kept, appearance(frame), torch.tensor([sure]), every)
    chosen = [frame for frame, sure in enumerate(is_sure, 1) if sure][every - 1 :: every]
    for slots in (kept.appearances.colours[0, :, 0], kept.appearances.cells["layer"][0, :, 0, 0]):
        assert slots[0] == 0
        assert set(slots.tolist()) == {0, *chosen[-3:]}
