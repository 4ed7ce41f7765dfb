"""Published boxes must score as the official MATLAB toolkit scores them."""

import csv
import tarfile
from pathlib import Path

import numpy as np
import pytest

from otbrun.benchmarks.labels import read_digits
from otbrun.benchmarks.recognition import open_dataset

OPE = ["HCF", "CCOT", "KCF", "MDNet", "MEEM", "Struck-rerun", "TLD-rerun", "IVT-rerun", "ATOM", "SiamRPN++"]


# The rows for one tracker and protocol: OTB2015 and its two subsets, 11 attributes, 100 targets and two curves.
# Each target also has one row of TRE's starts, and 12 of SRE's boxes.
ROWS = {"overall": 3, "attributes": 11, "sequences": 100, "curves": 2, "tre_starts": 100, "sre_boxes": 1200}


def expected(reference, name, **match):
    with (reference / f"expected_{name}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if match.items() <= row.items()]
    assert len(rows) == ROWS[name]
    return rows


@pytest.mark.parametrize(("protocol", "tracker"), [*(("OPE", name) for name in OPE), ("TRE", "CCOT"), ("SRE", "CCOT")])
def test_every_score_matches(otbrun, otb, reference, protocol, tracker):
    otbrun("import", reference / "results" / protocol / tracker, "--name", "run", "--data", otb)
    run = otbrun.scores("--protocol", protocol, "--data", otb)["run"]
    ours = {"ALL": run} | run["attributes"] | run["per_sequence"]
    for name in ("overall", "attributes", "sequences"):
        for row in expected(reference, name, protocol=protocol, tracker=tracker):
            found = ours[row.get("subset") or row["sequence"]]
            assert found["sequences"] == int(row.get("n_sequences", 1))
            official = [float(row[column]) for column in ("auc", "precision20", "success50")]
            assert [found["auc"], found["precision"], found["success"]] == pytest.approx(official, abs=1e-9), row
    for row in expected(reference, "curves", protocol=protocol, tracker=tracker):
        assert run[f"{row['curve']}_curve"] == pytest.approx(list(map(float, row["values"].split())), abs=1e-9)


def test_tre_starts_match(otb, reference):
    dataset = open_dataset(otb)
    for row in expected(reference, "tre_starts"):
        ours = [int(trial.name) for trial in dataset.benchmark.trials(dataset.sequence(row["sequence"]), "tre")]
        assert ours == list(map(int, row["start_frames"].split())), row["sequence"]


def test_sre_boxes_match(otb, reference):
    dataset = open_dataset(otb)
    for row in expected(reference, "sre_boxes"):
        ours = {trial.name: trial.box for trial in dataset.benchmark.trials(dataset.sequence(row["sequence"]), "sre")}
        assert ours[row["shift"]] == tuple(float(row[key]) for key in "xywh"), row


COLUMNS = {
    "precision20": "precision",
    "success50": "success",
    "norm_precision20": "norm_precision",
    "fps": "mean_frame_rate",
}


@pytest.mark.parametrize(
    ("folder", "benchmark", "data", "trackers"),
    [
        ("lasot", "LaSOT", "data", 2),
        ("uav123", "UAV123", "data/UAV123", 1),
        ("uav123", "UAV123_10fps", "data/UAV123_10fps", 1),
        ("tc128", "TC128", "data", 2),
        ("got10k", "GOT-10k_val", "data", 2),
    ],
)
def test_every_score_on_the_other_benchmarks_matches(otbrun, other_benchmarks, folder, benchmark, data, trackers):
    for name in ("data", "results"):
        with tarfile.open(other_benchmarks / folder / f"{name}.tar.xz") as archive:
            archive.extractall(name, filter="data")
    otbrun("import", "results", "--data", data, "--results", "runs")
    runs = otbrun.scores("--data", data, "--results", "runs")
    with (other_benchmarks / folder / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row.pop("benchmark") == benchmark]
    assert len(runs) == len({row["tracker"] for row in rows}) == trackers
    for row in rows:
        run = runs[row.pop("tracker").partition("_")[0]]
        part = {"overall": {"ALL": run}, "attribute": run["attributes"], "sequence": run["per_sequence"]}
        found = part[row.pop("scope")][name := row.pop("name")]
        assert found["sequences"] == int(row.pop("n_sequences"))
        official = {COLUMNS.get(column, column): float(value) for column, value in row.items() if value}
        assert {key: found[key] for key in official} == pytest.approx(official, abs=1e-9), name


def test_tnl2k_is_scored_by_lasots_rules_and_its_flags_are_its_boxes_without_width(
    otbrun, other_benchmarks, monkeypatch
):
    # The expected scores are from NumPy versions of the rules, whose thresholds differ from MATLAB's in the last bit.
    monkeypatch.setattr("otbrun.metrics.curves.OVERLAPS", np.arange(21) / 20)
    for name in ("annos.tar.gz", "results.tar.xz"):
        with tarfile.open(other_benchmarks / "tnl2k" / name) as archive:
            archive.extractall("tnl2k", filter="data")
    runs = otbrun.scores("--data", "tnl2k", "--tracker", "tnl2k/JointNLT-99-of-700", "--tracker", "tnl2k/annos/gt_rect")
    found = [runs[name][key] for name in ("JointNLT-99-of-700", "gt_rect") for key in ("auc", "precision")]
    assert found == pytest.approx([0.537717, 0.521562, 0.846642, 0.917169], abs=1e-6)
    for name, sequence in open_dataset(Path("tnl2k")).sequences.items():
        flags = read_digits(Path("tnl2k/annos/absent", f"{name}.txt"))[: len(sequence.truth)]
        assert sequence.absent.tolist() == flags.tolist(), name
