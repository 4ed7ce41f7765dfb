import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import otbrun
from otbrun.core.box import from_file
from otbrun.metrics.frames import JudgedFrames
from tests.plain_scores import auc, overlaps
from tests.support import steady

box = st.tuples(*[st.integers(1, 60)] * 4)
pairs = st.lists(st.tuples(box, box), min_size=1, max_size=12).map(lambda rows: np.array(rows, float).swapaxes(0, 1))


def scored(boxes, truth):
    return otbrun.score(from_file(boxes), from_file(truth))


def test_a_perfect_result_misses_only_the_last_threshold():
    score = scored(steady(5), steady(5))  # an IoU of 1 is above 20 of the 21 thresholds
    assert (score.auc, score.precision, score.success, score.centre_error) == (20 / 21, 1, 1, 0)


def test_success_is_strict_and_precision_is_not():
    score = scored([[1, 1, 80, 10], [1, 1, 40, 10]], [[1, 1, 80, 10]] * 2)  # IoU 0.5, 20 pixels off
    assert (score.success, score.precision) == (0.5, 1)


@pytest.mark.parametrize("lost", [[np.nan] * 4, [0, 0, 0, 0], [5, 5, -1, 9]])
def test_a_lost_row_repeats_the_one_before(lost):
    assert scored([*steady(2), lost, lost], steady(4)).success == 1
    # After a miss it is a miss. Taking the ground truth or the first row in its place would give 4 / 5.
    hit, miss = *steady(1), *steady(1, 100)
    assert scored([hit, miss, lost, hit, lost], steady(5)).success == 3 / 5


def test_rows_are_repaired_before_the_first_becomes_the_truth():
    # So the second row repeats the wrong box, and only the first is a hit.
    assert scored([[500, 500, 5, 5], [np.nan] * 4], steady(2)).success == 0.5


def test_a_partly_nan_row_is_a_miss():
    score = scored([*steady(1), [np.nan, 40, 30, 60]], steady(2))
    assert (score.success, score.precision, score.centre_error) == (0.5, 0.5, 0)


def test_invalid_truth_is_a_success_miss_and_a_precision_hit():
    score = scored(steady(2), [*steady(1), [0, 300, 30, 60]])
    assert (score.success, score.precision, score.centre_error) == (0.5, 1, 0)


def test_only_rows_without_truth_may_be_missing():
    assert scored(steady(1), [*steady(1), [0, 0, 0, 0]]).precision == 1
    for rows in (1, 3):
        with pytest.raises(otbrun.OtbrunError, match=f"has {rows} rows for 2 frames"):
            scored(steady(rows), steady(2))


@given(pairs)
def test_iou_is_the_share_of_pixels(pair):
    def pixels(x, y, w, h):
        return {(i, j) for i in range(x, x + w) for j in range(y, y + h)}

    sets = [(pixels(*a), pixels(*b)) for a, b in zip(*pair.astype(int)[:, 1:], strict=True)]
    assert JudgedFrames(*pair, valid=None).iou[1:].tolist() == pytest.approx([len(a & b) / len(a | b) for a, b in sets])


@given(pairs)
def test_auc_is_the_mean_success_over_the_21_thresholds(pair):
    assert otbrun.score(*pair).auc == pytest.approx(auc(overlaps(*pair.tolist())))


@given(pairs, st.integers(0, 500))
def test_curves_are_monotonic_and_ignore_a_common_shift(pair, shift):
    score, moved = otbrun.score(*pair), otbrun.score(*(pair + np.array([shift, shift, 0, 0])))
    assert (np.diff(score.success_curve) <= 0).all()
    assert (np.diff(score.precision_curve) >= 0).all()
    assert (score.auc, score.precision) == (moved.auc, moved.precision)
