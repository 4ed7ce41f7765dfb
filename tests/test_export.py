import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

from otbrun.benchmarks.recognition import benchmark_named, open_dataset
from otbrun.core.boxfile import write_boxes
from tests import layouts
from tests.support import fake_otb
from tests.test_import import save_mat

OTB = benchmark_named("otb2015")
FORMATS = ["matlab", "got10k", "pysot", "pytracking"]


def noisy_run(data, repeats=1):
    """With lost rows, which the toolkits treat differently."""
    random = np.random.default_rng(0)
    for repeat in range(repeats):
        for name, sequence in open_dataset(Path(data)).sequences.items():
            boxes = sequence.truth + random.normal(0, 4, sequence.truth.shape).round(2)
            boxes[0], boxes[3], boxes[5] = sequence.truth[0], np.nan, 0
            write_boxes(Path("raw", f"run_{repeat:03d}" if repeats > 1 else "run", f"{name}.txt"), boxes)


def round_trip(otbrun, data, toolkit, *options):
    otbrun("export", "run", "--format", toolkit, "--out", toolkit, "--data", data, *options)
    otbrun("import", toolkit, "--name", toolkit, "--data", data)
    scores = otbrun.scores("--data", data, *options)
    for key in scores["run"].keys() - {"fps", "timing", "method", "centre_error", "attributes", "per_sequence"}:
        assert scores[toolkit][key] == scores["run"][key], key


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("form", ["otb", "lasot", "uav123", "tc128", "got10k-val"])
def test_each_export_imported_again_scores_the_same(otbrun, form, repeats):
    if form == "otb":
        fake_otb(Path("data"), [t for name in ("Jogging", "Human4", "Tiger1") for t in OTB.names.require(name)])
    else:
        layouts.build(Path("data"), form, frames=False)
    noisy_run("data", repeats)
    otbrun("import", "raw", "--data", "data")
    for toolkit in FORMATS:
        round_trip(otbrun, "data", toolkit)


@pytest.mark.parametrize("protocol", ["tre", "sre"])
def test_tre_and_sre_go_to_matlab_and_back(otbrun, clips, protocol):
    otbrun("track", "--tracker", "plugins:Wander", "--name", "run", "--seq", "east", "--protocol", protocol)
    round_trip(otbrun, clips, "matlab", "--protocol", protocol)
    last = loadmat("matlab/east_run.mat", simplify_cells=True)["results"][-1]
    # A TRE trial needs 20 frames, so the last starts on frame 5 of 24. SRE's trials all have the whole clip.
    assert (last["type"], last["startFrame"], last["len"]) == (
        ("rect", 5, 20) if protocol == "tre" else ("rect", 1, 24)
    )
    assert "no format for" in otbrun.refuses("export", "run", "--format", "pysot", "--out", "x", "--protocol", protocol)


def test_an_affine_results_inverted_box_is_not_repaired_on_the_way(otbrun):
    fake_otb(Path("data"), OTB.names.require("Deer"))
    rows = np.tile([65.5, 70.5, 30 / 32, 0, 0, 60 / 32], (71, 1))
    rows[-1, 2] *= -1
    Path("run").mkdir()
    save_mat("run/Deer_IVT.mat", {"type": "ivtAff", "res": rows, "tmplsize": [32, 32]})
    otbrun("import", "run", "--data", "data")
    round_trip(otbrun, "data", "pysot")
    assert otbrun.scores("--data", "data")["pysot"]["success"] == 70 / 71  # a repair would make the last row a hit


def test_each_toolkit_gets_its_own_names(otbrun):
    fake_otb(Path("data"), [target for name in ("Human4", "Jogging-2") for target in OTB.names.require(name)])
    noisy_run("data")
    for toolkit in FORMATS:
        otbrun("export", "raw/run", "--format", toolkit, "--out", toolkit, "--data", "data")
    assert [sorted(path.name for path in Path(toolkit).iterdir()) for toolkit in FORMATS] == [
        ["Human4-2_run.mat", "Jogging-2_run.mat"],
        ["Human4.txt", "Jogging.2.txt"],
        ["Human4-2.txt", "Jogging-2.txt"],
        ["Human4_2.txt", "Jogging_2.txt"],
    ]
    assert "already exists" in otbrun.refuses(
        "export", "raw/run", "--format", "pysot", "--out", "matlab", "--data", "data"
    )
    assert benchmark_named("tc128").spelling("Yo-yos_ce1", "pytracking") == "tpl_Yo_yos_ce1"


@pytest.fixture
def got10k(monkeypatch):
    """Its experiments, which would otherwise download OTB and draw plots."""
    from got10k import datasets, experiments

    monkeypatch.setattr(datasets.OTB, "_download", lambda *_: None)
    for experiment in (experiments.ExperimentOTB, experiments.ExperimentGOT10k):
        monkeypatch.setattr(experiment, "plot_curves", lambda *_: None)
    return experiments


