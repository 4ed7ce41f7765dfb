"""Each tracker with a network on a real GPU, compared with eager execution and with the CPU in float32."""

import numpy as np
import pytest
import torch

from otbrun.running.arithmetic_check import MAX_RELATIVE_ERROR, measure_relative_errors
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config
from tests import occlusions

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
TRACKERS = ["block-hcf", "block-hcf-plus", "hcf-fast", "sam-cf"]
CAPACITY = 3


def crop_clip(clip, width, height):
    return [each._replace(frame=each.frame[:height, :width].copy()) for each in clip]


def make_clips(with_cuts):
    """Five clips of different lengths and frame sizes. After a cut, only some targets need the search or SAM."""
    clips = [
        crop_clip(occlusions.from_side("left")[:14], 400, 260),
        occlusions.from_side("top", "cat")[:5],
        occlusions.from_side("right", "cup")[:8],
        crop_clip(occlusions.fast("cat")[:12], 330, 320),
        occlusions.total("face")[:3],
    ]
    if with_cuts:
        clips[1:3] = [occlusions.cut_away(2, 4, length=9), occlusions.cut_away(5, 7, length=11)]
    return clips


def track_clips(name, clips, device, precision, capacity, use_graphs=True):
    """Return all estimates, in the order of `clips`. A finished clip's row is refilled with the next clip."""
    config = load_config(name, {"precision": precision})
    batch = config.create_batch(
        Runtime(device=device, precision=config.choose_precision(device, None), capacity=capacity, masks=True)
    )
    batch.get_ready()
    if not use_graphs:
        batch._graph_runner = None
    estimates = [[] for _ in clips]
    queued = list(range(len(clips)))
    active = []
    while queued or active:
        while queued and len(active) < capacity:
            active.append(queued.pop(0))
            batch.add(*clips[active[-1]][0][:2])
        frames = [clips[index][len(estimates[index]) + 1].frame for index in active]
        for index, estimate in zip(active, batch.step(frames), strict=True):
            estimates[index].append(estimate)
        for row, index in reversed(list(enumerate(active))):
            if len(estimates[index]) == len(clips[index]) - 1:
                batch.remove(row)
                active[row] = active[-1]
                active.pop()
    return [estimate for clip_estimates in estimates for estimate in clip_estimates]


def assert_estimates_close(actual, expected, max_pixels):
    np.testing.assert_allclose([each.box for each in actual], [each.box for each in expected], atol=max_pixels)
    assert [each.lost for each in actual] == [each.lost for each in expected]


def test_arithmetic_check_passes():
    assert max(measure_relative_errors("cuda").values()) < MAX_RELATIVE_ERROR


@pytest.mark.parametrize("capacity", [1, CAPACITY])
@pytest.mark.parametrize("name", TRACKERS)
def test_float16_matches_cpu(name, capacity, caplog):
    clips = make_clips(with_cuts=False)
    actual = track_clips(name, clips, "cuda", "auto", capacity)
    assert_estimates_close(actual, track_clips(name, clips, "cpu", "float32", 1), max_pixels=1.5)
    assert not caplog.records


@pytest.mark.parametrize("name", TRACKERS)
def test_batched_graphs_match_eager_single_targets(name, caplog):
    clips = make_clips(with_cuts=True)
    actual = track_clips(name, clips, "cuda", "float32", CAPACITY)
    assert_estimates_close(actual, track_clips(name, clips, "cuda", "float32", 1, use_graphs=False), max_pixels=0.3)
    assert not caplog.records
