import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.published import FOLDER
from tests import layouts
from tests.plain_scores import auc, overlaps
from tests.support import ROOT, pdf_text, steady


@pytest.fixture
def mine(otbrun, otb, monkeypatch):
    """A run on Woman, which is in OTB2013, and on Bird2, which is not."""
    monkeypatch.setenv("OTBRUN_DATA", str(otb))
    for name, rows in (("Woman", 597), ("Bird2", 99)):
        write_boxes(Path("results/mine", f"{name}.txt"), steady(rows))


def rankings(otbrun, *arguments):
    found = json.loads(otbrun("eval", "--json", "--published", *arguments).stdout)["comparisons"]
    return {comparison["label"]: set(comparison["ranking"]) for comparison in found}


@pytest.mark.slow
def test_the_shipped_files_are_what_the_script_makes(otb, reference, other_benchmarks, tmp_path):
    script = ROOT / "scripts/make_published_scores.py"
    subprocess.check_call([sys.executable, script, otb, reference, other_benchmarks, tmp_path])
    made = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert made == {
        path.name: path.read_text() for path in FOLDER.glob("*.csv") if path.stem not in ("trackers", "reported")
    }


def test_the_shipped_files_are_small():
    assert sum(path.stat().st_size for path in FOLDER.glob("*.csv")) < 3_000_000


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("lasot", {"OSTrack-256-rerun": 0.684618, "SMAT-rerun": 0.618679}),
        ("uav123", {"SiamFDB": 0.649314}),
        ("dtb70", {"NanoTrackV3": 0.628774, "SiamAPN++-rerun": 0.593730, "LightTrack-rerun": 0.590799}),
        ("nfs", {"SiamBAN": 0.594679, "DiMP50": 0.618087, "FCOT": 0.635875}),
        ("tnl2k", {"JointNLT-rerun": 0.537719}),  # with NumPy's thresholds in place of MATLAB's, 0.537717
        (None, {"SiamFDB": 0.703984, "SiamBAN": 0.695808, "Ocean-online": 0.684020}),
    ],
)
def test_recent_baselines_have_the_auc_that_independent_code_gives_their_boxes(otbrun, form, expected):
    data = layouts.build(Path("data"), form, frames=False) if form else "nothing"
    scores = otbrun.scores("--published", "--data", data)
    assert {name: scores[name]["auc"] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_published_scores_are_not_ranked_beside_a_run_on_edited_ground_truth(otbrun, mine, otb):
    for name in ("Woman", "Bird2"):  # saved another way, which is no edit
        write_boxes(
            Path("data", name, "groundtruth_rect.txt"), truth := read_boxes(otb / name / "groundtruth_rect.txt")
        )
    chosen = ("--data", "data", "--tracker", "mine", "--tracker", "HCF", "--seq", "Woman", "--seq", "Bird2")
    assert rankings(otbrun, *chosen) == {"OPE on Bird2, Woman": {"mine", "HCF"}}
    truth[50] += 1
    write_boxes(Path("data/Bird2/groundtruth_rect.txt"), truth)
    assert rankings(otbrun, *chosen) == {
        "OPE on Bird2, Woman": {"mine"},
        "OPE on 1 of 2 chosen sequences": {"mine", "HCF"},
    }
    assert "Bird2: the ground truth is not the official one" in otbrun("eval", "--json", "--published", *chosen).stderr


@pytest.mark.parametrize("protocol", ["OPE", "TRE", "SRE"])
def test_the_scores_are_the_official_toolkits(otbrun, reference, protocol):
    ours = otbrun.scores("--published", "--protocol", protocol, "--data", "nothing")
    with (reference / "expected_overall.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["protocol"] == protocol]
    assert len(rows) == 3 * (10 if protocol == "OPE" else 1)  # three subsets, for ten trackers or for C-COT alone
    for row in rows:
        found = ours[row["tracker"]] if row["subset"] == "ALL" else ours[row["tracker"]]["attributes"][row["subset"]]
        official = [float(row[column]) for column in ("auc", "precision20", "success50")]
        assert [found["auc"], found["precision"], found["success"]] == pytest.approx(official, abs=1e-9), row


def test_the_otb_authors_curves_give_their_figures_with_no_data_or_results(otbrun):
    scm = otbrun.scores("--published", "--data", "nothing")["SCM"]
    assert (round(scm["auc"], 3), round(scm["precision"], 3), scm["sequences"]) == (0.499, 0.649, 51)
    assert (scm["method"], scm["centre_error"], scm["norm_precision_curve"]) == ("published", None, None)
    assert "nan" not in otbrun("eval", "--published", "--data", "nothing", "--no-plots").stdout
    assert not Path("results").exists()


def test_a_third_partys_rerun_is_used_only_where_the_otb_authors_have_no_curves(otbrun, mine):
    assert rankings(otbrun, "--tracker", "mine", "--tracker", "Struck") == {
        "OPE on 2 of 100 OTB2015 sequences": {"mine", "Struck-rerun"},
        "OPE on 1 of 51 OTB2013 sequences": {"mine", "Struck"},
    }


def test_published_trackers_never_shrink_a_common_comparison(otbrun, mine):
    ((label, names),) = rankings(otbrun, "--common").items()
    assert (label, "HCF" in names, "SCM" in names) == ("OPE on 2 of 100 OTB2015 sequences", True, False)
    assert "SCM" in otbrun("eval", "--published", "--common", "--no-plots").stderr


def test_a_stored_run_and_a_published_tracker_may_share_a_name(otbrun, mine, otb):
    Path("results/mine").rename("results/HCF")
    scores = otbrun.scores("--published", "--seq", "Woman")
    stored = auc(overlaps(steady(597), read_boxes(otb / "Woman/groundtruth_rect.txt")))
    official = 0.705830741007  # the MATLAB toolkit's AUC for HCF's boxes on Woman
    assert [scores["HCF"]["auc"], scores["HCF-published"]["auc"]] == pytest.approx([stored, official], abs=1e-9)
    Path("results/HCF").rename("results/hcf")
    assert set(otbrun.scores("--published", "--tracker", "hcf", "--tracker", "HCF")) == {"hcf", "HCF"}


def test_a_published_baseline(otbrun, mine):
    assert "Difference from KCF (published)" in otbrun("eval", "--published", "--baseline", "KCF", "--no-plots").stdout
    assert "add --published" in otbrun.refuses("eval", "--baseline", "KCF")


def test_ones_own_data_has_no_published_scores(otbrun):
    assert "no published scores are shipped" in otbrun.refuses("eval", "--published")


def test_an_experiment_gives_its_named_figures_and_one_table_of_all_sequences(otbrun, otb):
    Path("e.yaml").write_text(
        "trackers: [plugins:Wander]\nseeds: [0, 1]\nsequences: [Bird2, Deer]\npublished: [HCF, MIL]\n"
        "columns: success\nlabels: {Wander: Ours}\norder: [Wander, MIL]\nfigures:\n"
        "  curves: {plots: [success, precision], trackers: [Wander, HCF]}\n"
        "  frames: {frames: {Bird2: [13, 58], Deer: 7}}\n"
    )
    otbrun("run", "e.yaml", "--data", otb)
    table = Path("results/reports/e/sequences-success.tex").read_text()
    assert "Sequence & Ours & MIL & HCF" in table
    assert r" &  & {\scriptsize (published)} & {\scriptsize (published)}" in table
    assert [" & -- & " in line for line in table.splitlines() if line.startswith(("Bird2", "Deer"))] == [True, False]
    curves, frames = (pdf_text(f"results/reports/e/figures/{name}.pdf") for name in ("curves", "frames"))
    assert (curves.count("] Ours"), curves.count("HCF (published)"), curves.count("MIL")) == (2, 2, 0)
    assert all(text in frames for text in ("Bird2 #13", "Bird2 #58", "Deer #7", "Ours"))
