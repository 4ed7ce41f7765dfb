import json
import subprocess
import sys
from statistics import mean, pstdev

import pytest

from otbrun.benchmarks.catalogue import catalogue
from otbrun.core.boxfile import write_boxes
from tests.support import fake_otb, steady

OCC = [target for target in catalogue("otb2015") if "OCC" in target.tags]


@pytest.fixture
def add_run(otbrun, tmp_path, monkeypatch):
    monkeypatch.setenv("OTBRUN_DATA", str(fake_otb(tmp_path / "otb", OCC)))

    def add(name, targets, shift=lambda index: 0):
        for index, target in enumerate(targets):
            write_boxes(tmp_path / "results" / name / f"{target.name}.txt", steady(len(target.numbers), shift(index)))

    return add


def test_a_partial_run_is_labelled_and_the_others_are_still_scored_on_all_sequences(otbrun, add_run, tmp_path):
    add_run("whole", OCC, lambda index: 3)
    add_run("short", OCC[:1])
    complete, partial = otbrun("eval", "--attr", "OCC").stdout.split("OPE on 1 of 49 OCC sequences (partial)")
    assert "OPE on 49 OCC sequences" in complete
    assert "short" not in complete
    assert partial.index("short") < partial.index("whole")
    plots = {path.name for path in (tmp_path / "results/plots").iterdir()}
    assert {"ope_OCC_success.pdf", "ope_OCC_1-of-49_precision.png"} < plots
    assert {name: run["sequences"] for name, run in otbrun.scores().items()} == {"whole": 49, "short": 1}
    assert {run["sequences"] for run in otbrun.scores("--common").values()} == {1}


def test_a_result_of_the_wrong_length_names_its_file(otbrun, add_run, tmp_path):
    write_boxes(tmp_path / "results/run/Woman.txt", steady(596))
    assert "Woman.txt: has 596 rows for 597 frames" in otbrun.refuses("eval")


def test_any_folder_of_box_files_is_a_run(otbrun, add_run, tmp_path):
    write_boxes(tmp_path / "elsewhere/jogging_1.txt", steady(307))
    assert list(otbrun.scores("--tracker", "elsewhere")["elsewhere"]["per_sequence"]) == ["Jogging-1"]


def test_a_later_format_is_refused(otbrun, add_run, tmp_path):
    add_run("run", OCC[:1])
    (tmp_path / "results/run/run.json").write_text('{"format": 2}')
    assert "upgrade" in otbrun.refuses("eval")


def test_intervals_tell_a_gain_from_noise(otbrun, add_run):
    add_run("base", OCC, lambda index: 6)
    add_run("steady", OCC, lambda index: 4)
    add_run("noisy", OCC, lambda index: 1 if index % 2 else 12)
    (comparison,) = json.loads(otbrun("eval", "--baseline", "base", "--json").stdout)["comparisons"]
    steady_gain, noisy = (comparison["differences"][name] for name in ("steady", "noisy"))
    assert 0 < steady_gain["auc"]["low"] <= steady_gain["auc"]["mean"] <= steady_gain["auc"]["high"]
    assert noisy["auc"]["low"] < 0 < noisy["auc"]["high"]
    # A box 30 wide that is 1, 4, 6 or 12 pixels off has an IoU of 29/31, 26/34, 24/36 or 18/42, which is above 19, 16,
    # 14 or 9 of the 21 thresholds. The first frame is the ground truth in every run, so it gains nothing.
    share = {target.name: 1 - 1 / len(target.numbers) for target in OCC}
    assert steady_gain["auc"]["mean"] == pytest.approx((16 - 14) / 21 * mean(share.values()))
    gains = {name: ((19 if index % 2 else 9) - 14) / 21 * share[name] for index, name in enumerate(share)}
    centre, reach = mean(gains.values()), 1.96 * pstdev(gains.values()) / len(gains) ** 0.5
    assert noisy["auc"]["mean"] == pytest.approx(centre)
    # Over 49 sequences, a 95% bootstrap interval is close to the normal one. A 90% interval would be 0.01 further in.
    assert [noisy["auc"]["low"], noisy["auc"]["high"]] == pytest.approx([centre - reach, centre + reach], abs=0.003)
    ranked = sorted(gains, key=gains.get)
    assert noisy["wins"] == pytest.approx({name: gains[name] for name in ranked[-3:]})
    assert noisy["losses"] == pytest.approx({name: gains[name] for name in ranked[:3]})
    assert "too few sequences" in otbrun("eval", "--baseline", "base", "--seq", "Woman", "--no-plots").stdout


def test_fps_is_frames_over_total_time(otbrun, add_run, tmp_path):
    add_run("run", OCC[:2])
    (details := tmp_path / "results/run/details").mkdir()
    for target, seconds in zip(OCC, (1, 9), strict=False):
        (details / f"{target.name}.json").write_text(json.dumps({"seconds": seconds, "timing": "single, cpu"}))
    assert otbrun.scores()["run"]["fps"] == sum(len(target.numbers) for target in OCC[:2]) / 10
    (details / f"{OCC[0].name}.json").write_text(json.dumps({"seconds": 1, "timing": "batched, cuda"}))
    # Times of different kinds are never added up: the kind that has more frames gives the figure.
    longer = max(OCC[:2], key=lambda target: len(target.numbers))
    assert longer == OCC[0]
    mixed = otbrun.scores()["run"]
    assert (mixed["fps"], mixed["timing"]) == (len(longer.numbers), "batched, cuda")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (["eval", "--json"], {"torch", "cv2", "matplotlib", "pydantic", "scipy"}),
        (["track", "--tracker", "sp-bof", "--seq", "west", "--data", "{clips}"], {"torch"}),
    ],
)
def test_commands_import_only_what_they_need(add_run, clips, arguments, unwanted):
    add_run("run", OCC[:1])
    command = [sys.executable, "-X", "importtime", "-m", "otbrun", *(part.format(clips=clips) for part in arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr  # workers inherit -X
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & unwanted
