"""Recognising each benchmark, and taking it through every command. test_official_scores.py checks the rules."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import otbrun as api
from otbrun.benchmarks.recognition import benchmark_named, open_dataset, open_datasets
from otbrun.core.boxfile import write_boxes
from tests import layouts
from tests.support import boxes_of, doc_examples, fake_otb, steady

STILL = ("track", "--tracker", "plugins:Still")
OTB = benchmark_named("otb2015")


@pytest.mark.parametrize(
    ("key", "sequences", "frames"),
    [
        ("lasot", 280, 685_360),
        ("tnl2k", 700, 516_038),
        ("nfs", 100, 47_953),
        ("uav123", 123, 112_578),
        ("uav123-10fps", 123, 37_607),
        ("uav20l", 20, 58_670),
        ("tc128", 129, 55_346),
        ("dtb70", 70, 15_777),
        ("got10k-test", 180, 22_834),
    ],
)
def test_each_catalogue_has_the_published_counts(key, sequences, frames):
    targets = benchmark_named(key).targets
    assert (len(targets), sum(len(target.numbers) for target in targets)) == (sequences, frames)
    assert {tag for target in targets for tag in target.tags} == set(benchmark_named(key).attributes)


@pytest.mark.parametrize("form", layouts.FORMS)
def test_each_layout_is_recognised_also_one_level_down_and_starts_at_the_right_frame(tmp_path, form):
    root, key = layouts.build(tmp_path / "copy", form), layouts.FORMS[form][0]
    for dataset in (open_dataset(root), open_dataset(tmp_path), open_dataset(tmp_path, key)):
        assert (dataset.benchmark.key, list(dataset.sequences)) == (key, layouts.NAMES[key])
    for sequence in dataset.sequences.values():
        assert (sequence.frames[0].min(), sequence.frames[1].max()) == (255, 0)
        assert len(sequence.frames) == len(sequence.numbers)


@pytest.mark.parametrize(
    "form", ["lasot", "lasot-pysot", "lasot-ext", "nfs", "uav123-10fps", "tc128", "dtb70", "got10k-val"]
)
def test_each_benchmark_is_tracked_scored_and_drawn(otbrun, monkeypatch, form):
    monkeypatch.setenv("OTBRUN_DATA", str(layouts.build(Path("data"), form)))
    key = layouts.FORMS[form][0]
    for shard in ("0/2", "1/2"):
        otbrun(*STILL, "--shard", shard, "--jobs", 1)
    assert set(boxes_of("results/Still")) == {f"benchmarks/{key}/{name}.txt" for name in layouts.NAMES[key]}
    run = otbrun.scores()["Still"]
    # In LaSOT's copies the target is absent in the last frame.
    lengths = np.array([len(api.load_sequence(name).numbers) for name in layouts.NAMES[key]])
    present = np.mean((lengths - 1) / lengths)
    assert run["precision"] == run["norm_precision"] == (present if key.startswith("lasot") else 1)
    title, first = benchmark_named(key).title, layouts.NAMES[key][0]
    assert f"{title} ({len(lengths)})" in otbrun("list", "runs").stdout
    assert title in otbrun("eval", "--no-plots").stdout
    drawn = otbrun("render", "--seq", first, "--frames", api.load_sequence(first).numbers[1]).stdout.strip()
    assert Path(drawn).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("form", "heading", "plots"),
    [
        ("lasot", "Norm. precision@0.20", ["norm_precision", "precision", "success"]),
        ("got10k-val", "SR@0.75", ["overlap"]),
    ],
)
def test_an_experiment_reports_in_the_benchmarks_own_measures(otbrun, form, heading, plots):
    layouts.build(Path("data/one"), form)
    layouts.build(Path("data/other"), "dtb70", frames=False)
    Path("e.yaml").write_text(
        f"benchmark: {form}\nbaseline: Still_shift=0\n"
        f"trackers: [{{tracker: 'plugins:Still', sweep: {{shift: [0, 9]}}}}]"
    )
    assert heading in otbrun("run", "e.yaml", "--data", "data").stdout
    assert heading in Path("results/reports/e/index.html").read_text()
    otbrun("eval", "--data", "data", "--benchmark", form)
    assert sorted(path.stem.split("_", 3)[3] for path in Path("results/plots").glob("*.png")) == plots


def test_got10k_pools_frames_in_differences_too_and_counts_pixels_from_0(otbrun):
    layouts.build(Path("data"), "got10k-val")
    Path("seen.py").write_text(
        "class T:\n def init(self, frame, box): assert box == (50, 40, 30, 60)\n"
        " def update(self, frame): return 50, 40, 30, 60"
    )
    otbrun("track", "--tracker", "seen:T", "--data", "data")
    short, long = layouts.NAMES["got10k-val"]
    write_boxes(Path("results/half", f"{short}.txt"), np.vstack([steady(1), steady(8, 70)]))
    write_boxes(Path("results/half", f"{long}.txt"), steady(19))
    scores = json.loads(otbrun("eval", "--data", "data", "--baseline", "T", "--json").stdout)
    # The first frame and the covered last one do not count, which leaves 7 misses in one sequence and 17 hits in the
    # other. A mean over sequences would give 1 / 2.
    assert [scores["trackers"][run]["ao"] for run in ("T", "half")] == pytest.approx([1, 17 / 24])
    assert scores["comparisons"][0]["differences"]["half"]["ao"]["mean"] == pytest.approx(-7 / 24)


def test_one_run_holds_benchmarks_that_share_names(otbrun):
    fake_otb(Path("otb"), OTB.names.require("Deer"))
    layouts.build(Path("tc"), "tc128", frames=False)
    write_boxes(Path("raw/Deer.txt"), steady(71))
    write_boxes(Path("raw/tpl_Deer.txt"), np.vstack([steady(1), steady(70, 25)]))
    for data in ("otb", "tc"):
        otbrun("import", "raw", "--data", data)
    # TC-128 takes tpl_Deer.txt, which is 25 pixels off in all but the first of its 71 frames.
    assert [otbrun.scores("--data", data)["raw"]["precision"] for data in ("otb", "tc")] == [1, 1 / 71]


def test_the_benchmark_option_chooses_between_data_sets_in_one_folder(otbrun):
    for form in ("got10k-val", "got10k-test"):
        layouts.build(Path("got"), form, frames=False)
    assert "several data sets (got10k-val in got, got10k-test in got)" in otbrun.refuses(
        "list", "sequences", "--data", "got"
    )
    assert open_dataset(Path("got"), "GOT10k-Test").name == "GOT-10k test"
    for form in ("uav123", "uav20l"):
        layouts.build(Path("uav"), form, frames=False)
    assert [open_dataset(Path("uav"), key).name for key in (None, "uav20l")] == ["UAV123", "UAV20L"]


def test_download_advice_is_only_for_otb(otbrun):
    layouts.build(Path("uav"), "uav123", frames=False)
    Path("odd/things").mkdir(parents=True)
    write_boxes(Path("results/run/uav2.txt"), steady(133))
    lines = [
        otbrun.refuses(*STILL, "--data", "uav"),
        otbrun.refuses(*STILL, "--data", "uav", "--seq", "bike1"),
        otbrun.refuses("eval", "--data", "absent", "--benchmark", "lasot"),
        otbrun.refuses("eval", "--data", "odd"),
    ]
    assert not any("otbrun download" in line for line in lines)
    assert "unknown layout" in lines[-1]
    assert "anno/UAV123/<name>.txt" in lines[-1]
    assert "otbrun download" in otbrun.refuses("eval", "--data", "absent")
    assert "holds UAV123" in otbrun.refuses("download", "--from", "odd", "--data", "uav")
    assert "only OTB2015" in otbrun.refuses("download", "--from", "odd", "--benchmark", "lasot")


def test_a_protocol_or_attribute_that_a_benchmark_lacks_and_short_flag_files_are_refused(otbrun):
    layouts.build(Path("lasot"), "lasot")
    assert "LaSOT has no TRE" in otbrun.refuses(*STILL, "--data", "lasot", "--protocol", "tre")
    assert "choose from IV, POC" in otbrun.refuses(*STILL, "--data", "lasot", "--attr", "OCC")
    write_boxes(Path("results/run/coin-3.txt"), api.load_sequence("coin-3", "lasot").truth)
    Path("lasot/coin/coin-3/out_of_view.txt").write_text("0,0")
    assert "out_of_view.txt: has flags for 2 frames" in otbrun.refuses("eval", "--data", "lasot")


def test_a_personal_sequence_in_a_small_otb_folder_leaves_its_results_alone(otbrun, clips):
    fake_otb(Path("otb"), OTB.names.require("Deer"))
    write_boxes(Path("results/run/Deer.txt"), steady(71))
    shutil.copytree(clips / "west", "otb/Mine")
    result = otbrun("eval", "--data", "otb", "--no-plots")
    assert "1 of 100 OTB2015" in result.stdout
    assert "Not part of OTB2015, so left out: Mine" in result.stderr
    otbrun(*STILL, "--data", "otb", "--seq", "Mine")
    assert otbrun.scores("--data", "otb", "--benchmark", "own", "--tracker", "Still")["Still"]["sequences"] == 1
    for name in ("A", "B"):
        shutil.copytree(clips / "west", f"otb/{name}")
    assert "--benchmark otb2015 or --benchmark own" in otbrun.refuses("eval", "--data", "otb")


def test_cvpr13_is_otb2013_and_otb50_is_ambiguous(tmp_path):
    dataset = open_dataset(tmp_path)
    assert len(dataset.select(attributes=["CVPR13"]).names) == 51  # 50 videos, of which Jogging has two targets
    assert dataset.select(attributes=["CVPR13"]) == dataset.select(attributes=["OTB2013"])
    with pytest.raises(api.OtbrunError, match=r"two meanings.*OTB2013.*TB50"):
        dataset.select(attributes=["OTB-50"])


def test_the_documented_benchmark_and_metric(otbrun, clips):
    Path("birds.py").write_text(doc_examples("docs/extending.md", "python")[0])
    shutil.copytree(clips / "east/img", "birds/frames/gull")
    Path("birds/labels").mkdir()
    shutil.copy(clips / "east/groundtruth_rect.txt", "birds/labels/gull.txt")
    track, evaluate = (line.split()[1:] for line in doc_examples("docs/extending.md", "sh")[0].splitlines())
    otbrun(*track)
    otbrun(*STILL, *track[3:])
    assert "Share before first loss" in otbrun(*evaluate).stdout
    # The target is 56 pixels wide and moves 3 a frame, so it leaves a still box in frame 20.
    assert {name: run["survival"] for name, run in otbrun.scores(*evaluate[1:]).items()} == {
        "sp-bof": 1,
        "Still": 19 / 24,
    }


def test_lasots_toolkit_folder_is_scored_by_its_flags(otbrun):
    write_boxes(Path("toolkit/annos/bird-2.txt"), steady(4))
    Path("toolkit/annos/absent").mkdir()
    Path("toolkit/annos/absent/bird-2.txt").write_text("0\n0\n1\n0\n")
    write_boxes(Path("results/run/bird-2.txt"), steady(4))
    # By LaSOT's rules, the one absent frame of the four is a miss.
    assert [otbrun.scores("--data", data)["run"]["precision"] for data in ("toolkit", "toolkit/annos")] == [0.75, 0.75]


def test_a_lasot_ext_name_without_its_flag_files_is_taken_for_own_data(tmp_path):
    write_boxes(tmp_path / "atv-1/groundtruth.txt", steady(4))
    assert open_dataset(tmp_path).benchmark.key == "own"


@pytest.mark.parametrize("rows", [17, 24, 25, 3])
def test_nfs_rows_are_corners_and_every_eighth_has_a_frame(clips, tmp_path, rows):
    """There are three frames. The 25th row has none, and a file of three rows is already at 30 fps."""
    (folder := tmp_path / "cart/30/cart").mkdir(parents=True)
    for image in sorted((clips / "west/img").iterdir())[:3]:
        shutil.copy(image, folder)
    folder.with_suffix(".txt").write_text("".join(f'0 {x} 5 {x + 16} 17 {x} 0 0 1 "a cart"\n' for x in range(rows)))
    step = 1 if rows == 3 else 8
    assert api.load_sequence("cart", tmp_path).truth.tolist() == [[x * step, 5, 16, 12] for x in range(3)]


def test_each_benchmark_is_sought_in_every_folder(tmp_path):
    folders = [layouts.build(tmp_path / form, form, frames=False) for form in ("nfs", "dtb70", "uav123")]
    layouts.build(tmp_path / "uav123", "uav20l", frames=False)
    assert [each.key for each in open_datasets(folders, ["uav20l", "nfs"])] == ["nfs", "dtb70", "uav20l"]
    assert [each.key for each in open_datasets([tmp_path], ["uav20l", "nfs"])] == ["uav20l", "nfs"]
    with pytest.raises(api.OtbrunError, match="no LaSOT sequences"):
        open_datasets(folders, ["lasot"])
    with pytest.raises(api.OtbrunError, match=r"has the same name \(NfS\) as"):
        open_datasets([folders[0]] * 2, [])


@pytest.mark.parametrize(("form", "then"), [("tnl2k", "data"), ("lasot-ext", "data/atv")])
def test_a_run_that_was_tracked_as_own_data_is_scored_and_resumed_as_the_benchmark(otbrun, form, then):
    layouts.build(Path("data"), form)
    otbrun(*STILL, "--data", then, "--benchmark", "own", "--seq", layouts.NAMES[form][0])
    assert "1 tracked, 1 already done" in otbrun(*STILL, "--data", "data").stderr
    assert otbrun.scores("--data", "data")["Still"]["label"].startswith(
        f"OPE on 2 of {len(benchmark_named(form).targets)}"
    )
