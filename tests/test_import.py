import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from otbrun.benchmarks.catalogue import Names, catalogue
from otbrun.core.boxfile import read_boxes, write_boxes
from tests.support import boxes_of, fake_otb, steady


@pytest.fixture
def raw(otbrun, tmp_path, monkeypatch):
    targets = [Names(catalogue("otb2015")).one(name) for name in ("Deer", "Tiger1", "Jogging-1", "Human4")]
    monkeypatch.setenv("OTBRUN_DATA", str(fake_otb(tmp_path / "otb", targets)))
    (tmp_path / "raw").mkdir()
    return tmp_path / "raw"


def save_mat(path, *structs):
    savemat(path, {"results": np.array([structs], dtype=object)})


def test_got10ks_tiger1_is_scored_from_frame_6_and_it_keeps_its_times(otbrun, raw):
    for name, rows in {"Jogging.1": 307, "Human4": 667, "Tiger1": 354}.items():
        write_boxes(raw / f"{name}.txt", np.vstack([steady(5, 200 * (name == "Tiger1")), steady(rows - 5)]))
        (raw / "times").mkdir(exist_ok=True)
        (raw / "times" / f"{name}_time.txt").write_text("0.01\n" * rows)
    result = otbrun("import", raw, "--name", "x")
    assert "Tiger1: tracked from frame 1, and scored from frame 6" in result.stderr
    assert "3 of 100" in result.stdout
    run = otbrun.scores()["x"]
    assert (run["partial"], run["timing"], run["fps"]) == (True, "imported", pytest.approx(100))
    assert run["per_sequence"]["Tiger1"]["success"] == 1


def test_pytrackings_side_files_are_not_results(otbrun, raw):
    (raw / "Jogging_1.txt").write_text("50\t40\t30\t60\n" * 307)
    (raw / "Jogging_1_time.txt").write_text("0.5\n" * 307)
    otbrun("import", raw)
    assert otbrun.scores()["raw"]["fps"] == 2


@pytest.mark.parametrize(
    "text", ["seconds\r\n" + "0.5\r\n" * 71, "0,5\n" * 71, "0,5;0,25\n" * 71], ids=["header", "comma", "columns"]
)
def test_time_files_as_people_save_them(otbrun, raw, text):
    write_boxes(raw / "Deer.txt", steady(71))
    (raw / "Deer_time.txt").write_text(text)
    otbrun("import", raw)
    assert otbrun.scores()["raw"]["fps"] == 2


@pytest.mark.parametrize(
    ("labels", "expected_runs"),
    [(["SiamFC", "KCF", "MDNet"], ["KCF", "MDNet", "SiamFC"]), (["2024-01-02", "2024-01-03", "2024-11-20"], ["raw"])],
)
def test_a_different_label_on_each_file_is_a_tracker_unless_it_is_a_number(otbrun, raw, labels, expected_runs):
    for (name, row_count), label in zip({"Jogging-1": 307, "Deer": 71, "Human4": 667}.items(), labels, strict=True):
        write_boxes(raw / f"{name}_{label}.txt", steady(row_count))
    otbrun("import", raw)
    assert sorted(otbrun.scores()) == expected_runs


def test_small_integer_types_do_not_wrap(otbrun, raw, tmp_path):
    save_mat(raw / "deer_My_Tracker.mat", {"type": "rect", "res": np.full((71, 4), 200, np.uint8)})
    otbrun("import", raw)
    assert (read_boxes(tmp_path / "results/raw/Deer.txt") == 200).all()


def test_ivts_affine_rows_are_converted_and_an_inverted_one_is_a_miss(otbrun, raw):
    rows = np.tile([65.5, 70.5, 30 / 32, 0, 0, 60 / 32], (71, 1))
    rows[-1, 2] *= -1
    save_mat(raw / "Deer_IVT.mat", {"type": "ivtAff", "res": rows, "tmplsize": [32, 32]})
    otbrun("import", raw)
    # All rows but the last are the ground truth, so they pass even the threshold of 0.95.
    assert otbrun.scores()["raw"]["success_curve"][19] == 70 / 71


def test_what_cannot_be_scored_is_refused_by_name(otbrun, raw, tmp_path):
    save_mat(raw / "Deer_L1.mat", {"type": "LK_Aff", "res": np.ones((71, 6))})
    assert "Deer_L1.mat: results of type 'LK_Aff'" in otbrun.refuses("import", raw)
    (raw / "Deer_L1.mat").write_bytes(b"rubbish")
    assert "Deer_L1.mat: not the official" in otbrun.refuses("import", raw)
    (raw / "Deer_L1.txt").touch()
    assert "is also a result for Deer" in otbrun.refuses("import", raw)
    assert not (tmp_path / "results/raw").exists()


