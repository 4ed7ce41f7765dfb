from datetime import date
from pathlib import Path

import pytest

from otbrun.store import locks
from otbrun.store.runs import Run
from tests.plain_scores import still_auc
from tests.support import boxes_of, shifted_run

STILL = ("track", "--tracker", "plugins:Still", "--jobs", 1)


def test_the_list_gives_the_date_the_data_sets_and_the_score(otbrun, clips):
    shifted_run(clips, "right", 0)
    shifted_run(clips, "broken", 0)
    cut_off = Path("results/broken/datasets/clips/west.txt")
    cut_off.write_text(cut_off.read_text().splitlines()[0])
    _, broken, right = otbrun("list", "runs").stdout.splitlines()
    # A perfect run's AUC is 20 / 21, since no IoU is above the last threshold.
    assert [right.split()[1], *right.split()[3:]] == [str(date.today()), "clips", "(3)", "0.952", "3", "of", "clips"]
    assert "see 'otbrun eval'" in broken


def test_patterns_choose_runs_and_a_bracket_is_only_a_bracket(otbrun, clips):
    for name in ("block-a", "Block-b", "other", "x[1]", "x1"):
        shifted_run(clips, name, 0)
    assert set(otbrun.scores("--tracker", "block*")) == {"block-a", "Block-b"}
    assert set(otbrun.scores("--tracker", "X[1]")) == {"x[1]"}
    assert "no run is named 'z*'" in otbrun.refuses("eval", "--tracker", "z*")
    assert "matches Block-b, block-a" in otbrun.refuses("eval", "--baseline", "block*")


def test_show_gives_changed_settings_and_a_config_that_carries_the_run_on(otbrun):
    otbrun("track", "--tracker", "sp-bof", "--set", "particles=300", "--name", "mine", "--seq", "west")
    shown = [line.split() for line in otbrun("runs", "show", "mine").stdout.splitlines()]
    assert ["particles", "300"] in shown
    assert ["clips", "(1)", "west"] in shown
    assert "mu2" not in {line[0] for line in shown}
    Path("again.yaml").write_text(otbrun("runs", "show", "mine", "--config").stdout)
    assert "1 already done" in otbrun("track", "--tracker", "again.yaml", "--name", "mine", "--seq", "west").stderr


def test_diff_gives_the_settings_and_the_sequences(otbrun):
    otbrun(*STILL, "--name", "a", "--set", "shift=0")
    otbrun(*STILL, "--name", "b", "--set", "shift=15", "--seq", "east", "--seq", "west")
    lines = [line.split() for line in otbrun("runs", "diff", "a", "b").stdout.splitlines()]
    assert ["params.shift", "0", "15"] in lines
    # The greatest loss comes first. A shift to the right loses on "west" and gains on "east".
    aucs = [(clip, still_auc(clip), still_auc(clip, 15)) for clip in ("west", "east")]
    assert lines[-3:-1] == [[clip, f"{a:.3f}", f"{b:.3f}", f"{b - a:+.3f}"] for clip, a, b in aucs]
    assert "differs on 0 of the 3" in otbrun("runs", "diff", "a", "a").stdout


def test_a_renamed_run_carries_on_and_replaces_nothing(otbrun, clips):
    otbrun(*STILL, "--name", "old")
    shifted_run(clips, "taken", 0)
    Path("results/.new-begun/details").mkdir(parents=True)
    otbrun("runs", "rename", "old", "Old")
    assert "3 already done" in otbrun(*STILL, "--name", "Old").stderr
    for name, message in (
        ("taken", "already exists"),
        ("begun", "holds an unfinished run"),
        ("Taken", "only in case"),
        ("../x", "is not a valid run name"),
        ("plots", "is not a valid run name"),
    ):
        assert message in otbrun.refuses("runs", "rename", "Old", name)


def test_a_deleted_run_can_be_got_back(otbrun, clips):
    for name in ("try-1", "try-2", "keep"):
        shifted_run(clips, name, 0)
    before = boxes_of("results/try-1")
    otbrun("runs", "delete", "try*")
    assert list(otbrun.scores()) == ["keep"]
    assert boxes_of(next(Path("results/.replaced").glob("*/try-1"))) == before


@pytest.mark.parametrize(
    "path", ["elsewhere", "results", "results/plots", "results/keep/datasets", "results/keep/..", "."]
)
def test_if_one_path_is_not_a_run_then_nothing_is_deleted(otbrun, clips, path):
    shifted_run(clips, "keep", 0)
    Path(path).mkdir(exist_ok=True)
    assert "not a run in results" in otbrun.refuses("runs", "delete", "keep", path)
    assert Path("results/keep").is_dir()


def test_a_run_that_is_being_written_cannot_be_deleted_or_renamed(otbrun, clips):
    shifted_run(clips, "busy", 0)
    with locks.writing(Run(Path("results/busy"))):
        assert "another command is writing" in otbrun.refuses("runs", "delete", "busy")
        assert "another command is writing" in otbrun.refuses("runs", "rename", "busy", "idle")


def test_a_folder_that_is_no_run_is_neither_listed_nor_deleted(otbrun, clips):
    shifted_run(clips, "try", 0)
    Path("results/notes").mkdir()
    Path("results/notes/ideas.txt").write_text("Try a larger window.\n")
    assert "notes" not in otbrun("list", "runs").stdout
    assert "notes: is not a run, so it was not deleted" in otbrun("runs", "delete", "*").stderr
    for command in (("delete", "notes"), ("delete", "*"), ("rename", "notes", "other")):
        assert "so it is not a run" in otbrun.refuses("runs", *command)
    assert [path.name for path in Path("results").glob("[!.]*")] == ["notes"]


def test_a_data_set_named_videos_is_listed_beside_the_videos(otbrun):
    for folder, name in (("datasets/videos", "north"), ("videos", "holiday")):
        Path("results/run", folder).mkdir(parents=True)
        Path("results/run", folder, f"{name}.txt").write_text("1,2,3,4\n")
    shown = otbrun("runs", "show", "run").stdout
    assert "north" in shown
    assert "holiday" in shown
