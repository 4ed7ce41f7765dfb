import pytest

from otbrun import load_sequence, make_tracker, score

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("tracker", "sequence", "measure", "least"),
    [
        pytest.param("block-hcf", "Jogging", "precision", 0.9, marks=pytest.mark.torch),
        pytest.param("hcf", "Skiing", "precision", 0.9, marks=pytest.mark.torch),
        pytest.param("block-hcf-plus", "CarScale", "auc", 0.65, marks=pytest.mark.torch),
        ("sp-bof", "Bird2", "success", 0.8),
        ("opencv-csrt", "Crossing", "precision", 0.9),
    ],
)
def test_trackers_follow_real_targets(otbrun, otb, tracker, sequence, measure, least):
    otbrun("track", "--tracker", tracker, "--seq", sequence, "--data", otb)
    assert otbrun.scores("--data", otb)[tracker][measure] >= least


@pytest.mark.torch
def test_a_turning_head_does_not_collapse_the_box(otbrun, otb):
    otbrun("track", "--tracker", "block-hcf-plus", "--seq", "Football1", "--data", otb)
    assert otbrun.scores("--data", otb)["block-hcf-plus"]["auc"] >= 0.75


@pytest.mark.torch
def test_a_hidden_jogger_is_not_given_up_for_her_companion(otb):
    sequence, tracker = load_sequence("Jogging-1", otb), make_tracker("block-hcf-plus")
    tracker.init(sequence.frames[130], sequence.boxes[130])
    boxes = [sequence.boxes[130]] + [tracker.update(sequence.frames[index]).box for index in range(129, 30, -1)]
    assert score(boxes, sequence.boxes[130:30:-1]).precision >= 0.9