def test_an_interrupted_import_leaves_nothing(otbrun, raw, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_boxes(raw / "Deer.txt", steady(71))
    monkeypatch.setattr("otbrun.store.records.Record.write", interrupt)
    otbrun("import", raw, status=130)
    assert not list((tmp_path / "results").iterdir())


def test_protocols_share_a_run_and_replacing_one_needs_force(otbrun, raw, tmp_path):
    save_mat(raw / "Deer_X.mat", *[{"type": "rect", "res": steady(71)}] * 12)
    otbrun("import", raw)
    sre = boxes_of(tmp_path / "results/raw/sre")
    save_mat(raw / "Deer_X.mat", {"type": "rect", "res": steady(71)})
    otbrun("import", raw)
    assert "--force" in otbrun.refuses("import", raw)
    otbrun("import", raw, "--force")
    assert len(sre) == 12
    assert boxes_of(tmp_path / "results/raw/sre") == sre
    assert otbrun.scores()["raw"]["success"] == 1


def moving(rows, shift=0):
    return steady(rows, shift) + np.arange(rows)[:, None] % 7 * [1, 0, 0, 0]


def rect(rows, shift=0):
    return {"type": "rect", "res": steady(rows, shift)}


def test_l1apgs_affine_rows(otbrun, raw, tmp_path):
    # They map the template's first pixel, (1, 1), to row 40 and column 50, and its last, (12, 15), to 99 and 79.
    rows = np.tile([59 / 11, 0, 0, 29 / 14, 40 - 59 / 11, 50 - 29 / 14], (71, 1))
    save_mat(raw / "Deer_L1APG.mat", {"type": "L1Aff", "res": rows, "tmplsize": [12, 15]})
    otbrun("import", raw)
    assert read_boxes(tmp_path / "results/raw/Deer.txt").tolist() == steady(71).tolist()


def test_the_python_benchmarks_json(otbrun, raw):
    trial = {"seqName": "Deer", "fps": 3.0, "shiftType": None, "resType": "rect", "tmplsize": None}
    (raw / "Deer.json").write_text(json.dumps([trial | {"res": steady(71).tolist()}]))
    otbrun("import", raw)
    assert (otbrun.scores()["raw"]["success"], otbrun.scores()["raw"]["fps"]) == (1, 3)


def test_a_matlab_7_3_file(otbrun, raw):
    h5py = pytest.importorskip("h5py", reason="h5py has no wheel for this Python")
    with h5py.File(raw / "Deer_T.mat", "w", userblock_size=512) as file:
        struct = file.create_group("#refs#/a")
        struct.create_dataset("res", data=moving(71).T, compression="gzip")
        struct["type"] = np.array([list(map(ord, "rect"))], np.uint16).T
        struct["type"].attrs["MATLAB_class"] = np.bytes_("char")
        file.create_dataset("results", data=[[struct.ref]], dtype=h5py.ref_dtype)
    with (raw / "Deer_T.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    otbrun("import", raw)
    assert read_boxes(Path("results/raw/Deer.txt")).tolist() == moving(71).tolist()


def test_without_h5py_a_matlab_7_3_file_gets_advice_that_works(otbrun, raw, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (raw / "Deer_T.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    said = otbrun("import", raw, status=1).stderr
    assert "import it with otbrun on Python 3.14, or save it in MATLAB with save(FILE, 'results', '-v7')" in said
    save_mat(raw / "Deer_T.mat", rect(71))  # which is in the form that -v7 writes
    otbrun("import", raw)
    assert len(read_boxes(Path("results/raw/Deer.txt"))) == 71


def test_one_unreadable_file_costs_only_its_sequence(otbrun, raw):
    save_mat(raw / "Deer_T.mat", rect(71))
    (raw / "Human4_T.mat").write_bytes(b"rubbish")
    assert "Left out Human4-2: Human4_T.mat: not the official" in otbrun("import", raw).stderr
    assert list(otbrun.scores()["raw"]["per_sequence"]) == ["Deer"]


def test_one_pass_is_the_first_trial_of_a_tre_file_but_no_part_of_an_sre_file(otbrun, raw):
    save_mat(raw / "Deer_T.mat", rect(71), *(rect(70 - 2 * trial, 99) for trial in range(19)))
    otbrun("import", raw, "--protocol", "ope")
    assert otbrun.scores()["raw"]["success"] == 1
    save_mat(raw / "Deer_T.mat", *[rect(71)] * 12)
    assert "holds 12 trials" in otbrun.refuses("import", raw, "--protocol", "ope", "--name", "x")


@pytest.mark.parametrize(
    "names",
    [
        ("Deer_A.txt", "Deer_B_2.txt"),
        ("A/Deer.txt", "B_2/Deer.txt", "TColor128/C/Deer.txt", "anno/Deer.txt"),
        ("OTB2015/A/Deer_X.txt", "B_2/OTB100/Deer.txt"),
    ],
)
def test_many_trackers_in_one_call_or_the_one_that_is_named(otbrun, raw, names):
    for shift, name in enumerate(names):
        write_boxes(raw / name, np.vstack([steady(1), steady(70, 25 * shift)]))
    assert "did you mean 'A'" in otbrun.refuses("import", raw, "--name", "AA")
    otbrun("import", raw, "--name", "B_2", "--results", "one")
    assert list(otbrun.scores("--results", "one")) == ["B_2"]
    otbrun("import", raw)
    # B_2 is 25 pixels off in all but the first of Deer's 71 frames.
    assert {name: run["precision"] for name, run in otbrun.scores().items()} == {"A": 1, "B_2": 1 / 71}


@pytest.mark.parametrize("form", ["folders", "array"])
def test_repeats_scores_are_averaged_and_not_their_boxes(otbrun, raw, form):
    repeats = [np.vstack([steady(1), steady(70, shift)]) for shift in (-25, 0, 25)]
    if form == "array":
        (raw / "dimp").mkdir()
        save_mat(raw / "dimp/Deer_DiMP.mat", {"type": "rect", "res": np.array(repeats)})
    else:
        for number, boxes in enumerate(repeats):
            write_boxes(raw / f"dimp_{number:03d}/Deer.txt", boxes)
    assert "3 repeats whose scores are averaged" in otbrun("import", raw).stdout
    # Two repeats are 25 pixels off after the first frame. The mean of the three boxes would be perfect.
    assert otbrun.scores()["dimp"]["precision"] == pytest.approx((1 / 71 + 1 + 1 / 71) / 3)


def test_numbered_folders_that_do_not_count_from_0_are_no_repeats(otbrun, raw):
    for epoch in ("010", "020"):
        write_boxes(raw / f"net_{epoch}/Deer.txt", steady(71))
    otbrun("import", raw)
    assert list(otbrun.scores()) == ["net_010", "net_020"]


def test_each_tracker_in_a_zip_is_imported_and_a_cut_zip_is_refused(otbrun, raw, tmp_path):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in ("T/Deer.txt", "__MACOSX/T/._Deer.txt", "U\\Deer.txt", "../../V/Deer.txt"):
            archive.writestr(name, "50,40,30,60\n" * 71)
    otbrun("import", "all.zip")
    assert {name: run["success"] for name, run in otbrun.scores().items()} == {"T": 1, "U": 1, "V": 1}
    Path("all.zip").write_bytes(Path("all.zip").read_bytes()[:-40])
    assert "all.zip: neither a folder nor a whole zip" in otbrun.refuses("import", "all.zip")


@pytest.fixture
def joggers(raw, tmp_path):
    write_boxes(tmp_path / "otb/Jogging/groundtruth_rect.2.txt", steady(307, 100))


def test_a_second_target_in_brackets_and_other_benchmarks_longer_names(otbrun, raw, joggers):
    strangers = dict.fromkeys(["Deer_ce1", "Deer_ce1_T", "Deer_2", "Deer_s"], steady(90, 200))
    for name, boxes in ({"Jogging": steady(307), "Jogging(2)": steady(307, 100)} | strangers).items():
        write_boxes(raw / f"{name}.txt", boxes)
    assert "for OTB2015: Deer_2.txt, Deer_ce1.txt, Deer_ce1_T.txt, Deer_s.txt" in otbrun("import", raw).stderr
    (run,) = otbrun.scores().values()
    assert (list(run["per_sequence"]), run["success"]) == (["Jogging-1", "Jogging-2"], 1)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([50, 40, 80, 100], "corners (x1,y1,x2,y2)"),
        ([50, 40, 79, 99], "corners (x1,y1,x2,y2)"),
        ([65, 70, 30, 60], "centres and sizes"),
        ([40, 50, 60, 30], "rows before columns"),
        ([0.1, 0.1, 0.05, 0.2], "fractions of the frame"),
        ([150, 40, 30, 60], "follows the other target, Jogging-2"),
    ],
)
def test_another_convention_or_target_is_named_and_not_scored(otbrun, raw, joggers, row, cause):
    write_boxes(raw / "Jogging-1.txt", np.tile(np.array(row, float), (307, 1)))
    assert cause in otbrun.refuses("import", raw)
    assert cause in otbrun.refuses("eval", "--tracker", raw)
    write_boxes(raw / "Jogging-1.txt", np.vstack([row, steady(306)]))  # only the first row, as some are published
    otbrun("import", raw)
    assert otbrun.scores()["raw"]["success"] == 1


def test_boxes_that_count_from_0_are_scored_and_remarked_on(otbrun, raw):
    write_boxes(raw / "Deer.txt", steady(71) - [1, 1, 0, 0])
    assert "counts pixels from 0" in otbrun("import", raw).stderr
    write_boxes(raw / "Human4.txt", steady(667))  # so in Deer it was only rounding
    assert "counts pixels from 0" not in otbrun("import", raw, "--force").stderr


def test_corners_are_named_in_a_tiger1_from_frame_1_too(otbrun, raw):
    write_boxes(raw / "Tiger1.txt", np.tile([50.0, 40, 80, 100], (354, 1)))
    assert "corners" in otbrun.refuses("import", raw)
