"""Seeds and sweeps are told by what made the runs, and never by their names."""

import json
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otbrun.core.digests import OUTPUT
from otbrun.core.method import Method
from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.sweeps import find_sweeps
from tests.support import edit_json


def scored(name, revision=1, **settings):
    return ScoredRun(name, "", SimpleNamespace(method=Method({"tracker": "t", **settings}, revision)), {}, {})


def sweeps_among(*runs):
    return [(list(sweep.values), {run.name for _, run in sweep.runs}) for sweep in find_sweeps(list(runs))]


CONFIGS = st.dictionaries(st.sampled_from("ab"), st.integers(0, 1) | st.fixed_dictionaries({"c": st.integers(0, 1)}))


@given(CONFIGS, CONFIGS)
def test_methods_are_equal_only_if_all_their_settings_are(one, other):
    assert (Method(one) == Method(other)) == (one == other) == (not Method(one).differences(Method(other)))


@pytest.mark.parametrize(
    ("theirs", "same"), [({}, True), ({"a": "1"}, True), ({"a": OUTPUT}, True), ({"a": "2"}, False)]
)
def test_a_plug_ins_file_counts_only_if_both_runs_have_read_it(theirs, same):
    assert (Method({}, sources={"a": "1"}) == Method({}, sources=theirs)) == same


def test_a_run_with_a_setting_that_the_other_lacks_is_no_seed_of_it(otbrun):
    def seeds():
        (comparison,) = json.loads(otbrun("eval", "--json").stdout)["comparisons"]
        return [(spread["name"], spread["seeds"]) for spread in comparison["seeds"]]

    for seed, name in enumerate(("first", "second")):
        otbrun("track", "--tracker", "opencv-kcf", "--seq", "west", "--seed", seed, "--name", name)
    assert seeds() == [("first", [0, 1])]
    manifest = Path("results/second/run.json")
    edit_json(manifest, config=json.loads(manifest.read_text())["config"] | {"momentum": 0.5})
    assert seeds() == []


def test_two_sweeps_may_share_a_run_and_others_are_passed_over():
    runs = [scored(f"run {a}{b}", a=a, b=b) for a, b in [(0, 0), (1, 0), (2, 0), (0, 1)]]
    strangers = scored("both", a=5, b=5), scored("revised", 2, a=3, b=0), scored("more", a=4, b=0, c=0)
    assert sweeps_among(*runs, *strangers) == [(["a"], {"run 00", "run 10", "run 20"}), (["b"], {"run 00", "run 01"})]


@given(st.integers(2, 4), st.integers(2, 3), st.randoms())
def test_a_full_grid_is_one_sweep(rows, columns, random):
    runs = [scored(f"{a}{b}", a=a, b=[b], fixed=1) for a, b in product(range(rows), range(columns))]
    ((keys, names),) = sweeps_among(*random.sample(runs, len(runs)))
    assert (sorted(keys), len(names)) == (["a", "b"], rows * columns)


def test_runs_named_by_the_user_get_their_sweeps_figure(otbrun):
    for name, shift in (("left", -9), ("right", 9)):
        otbrun("track", "--tracker", "plugins:Still", "--seq", "west", "--set", f"shift={shift}", "--name", name)
    otbrun("report", "--out", "out")
    assert [path.name for path in Path("out/figures").glob("sweep*")] == ["sweep-left.pdf"]
