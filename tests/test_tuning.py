"""The rules of benchmarks/tuning.py, which decide whether a change of settings is kept."""

import json

import numpy as np
import pytest

from benchmarks.tuning import FOLDS, clip_score, frame_scores, held_out_gains, source_video
from otbrun.trackers.registry import load_config
from tests.support import tracker_cases


def test_clips_of_one_video_count_as_one():
    names = ["Woman", "Woman-pan", "Woman-cut", "Jogging-1", "Jogging-2", "car16_1", "car16_2-pan", "Bird1", "Bird2"]
    assert set(map(source_video, names)) == {"Woman", "Jogging", "car16", "Bird1", "Bird2"}


def test_a_gain_on_one_lucky_video_is_no_gain_on_held_out_ones():
    present = np.full(3 * FOLDS, 0.5)
    lucky = present - 0.01
    lucky[0] = 0.9
    assert lucky.mean() > present.mean()
    # The lucky video's own fold is chosen for without it, and keeps the present value. All others switch, and lose.
    expected = [0 if video % FOLDS == 0 else -0.01 for video in range(3 * FOLDS)]
    np.testing.assert_allclose(held_out_gains(np.array([present, lucky])), expected)
    np.testing.assert_allclose(held_out_gains(np.array([present, present + 0.01])), 0.01)


def test_a_frame_without_the_target_scores_only_if_it_is_flagged():
    box, absent = [10.0, 10, 20, 20], [np.nan] * 4
    scores = frame_scores(np.array([box] * 3), [False, True, False], np.array([box, absent, absent]))
    np.testing.assert_allclose(scores, [20 / 21, 1, 0])


@pytest.mark.parametrize("tracker", tracker_cases("sp-bof", "hcf-fast"))
def test_plain_and_batched_trackers_can_be_scored(clips, tracker):
    method = json.dumps({"config": load_config(tracker).model_dump(mode="json")})
    # In five steps of 3 pixels, a box of 56 that never moved would have a mean IoU of 0.73. The most is 20 / 21.
    assert 0.8 < clip_score(method, clips, "east", starts=2, most_frames=6) <= 20 / 21