@pytest.mark.filterwarnings("ignore")  # got10k leaves files open
def test_got10k_itself_scores_an_otb_export(otbrun, got10k):
    targets = [target for name in ("Jogging", "Human4", "Tiger1") for target in OTB.names.require(name)]
    for target in targets:
        (folder := fake_otb(Path("data"), [target]) / target.folder / "img").mkdir(exist_ok=True)
        for number in range(1, target.numbers.stop):
            (folder / f"{number:04d}.jpg").touch()
    noisy_run("data")
    otbrun("export", "raw/run", "--format", "got10k", "--out", "theirs/OTB2015/run", "--data", "data")
    theirs = got10k.ExperimentOTB("data", result_dir="theirs").report(["run"])["run"]["seq_wise"]
    ours = otbrun.scores("--tracker", "raw/run", "--data", "data")["run"]["per_sequence"]
    for name in ("Jogging-1", "Jogging-2", "Human4-2"):
        found = theirs[OTB.spelling(name, "got10k")]
        assert (found["success_score"], found["precision_score"]) == pytest.approx(
            (ours[name]["auc"], ours[name]["precision"])
        )
    # got10k counts Tiger1's first five frames too.
    assert theirs["Tiger1"]["success_score"] == pytest.approx((349 * ours["Tiger1"]["auc"] + 5 * 20 / 21) / 354)


@pytest.mark.filterwarnings("ignore")
def test_got10k_itself_scores_a_got10k_export(otbrun, got10k):
    layouts.build(Path("data"), "got10k-val")
    otbrun("track", "--tracker", "plugins:Wander", "--name", "run", "--data", "data")
    otbrun("export", "run", "--format", "got10k", "--out", "theirs/GOT-10k/run", "--data", "data")
    theirs = got10k.ExperimentGOT10k("data", result_dir="theirs").report(["run"])["run"]["overall"]
    ours = otbrun.scores("--data", "data")["run"]
    assert [theirs[key] for key in ("ao", "sr", "speed_fps")] == pytest.approx(
        [ours[key] for key in ("ao", "sr50", "mean_frame_rate")]
    )


def test_got10ks_submission(otbrun, monkeypatch):
    monkeypatch.setenv("OTBRUN_DATA", str(layouts.build(Path("data"), "got10k-test")))
    (first, second), export = (
        layouts.NAMES["got10k-test"],
        ("export", "Still", "--format", "got10k-server", "--out", "a.zip"),
    )
    otbrun("track", "--tracker", "plugins:Still", "--seq", first)
    assert f"has no result for {second}" in otbrun.refuses(*export)
    otbrun("track", "--tracker", "plugins:Still")
    assert "--format got10k-server" in otbrun.refuses("eval")
    # Of the 178 sequences that are missing, it names 12.
    assert "and 166 more, and the server needs all 180" in otbrun.refuses(*export)
    assert not Path("a.zip").exists()
    benchmark = benchmark_named("got10k-test")
    monkeypatch.setattr(benchmark, "targets", benchmark.targets[:2])  # as if it had no more than these
    otbrun(*export)
    with zipfile.ZipFile("a.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist() if not name.endswith("/")}
    assert set(files) == {f"{name}/{name}_{end}.txt" for name in (first, second) for end in ("001", "time")}
    assert files[f"{first}/{first}_001.txt"] == "50.000,40.000,30.000,60.000\n" * 100
    assert re.fullmatch(r"(\d+\.\d{8}\n){100}", files[f"{first}/{first}_time.txt"])
    assert "on 2 GOT-10k test sequences" in otbrun("import", "a.zip").stdout

    Path("a.zip").unlink()
    Path("data/test", first, "00000100.jpg").unlink()
    otbrun("track", "--tracker", "plugins:Still", "--seq", first, "--force")
    assert f"the server expects another number of frames for {first}, such as 100" in otbrun.refuses(*export)
    assert not Path("a.zip").exists()


@pytest.mark.parametrize("toolkit", FORMATS)
def test_sequences_that_are_named_like_side_files_are_kept(otbrun, clips, toolkit):
    names = ["cat", "cat_time", "cat_frames", "dog_gt", "dog_confidence"]
    for name in names:
        shutil.copytree(clips / "west", f"data/{name}")
    otbrun("track", "--tracker", "plugins:Wander", "--name", "run", "--data", "data", "--jobs", 1)
    round_trip(otbrun, "data", toolkit)
    ours, back = (otbrun.scores("--data", "data")[run]["per_sequence"] for run in ("run", toolkit))
    assert set(back) == set(names)
    if toolkit != "pysot":  # which keeps no times
        assert back["cat"]["fps"] == pytest.approx(ours["cat"]["fps"], rel=0.05)
