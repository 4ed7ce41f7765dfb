import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otbrun
from otbrun.core.box import Box
from otbrun.data.clip import generate_clip
from otbrun.trackers.batching.rows import map_tensors
from otbrun.trackers.block_hcf_plus.size import SizeEstimator
from otbrun.trackers.correlation.settings import CorrelationSettings
from otbrun.trackers.registry import load_config
from otbrun.vision.patches import cell_centres
from tests import occlusions
from tests.support import centre_errors, track


@pytest.fixture(scope="module")
def tracker():
    return otbrun.make_tracker("block-hcf-plus")


@pytest.mark.parametrize(
    ("scenario", "cast"),
    [
        (occlusions.slow, "cup"),
        (occlusions.fast, "cat"),
        (occlusions.total, "face"),
        (occlusions.total, "cup"),
        (occlusions.leaving, "cat"),
        (occlusions.leaving, "face"),
    ],
)
def test_occlusion_is_flagged_and_the_target_found_again(tracker, scenario, cast):
    shots = scenario(cast)
    estimates = track(tracker, shots)
    assert min(occlusions.precision_and_recall(estimates, shots)) >= 0.9
    assert centre_errors(estimates, shots)[-5:].max() < 8
    assert not estimates[-1].lost
    lost = {estimate.lost for estimate, shot in zip(estimates, shots[1:], strict=True) if shot.hidden == 1}
    assert lost == (set() if scenario is occlusions.slow else {True})  # the slow occluder never hides all of it


@pytest.mark.parametrize("side", occlusions.SIDES)
def test_the_covered_block_stays_flagged_and_the_size_is_held(tracker, side):
    estimates = track(tracker, occlusions.from_side(side))
    assert not any(estimate.occluded for estimate in estimates[:14])
    assert all(side in estimate.hidden_blocks for estimate in estimates[14:])
    # In a frame where it does not recognise the target, it flags all four blocks. Otherwise it flags only this one.
    assert {estimate.hidden_blocks for estimate in estimates[14:]} - {tuple(occlusions.SIDES)} == {(side,)}
    assert len({estimate.box[2:] for estimate in estimates[13:]}) == 1


@pytest.mark.parametrize("last", [(96, 108), (36, 40), (84, 56)])
def test_it_follows_size_and_shape(tracker, last):
    path = [Box.around(240, 160, *size) for size in np.geomspace((60, 66), last, 40)]
    np.testing.assert_allclose(track(tracker, list(generate_clip(path, [None] * 40)))[-1].box[2:], last, rtol=0.12)


SETTINGS = load_config("hcf-fast", {"sizing.pull": 0, "sizing.aspect_rate": 1})


def blob(size):
    """Features of an elliptical target: its inside, and a ring at its edge."""
    places = cell_centres(48, torch.device("cpu"))
    radius = 2 * torch.hypot(places[None] / size[0], places[:, None] / size[1])
    return {"layer": torch.stack([(8 * (1 - radius)).sigmoid(), (-20 * (1 - radius).square()).exp()])[None]}


@given(st.floats(0.75, 1.3), st.floats(0.75, 1.3))
def test_a_few_steps_find_the_new_width_and_height(wider, taller):
    sizer, size, middle = SizeEstimator(SETTINGS, torch.device("cpu")), torch.full((1, 2), 0.3), torch.zeros(1, 2)
    state, truth = sizer.start(blob(size[0]), size), 0.3 * torch.tensor([wider, taller])
    state = map_tensors(torch.clone, state)
    for _ in range(8):
        size = size * sizer.update(state, sizer.sample(blob(truth), middle, size), torch.tensor([True]), torch.zeros(1))
    np.testing.assert_allclose(size[0], truth, rtol=0.02)


def test_with_every_part_off_it_is_hcf():
    hcf = load_config("hcf", {"train_window": 2}).model_dump()
    shared = {key: hcf[key] for key in CorrelationSettings.model_fields}
    shared["layers"] = {
        name: {"weight": layer["weight"], "channels": layer["channels"]} for name, layer in hcf["layers"].items()
    }
    shared["layers"]["dino7"] = {"weight": 0}
    parts = {"sizing.enabled": False, "occlusion.enabled": False}
    parts |= {"motion_sigma": None, "first_frame_share": 0, "relative_regularisation": 0}
    shots = occlusions.from_side("top")
    ours = track(otbrun.make_tracker("block-hcf-plus", **shared, **parts), shots)
    theirs = track(otbrun.make_tracker("hcf", train_window=2, eta_warmup=hcf["eta_clear"]), shots)
    assert [each.box for each in ours] == [each.box for each in theirs]
