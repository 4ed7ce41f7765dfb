import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from otbrun.benchmarks.recognition import benchmark_named
from otbrun.core.config import SHIPPED
from otbrun.experiments.definition import load_experiment
from otbrun.experiments.figures import check_figures
from otbrun.experiments.runner import ExperimentRunner
from tests import layouts
from tests.plain_scores import TRUTH, auc, overlaps
from tests.support import boxes_of, fake_otb


@pytest.mark.parametrize("path", sorted((SHIPPED / "experiments").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_experiments_load_and_name_a_real_baseline(path, tmp_path):
    experiment, entries = load_experiment(path, tmp_path)
    names = [variant.name for variants in entries for variant in variants]
    assert experiment.baseline in names
    assert not {name.casefold() for name in names} & {name.casefold() for name in experiment.imported}
    fake_otb(tmp_path / "data/otb", benchmark_named("otb2015").names.require("Deer"))
    for key in experiment.benchmarks[1:]:
        layouts.build(tmp_path / "data" / key, key, frames=False)
    runner = ExperimentRunner(
        experiment.model_copy(update={"data": [tmp_path / "data"]}), entries, tmp_path / "results"
    )
    check_figures(experiment, runner.names(), runner.datasets)
    benchmarks = [dataset.benchmark for dataset in runner.datasets]
    assert experiment.appearance.checked(runner.names(), benchmarks).highlight == experiment.highlight
    assert len({name.casefold() for name in runner.names()}) == len(runner.names())


def test_it_runs_what_is_missing_and_reports_the_spread_over_seeds(otbrun):
    Path("e.yaml").write_text("trackers: [plugins:Wander]\nseeds: [0, 1]\nsequences: west\nimported: [MEEM]\n")
    result = otbrun("run", "e.yaml")
    assert "Mean over seeds" in result.stdout
    assert "MEEM: not imported" in result.stderr
    assert boxes_of("results/Wander_seed=0") != boxes_of("results/Wander_seed=1")
    first, second = (
        auc(overlaps(np.loadtxt(f"results/Wander_seed={seed}/datasets/clips/west.txt", delimiter=","), TRUTH["west"]))
        for seed in (0, 1)
    )
    deviation = abs(first - second) / 2**0.5  # the sample standard deviation of two values
    assert f" & {(first + second) / 2:.3f} & {deviation:.3f} & " in Path("results/reports/e/seeds.tex").read_text()
    assert otbrun("run", "e.yaml").stderr.count("1 already done") == 2


def test_a_sweep_chooses_on_one_subset_and_reports_on_the_rest(otbrun):
    Path("e.yaml").write_text(
        "trackers:\n- {tracker: 'plugins:Still', sweep: {shift: [-15, 0, 15]}}\nchoose_on: {sequences: [east]}\n"
    )
    result = otbrun("run", "e.yaml")
    # The target of "east" moves to the right. On all three clips together, a shift of 15 would not be chosen.
    assert "Chose Still_shift=15" in result.stderr
    assert Path("results/reports/e/figures/sweep-Still-tuning.pdf").exists()
    assert "2 held-out sequences" in result.stdout
    assert list(boxes_of("results/Still_shift=0")) == ["datasets/clips/east.txt"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trackers: [sp-bof]\nseed: 1", "did you mean 'seeds'"),
        ("trackers: [sp-bof, {tracker: hcf, sweep: {theta1: [2, -1]}}]", "theta1 is -1"),
        ("trackers: [sp-bof, sp-bof]", "two runs would be named"),
        ("trackers: [sp-bof]\nbaseline: spbof", "did you mean 'sp-bof'"),
        ("trackers: [sp-bof]\nlabels: {spbof: Ours}", "e.yaml: 'spbof' is not one of the runs"),
        ("trackers: [sp-bof]\ncolours:\n  sp-bof: #ff0000", "put it in quotes"),
        ("trackers: [sp-bof]\npublished: true", "no published scores"),
        ("trackers: [sp-bof]\nfigures: {a: {plots: sucess}}", "did you mean 'success'"),
        ("trackers: [sp-bof]\nfigures: {a: {frames: {eats: 1}}}", "did you mean 'east'"),
        ("trackers: [sp-bof]\nfigures: {a: {}}", "give either 'plots'"),
        ("trackers: [sp-bof]\nfigures: {../a: {plots: success}}", "should match pattern"),
        (f"trackers: [{{tracker: hcf, sweep: {{a: {[1] * 40}, b: {[1] * 40}}}}}]", "limit of 1000"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_work(otbrun, text, message):
    Path("e.yaml").write_text(text)
    assert message in otbrun.refuses("run", "e.yaml")
    assert not Path("results").exists()


def test_a_sequence_that_cannot_start_is_named_once_and_the_rest_is_reported(otbrun, clips):
    shutil.copytree(clips, "clips")
    shutil.rmtree("clips/west/img")
    Path("e.yaml").write_text("trackers: [plugins:Wander]\nseeds: [0, 1]\nsequences: [west, north]")
    result = otbrun("run", "e.yaml", "--data", "clips", status=1)
    assert result.stderr.count("Failed: west") == 1
    assert "1 of 2 chosen sequences" in result.stdout


def test_a_sweep_takes_a_pattern_of_checkpoints_and_chooses_on_another_data_set(otbrun, clips):
    for name, clip in (("val", "east"), ("test", "west")):
        shutil.copytree(clips / clip, f"{name}/{clip}")
    Path("ckpt").mkdir()
    for epoch, shift in ((5, -15), (10, 15), (40, 0)):
        Path(f"ckpt/ep{epoch}.npz").write_text(str(shift))
    Path("pt.py").write_text(
        "from pathlib import Path\nfrom plugins import Still\n"
        "def PT(checkpoint): return Still(shift=int(Path(checkpoint).read_text()))"
    )
    entry = "trackers: [{tracker: 'pt:PT', sweep: {checkpoint: %s}}]\ndata: test\nchoose_on: {data: val}"
    Path("e.yaml").write_text(entry % "ckpt/ep*.npz")
    result = otbrun("run", "e.yaml")
    # The target of "east" moves to the right, so epoch 10's shift of 15 is best there. On "west" it is the worst.
    assert re.search(r"Chose \S+ep10\S+ by auc on 1 val sequences: \S+ep5\S+ .*ep10.*ep40", result.stderr)
    assert ["ep10" in str(path) for path in Path("results").glob("*/datasets/test")] == [True]
    Path("e.yaml").write_text(entry % "ckpt/*.pth")
    assert "no file matches 'ckpt/*.pth'" in otbrun.refuses("run", "e.yaml")


def test_the_benchmark_that_chose_the_settings_is_left_out_of_the_report(otbrun):
    for key in ("got10k-val", "dtb70"):
        layouts.build(Path(key), key)
    Path("e.yaml").write_text(
        "trackers: [{tracker: 'plugins:Still', sweep: {shift: [9, 0]}}]\nchoose_on: {benchmark: got10k-val}"
    )
    result = otbrun("run", "e.yaml", "--data", "dtb70", "--data", "got10k-val")
    assert "Chose Still_shift=0 by ao" in result.stderr
    assert ("2 of 70 DTB70" in result.stdout, "GOT-10k" in result.stdout) == (True, False)
