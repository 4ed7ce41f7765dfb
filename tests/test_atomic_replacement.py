"""After a failure at any file operation, or beside another command, output is all old or all new."""

import json
import shutil
import signal
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from otbrun.cli.main import main
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.running.jobs import _find_reusable_legs
from otbrun.store.records import Input, Record
from otbrun.store.tracks import Track
from tests.faults import FileFault, track_in_process
from tests.support import boxes_of, steady, wait_for
from tests.test_annotations import write_images, write_video

SIGNED = ("track", "--tracker", "plugins:Signed", "--name", "run", "--jobs", 1)
COUNTING = ("track", "--tracker", "plugins:Counting", "--name", "run", "--video", "tiny/a/img")
CORRECTION = ("--correct", "a", "--start", 2, "--box", "50,10,20,20")
VIDEO_TRACK = Path("results/run/videos/a.txt")


@pytest.fixture(autouse=True)
def tiny_data(otbrun, monkeypatch):
    for name, frame_count in (("a", 3), ("b", 4)):
        write_images(f"tiny/{name}/img", range(1, frame_count + 1))
        write_boxes(Path(f"tiny/{name}/groundtruth.txt"), steady(frame_count))
    monkeypatch.setenv("OTBRUN_DATA", "tiny")


@pytest.fixture
def in_process():
    with track_in_process():
        yield


def read_files(directory):
    """The contents of the visible files, without drafts."""
    paths = {path.relative_to(directory): path for path in Path(directory).rglob("*") if path.is_file()}
    return {
        str(name): path.read_bytes()
        for name, path in paths.items()
        if not any(part.startswith(".") or part == "unfinished" for part in name.parts)
    }


def write_foreign_results(last_x):
    for name, frame_count in (("a", 3), ("b", 4)):
        write_boxes(Path(f"theirs/{name}.txt"), np.vstack([steady(frame_count - 1), steady(1, last_x)]))
        Path(f"theirs/{name}_time.txt").write_text(f"0.{last_x}\n" * frame_count)
    return "import", "theirs", "--name", "run", "--force"


def prepare_forced_tracking(otbrun):
    otbrun(*SIGNED, "--masks")
    return *SIGNED, "--force"


def prepare_another_method(otbrun):
    otbrun(*SIGNED)
    Path("results/run/notes.md").write_text("mine")
    return *SIGNED, "--force", "--set", "shift=1"


def prepare_correction(otbrun):
    otbrun(*COUNTING, "--box", "10,10,20,20", "--masks")
    return *COUNTING, *CORRECTION


def prepare_import_over_import(otbrun):
    otbrun(*write_foreign_results(1))
    return write_foreign_results(2)


def prepare_import_over_tracking(otbrun):
    otbrun(*SIGNED)
    return write_foreign_results(1)


def prepare_mask_export(otbrun):
    command = ("export", "run", "--video", "tiny/a/img", "--format", "masks", "--out", "out", "--force")
    otbrun(*COUNTING, "--box", "10,10,20,20", "--masks")
    otbrun(*command)
    otbrun(*COUNTING, "--replace", "a", "--start", 3, "--box", "10,10,20,20")
    return command


def prepare_render(otbrun):
    otbrun(*SIGNED)
    Path("out").mkdir()
    Path("out/a.mp4").write_text("an earlier render")
    return "render", "--seq", "a", "--out", "out/a.mp4", "--force"


def prepare_tables(otbrun):
    otbrun(*SIGNED)
    otbrun("eval", "--no-plots", "--out", "out")
    return "eval", "--no-plots", "--out", "out", "--label", "run=Ours"


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    ("prepare", "directory", "is_persistent"),
    [
        (prepare, "results/run", is_persistent)
        for prepare in (
            prepare_forced_tracking,
            prepare_another_method,
            prepare_correction,
            prepare_import_over_import,
            prepare_import_over_tracking,
        )
        for is_persistent in (False, True)
    ]
    + [(prepare, "out", False) for prepare in (prepare_mask_export, prepare_render, prepare_tables)],
)
def test_a_failure_at_any_file_operation_leaves_the_old_or_the_new(otbrun, prepare, directory, is_persistent):
    command = list(map(str, prepare(otbrun)))
    old_files = read_files(directory)
    saved_directories = [name for name in ("results", "out") if Path(name).exists()]
    for name in saved_directories:
        shutil.copytree(name, f"saved/{name}")
    outcomes = []
    for index in count():
        for name in saved_directories:
            shutil.rmtree(name)
            shutil.copytree(f"saved/{name}", name)
        with FileFault(index, is_persistent) as fault:
            exit_code = CliRunner().invoke(main, command, catch_exceptions=False).exit_code
        otbrun("runs", "show", "run")  # any command that reads a run first undoes an unfinished transaction
        files = read_files(directory)
        unchanged_names = {name for name in old_files if files.get(name) == old_files[name]}
        outcomes.append((exit_code, files.keys(), unchanged_names))
        if not fault.has_occurred:
            break
        if files == old_files:
            assert exit_code
            outcomes.pop()
        for track in Path(directory).glob("*/*/*.txt"):
            Track.read(track)
    assert index > 3
    exit_code, new_names, unchanged_names = outcomes[-1]
    assert exit_code == 0
    assert unchanged_names < old_files.keys()
    for outcome in outcomes:
        assert outcome[1:] == (new_names, unchanged_names)


