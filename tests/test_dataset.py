import shutil

import pytest

from otbrun.benchmarks.catalogue import Names, catalogue
from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.boxfile import write_boxes
from otbrun.core.errors import OtbrunError
from tests.support import fake_otb, steady

NAMES = Names(catalogue("otb2015"))


def test_the_catalogue_has_the_papers_counts(tmp_path):
    dataset = open_dataset(tmp_path)
    assert (len(catalogue("otb2015")), sum(len(target.numbers) for target in catalogue("otb2015"))) == (100, 59_035)
    counts = [len(dataset.select(attributes=[tag]).names) for tag in ("occ", "fast motion", "OTB2013", "TB-50")]
    assert counts == [49, 39, 51, 50]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("woman", ["Woman"]),
        ("Jogging", ["Jogging-1", "Jogging-2"]),
        ("jogging_1", ["Jogging-1"]),
        ("Skating2.2", ["Skating2-2"]),
        ("Human4", ["Human4-2"]),
        ("Car24", ["Car24"]),
    ],
)
def test_every_toolkits_spelling(typed, meant):
    assert [target.name for target in NAMES.require(typed)] == meant


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(OtbrunError, match="did you mean 'Woman'"):
        NAMES.require("Wommen")


def test_frames_are_chosen_by_number(tmp_path):
    folder = fake_otb(tmp_path, NAMES.require("David")) / "David" / "img"
    folder.mkdir()
    for number in range(1, 781):
        (folder / f"{number:04d}.jpg").touch()
    frames = open_dataset(tmp_path).sequence("David").frames
    assert len(frames) == 770 - 300 + 1  # David is annotated from frame 300 to 770
    with pytest.raises(OtbrunError, match=r"0300\.jpg"):
        frames[0]
    (folder / "0400.jpg").unlink()
    with pytest.raises(OtbrunError, match=r"frame 400 is missing.*otbrun download David"):
        _ = open_dataset(tmp_path).sequence("David").frames


@pytest.mark.parametrize("rows", [354, 349])
def test_tiger1_starts_at_frame_6_whether_or_not_its_truth_is_cut(tmp_path, rows):
    truth = steady(rows)
    truth[-349, 0] = 7
    write_boxes(tmp_path / "Tiger1" / "groundtruth_rect.txt", truth)
    sequence = open_dataset(tmp_path).sequence("Tiger1")
    assert (sequence.numbers[0], len(sequence.truth), sequence.truth[0, 0]) == (6, 349, 7)


def test_a_folder_for_each_target_is_still_otb(tmp_path):
    for name in ("Jogging-1", "Jogging-2"):
        write_boxes(tmp_path / name / "groundtruth_rect.txt", steady(307))
    assert open_dataset(tmp_path).name == "OTB2015"
    assert list(open_dataset(tmp_path).sequences) == ["Jogging-1", "Jogging-2"]


def test_an_own_sequence_with_an_otb_name_is_not_otb(otbrun, clips, tmp_path):
    shutil.copytree(clips / "east", tmp_path / "pets" / "Dog")
    otbrun("track", "--tracker", "plugins:Still", "--data", "pets")
    assert (tmp_path / "results/Still/datasets/pets/Dog.txt").exists()
    assert "OTB" not in otbrun("eval", "--data", "pets", "--no-plots").output
    assert "no attributes" in otbrun.refuses("eval", "--data", "pets", "--attr", "OCC")


def test_own_frames_and_rows_must_agree(otbrun, clips, tmp_path):
    shutil.copytree(clips / "east", tmp_path / "mine" / "east")
    (tmp_path / "mine/east/img/0007.jpg").unlink()
    assert "has 24 rows, but" in otbrun.refuses("track", "--tracker", "plugins:Still", "--data", "mine")


def test_missing_frames_get_the_download_command(otbrun, tmp_path):
    fake_otb(tmp_path / "otb", NAMES.require("Woman"))
    for name in ("Woman", "Bolt"):
        line = otbrun.refuses("track", "--tracker", "plugins:Still", "--data", "otb", "--seq", name)
        assert f"otbrun download {name} --data otb" in line
    assert not (tmp_path / "results").exists()
