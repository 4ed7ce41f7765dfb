"""Stored runs and their scores, from Python."""

import numpy as np
import pandas as pd
import pytest

import otbrun as api


def test_rows_agree_with_the_command_line_and_with_the_arrays(otbrun, otb):
    otbrun("track", "--tracker", "plugins:Wander", "--seq", "David", "--seq", "Deer", "--data", otb)
    benchmark, run = api.load_benchmark(otb), api.load_run("Wander")
    results, printed = api.evaluate(run, benchmark), otbrun.scores("--data", otb)["Wander"]
    assert pd.DataFrame(results.overall()).auc.tolist() == [printed["auc"]]
    by_sequence = pd.DataFrame(results.per_sequence()).set_index("sequence")
    assert by_sequence.precision.to_dict() == {
        name: each["precision"] for name, each in printed["per_sequence"].items()
    }

    david, frames = benchmark.sequences["David"], pd.DataFrame(results.per_frame()).query("sequence == 'David'")
    assert (frames.frame.iloc[0], frames.position.iloc[0], len(frames)) == (300, 0, 471)
    assert np.array_equal(frames[["true_x", "true_y", "true_w", "true_h"]], david.boxes)
    assert np.array_equal(frames[["x", "y", "w", "h"]], run.boxes(david))
    assert np.array_equal(run.boxes(david)[0], david.boxes[0])
    assert api.score(run.boxes(david), david).auc == pytest.approx(by_sequence.auc["David"])
    assert (frames.iou > 0.5).mean() == pytest.approx(by_sequence.success["David"])


def test_each_trial_starts_on_its_own_frame(otbrun):
    otbrun("track", "--tracker", "plugins:Still", "--seq", "east", "--protocol", "tre")
    firsts = pd.DataFrame(api.evaluate("St*", protocol="TRE").per_frame()).groupby("trial").first()
    assert firsts.frame.tolist() == [1, 2, 3, 4, 5] == list(map(int, firsts.index))
    assert firsts.x.tolist() == api.load_sequence("east").boxes[firsts.position, 0].tolist()
    with pytest.raises(api.OtbrunError, match="has no result for east"):
        api.load_run("Still").boxes(api.load_sequence("east"))


def test_published_trackers_have_rows_for_sequences_only(otbrun):
    results = api.evaluate("HCF", "nothing", attributes="OCC", published=True)
    assert (len(results.per_sequence()), results.per_frame()) == (49, [])