def test_an_interrupted_force_keeps_all_old_tracks_and_is_completed_without_force(otbrun):
    otbrun(*SIGNED)
    old_boxes = boxes_of("results/run")
    Path("stall").touch()
    with otbrun.start(*SIGNED, "--force") as process:
        wait_for(Path("stalled").exists)
        process.send_signal(signal.SIGTERM)
        log = process.communicate()[0]
    assert "keeps its old tracks until --force has also replaced datasets/tiny/a.txt" in log
    assert boxes_of("results/run") == old_boxes
    Path("stall").unlink()
    otbrun("runs", "rename", "run", "other")
    otbrun("runs", "rename", "other", "run")
    assert "1 tracked, 1 already done" in otbrun(*SIGNED).stderr
    assert boxes_of("results/run").keys() == old_boxes.keys()
    assert not boxes_of("results/run").items() & old_boxes.items()
    assert not Path("results/.pending-run").exists()


@pytest.mark.usefixtures("in_process")
def test_a_forced_experiment_replaces_its_data_sets_together(otbrun):
    shutil.copytree("tiny/a", "second/c")
    Path("e.yaml").write_text("trackers: ['plugins:Signed']\ndata: [tiny, second]")
    otbrun("run", "e.yaml")
    old_boxes = boxes_of("results/Signed")
    shutil.copy("second/c/img/2.png", "intact.png")
    Path("second/c/img/2.png").write_text("damaged")
    otbrun("run", "e.yaml", "--force", status=1)
    assert boxes_of("results/Signed") == old_boxes
    shutil.copy("intact.png", "second/c/img/2.png")
    otbrun("run", "e.yaml")
    assert len(boxes_of("results/Signed").items() - old_boxes.items()) == 3


@pytest.mark.usefixtures("in_process")
def test_a_force_that_stops_while_tuning_also_replaces_the_held_out_tracks(otbrun):
    shutil.copytree("tiny/a", "tiny/held-out")
    sweep = "{tracker: 'plugins:Signed', sweep: {shift: [0, 1]}}"
    Path("e.yaml").write_text(f"trackers: [{sweep}]\nchoose_on: {{sequences: [a, b]}}")
    otbrun("run", "e.yaml")
    old_boxes = boxes_of("results/Signed_shift=0")
    intact_frame = Path("tiny/b/img/2.png").read_bytes()
    Path("tiny/b/img/2.png").write_text("damaged")
    otbrun("run", "e.yaml", "--force", status=1)
    Path("tiny/b/img/2.png").write_bytes(intact_frame)
    otbrun("run", "e.yaml")
    assert len(boxes_of("results/Signed_shift=0").items() - old_boxes.items()) == len(old_boxes) == 3


