"""New results take the place of old ones only when they are whole, and nothing that they replace is lost."""

import shutil
from pathlib import Path

import pytest

from otbrun.core.boxfile import read_boxes, write_boxes
from tests.support import boxes_of, shifted_run, steady, wait_for
from tests.test_video import encode, frames  # noqa: F401

SIGNED = ("track", "--tracker", "plugins:Signed", "--name", "run", "--jobs", 1)


def backup_named_by(result):
    return Path(result.stderr.partition("What was there before is now in ")[2].splitlines()[0])


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("options", [("--force",), ("--masks",), ("--force", "--set", "shift=1")])
def test_old_tracks_stay_until_new_ones_exist(otbrun, options):
    otbrun(*SIGNED)
    before, files = boxes_of("results/run"), files_in("results")
    Path("fail").touch()
    otbrun(*SIGNED, *options, status=1)
    assert (boxes_of("results/run"), files_in("results")) == (before, files)
    Path("fail").unlink()
    backup = backup_named_by(result := otbrun(*SIGNED, *options))
    assert boxes_of(backup / "run") == before
    assert len(set(boxes_of("results/run").items()) - set(before.items())) == 3
    assert ("the whole run is replaced" in result.stderr) == ("--set" in options)


def test_a_replacement_that_is_stopped_leaves_the_old_run_and_is_carried_on(otbrun):
    otbrun(*SIGNED)
    before, changed = boxes_of("results/run"), (*SIGNED, "--set", "shift=1")
    Path("stall").touch()
    with otbrun.start(*changed, "--force") as process:
        wait_for(Path("stalled").exists)
        process.kill()
    assert boxes_of("results/run") == before
    Path("stall").unlink()
    otbrun("runs", "rename", "run", "other")
    assert not Path("results/.new-run").exists()
    otbrun("runs", "rename", "other", "run")
    assert "2 tracked, 1 already done" in otbrun(*changed).stderr
    # With shift=1 the last box is at x = 1, which files write as 2.
    assert {boxes.splitlines()[-1][:2] for boxes in boxes_of("results/run").values()} == {b"2,"}


def test_shards_replace_a_run_together(otbrun):
    gated = ("track", "--tracker", "plugins:Gated", "--name", "run", "--force", "--shard")
    otbrun(*SIGNED)
    before = boxes_of("results/run")
    with otbrun.start(*gated, "0/2") as process:
        try:
            wait_for(Path("waiting").exists)
            assert "keeps its old tracks until" in otbrun(*gated, "1/2").stderr
            assert boxes_of("results/run") == before
        finally:
            Path("open").touch()
        assert process.wait(30) == 0
    assert "3 already done" in otbrun(*gated[:-2]).stderr


def test_a_replace_that_fails_keeps_the_target_and_can_be_repeated(otbrun, clips):
    command, track = (*SIGNED, "--video", clips / "west"), Path("results/run/videos/west.txt")
    otbrun(*command, "--box", "1,1,9,9")
    Path("fail").touch()
    assert not otbrun(*command, "--box", "3,3,9,9", "--replace", "west", status=1).stdout
    assert read_boxes(track)[0, 0] == 1
    Path("fail").unlink()
    otbrun(*command, "--box", "3,3,9,9", "--replace", "west")
    assert read_boxes(track)[0, 0] == 3


def test_a_forced_import_says_where_the_run_went(otbrun):
    otbrun(*SIGNED, "--seq", "west")
    before = boxes_of("results/run")
    write_boxes(Path("theirs/west.txt"), steady(12))
    result = otbrun("import", "theirs", "--name", "run", "--force")
    assert "the whole run is replaced" in result.stderr
    assert boxes_of(backup_named_by(result) / "run") == before


def test_a_render_never_replaces_or_joins_its_footage(otbrun, clips, frames):  # noqa: F811
    write_boxes(Path("data/east/groundtruth.txt"), read_boxes(clips / "east/groundtruth_rect.txt"))
    shutil.copytree(clips / "west", "data/west")
    Path("results/renders").mkdir(parents=True)
    videos = [encode(name, frames) for name in ("data/east/video.mp4", "results/renders/clip.mp4")]
    before = [video.read_bytes() for video in videos]
    otbrun(*SIGNED, "--data", "data")
    otbrun(*SIGNED, "--video", videos[1], "--box", "1,1,9,9")
    for options in (
        ("--data", "data", "--seq", "east", "--out", "data/west/../east/video.mp4", "--force"),
        ("--data", "data", "--seq", "west", "--out", "data/west/img/0013.png"),
        ("--video", videos[1]),
    ):
        assert "is the footage that is drawn" in otbrun.refuses("render", *options)
    assert [video.read_bytes() for video in videos] == before


@pytest.mark.parametrize(
    ("command", "out", "start"), [("render", "mine.png", b"\x89png"), ("inspect", "mine.html", b"<!doctype html>")]
)
def test_a_file_that_force_replaces_is_kept(otbrun, clips, command, out, start):
    shifted_run(clips, "run", 0)
    Path(out).write_text("precious")
    result = otbrun(command, "--tracker", "run", "--seq", "west", "--out", out, "--force")
    assert (backup_named_by(result) / out).read_text() == "precious"
    assert Path(out).stat().st_size > 1000
    assert Path(out).read_bytes().lower().startswith(start)


@pytest.mark.parametrize("command", [("report",), ("eval", "--no-plots")])
def test_a_second_report_leaves_nothing_of_the_first_and_all_of_the_users(otbrun, clips, command):
    for shift, name in enumerate(("a", "b", "short")):
        shifted_run(clips, name, shift)
    Path("results/short/datasets/clips/west.txt").unlink()
    otbrun(*command, "--out", "paper", "--baseline", "a")
    assert {"differences.tex", "ranking-2.csv"} < files_in("paper")
    Path("paper/figures").mkdir(exist_ok=True)
    mine = {"notes.txt", "figures/teaser.pdf", "differences.md"}
    for name in (*mine, "ranking.tex"):
        Path("paper", name).write_text("precious")
    backup = backup_named_by(otbrun(*command, "--out", "paper", "--tracker", "a"))
    assert "now in" not in otbrun(*command, "--out", "fresh", "--tracker", "a").stderr
    assert files_in("paper") == files_in("fresh") | mine
    assert files_in(backup) == {"ranking.tex"}
    assert {path.read_text() for path in (backup / "ranking.tex", *(Path("paper", name) for name in mine))} == {
        "precious"
    }