@pytest.mark.usefixtures("in_process")
def test_a_sequence_that_never_had_a_track_does_not_block_a_force(otbrun):
    Path("tiny/b/img/2.png").write_text("damaged")
    otbrun(*SIGNED, status=1)
    old_boxes = boxes_of("results/run")
    otbrun(*SIGNED, "--force", status=1)
    assert boxes_of("results/run").keys() == old_boxes.keys() == {"datasets/tiny/a.txt"}
    assert boxes_of("results/run") != old_boxes


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("settings", [(), ("--set", "shift=1")])
def test_force_keeps_masks_corrections_and_the_users_files(otbrun, settings):
    otbrun(*COUNTING, "--box", "10,10,20,20", "--masks")
    otbrun(*COUNTING, *CORRECTION)
    Path("results/run/notes.txt").write_text("mine")
    otbrun(*COUNTING, "--box", "10,10,20,20", "--force", *settings)
    assert read_boxes(VIDEO_TRACK)[:, 0].tolist() == [10, 50, 51]
    assert Track.read(VIDEO_TRACK).masks().at(2, (120, 160)) is not None
    assert Path("results/run/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("command", [(*SIGNED, "--force"), ("import", "theirs", "--name", "run", "--force")])
def test_force_never_takes_a_directory_that_is_not_a_run(otbrun, command):
    write_foreign_results(1)
    Path("results/run").mkdir(parents=True)
    Path("results/run/chapter.tex").write_text("mine")
    assert "it is not a run" in otbrun.refuses(*command)
    assert read_files("results") == {"run/chapter.tex": b"mine"}


def test_a_forced_correction_is_refused_if_another_finishes_meanwhile(otbrun):
    gated = ("track", "--tracker", "plugins:Gated", "--set", "at=3", "--name", "run", "--video", "tiny/a/img")
    Path("open").touch()
    otbrun(*gated, "--box", "10,10,20,20")
    Path("open").unlink()
    with otbrun.start(*gated, "--correct", "a", "--force") as process:
        try:
            wait_for(Path("waiting").exists)
            otbrun(*gated, *CORRECTION)
        finally:
            Path("open").touch()
        assert "another command changed it during tracking" in process.communicate()[0]
    assert process.returncode == 1
    assert read_boxes(VIDEO_TRACK)[:, 0].tolist() == [10, 50, 50]


@pytest.mark.usefixtures("in_process")
def test_a_forced_export_removes_stale_masks_and_keeps_the_users_files(otbrun):
    command = prepare_mask_export(otbrun)
    Path("out/a/notes.txt").write_text("mine")
    otbrun(*command)
    assert read_files("out").keys() == {"a/000003.png", "a/notes.txt"}
    line = otbrun.refuses("export", "run", "--video", "tiny/a/img", "--format", "csv", "--out", "out/", "--force")
    assert "out: is a directory; give --out a file, such as out/a.csv" in line
    assert Path("out/a/notes.txt").exists()


@pytest.mark.usefixtures("in_process")
def test_renders_of_two_videos_of_one_name_are_both_kept(otbrun):
    paths = []
    for day, frame_count in (("day1", 2), ("day2", 3)):
        video = write_video(f"{day}/clip.mp4", frame_count)
        otbrun("track", "--tracker", "plugins:Still", "--name", day, "--video", video, "--box", "5,5,9,9")
    for day in ("day1", "day2", "day1", "day2"):
        paths.append(otbrun("render", "--video", f"{day}/clip.mp4").stdout.strip())
    assert paths[0] == "results/renders/clip.mp4" != paths[1]
    assert paths[2:] == paths[:2]


def test_a_journal_that_names_a_path_outside_the_results_is_not_followed(otbrun):
    Path("results").mkdir()
    Path("results/.journal").write_text(json.dumps({"moves": [["taken.py", "../plugins.py"]]}))
    assert "names a path outside results" in otbrun.refuses("list", "runs")
    assert Path("plugins.py").exists()


@pytest.mark.usefixtures("in_process")
def test_a_correction_both_ways_is_tracked_back_to_the_previous_box(otbrun, clips):
    command = ("track", "--tracker", "plugins:Counting", "--name", "run", "--video", clips / "west")

    def correct(number, x, *options):
        otbrun(*command, "--correct", "west", "--start", number, "--box", f"{x},10,20,20", *options)
        return read_boxes(Path("results/run/videos/west.txt"))[:, 0].tolist()

    otbrun(*command, "--box", "10,10,20,20", "--start", 7, "--both-ways")
    # The tracker moves one pixel to the right in each frame, in either direction.
    assert correct(3, 100, "--both-ways") == [102, 101, 100, 101, 102, 103, 10, 11, 12, 13, 14, 15]
    assert correct(12, 200, "--both-ways") == [102, 101, 100, 101, 102, 103, 10, 204, 203, 202, 201, 200]
    assert correct(10, 300) == (expected := [102, 101, 100, 101, 102, 103, 10, 204, 203, 300, 301, 200])
    otbrun(*command, "--correct", "west", "--force")
    assert read_boxes(Path("results/run/videos/west.txt"))[:, 0].tolist() == expected


@given(st.integers(1, 9), st.booleans(), st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=5))
def test_corrections_one_by_one_give_the_track_that_is_made_from_scratch(start, both_ways, corrections):
    def track_legs(legs, rows):
        for leg in legs:
            rows |= {number: (leg.box, number - leg.start) for number in leg.get_frame_numbers(9)}
        return rows

    record = Record(Input("", start, (0,)), both_ways=both_ways)
    rows = track_legs(record.legs(), {})
    for index, (number, is_both_ways) in enumerate(corrections, 1):
        old_legs = record.legs()
        record = record.add_correction(number, (index,), is_both_ways)
        reusable_legs = _find_reusable_legs(old_legs, record.legs())
        rows = track_legs([leg for leg in record.legs() if leg not in reusable_legs], rows)
        assert rows == track_legs(record.legs(), {})
        assert rows[number] == ((index,), 0)
        assert sorted(rows) == list(range(record.first_number, 10))
