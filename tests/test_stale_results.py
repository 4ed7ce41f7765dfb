"""Results that are damaged, or no longer of the data or the settings at hand, are never taken for done."""

import errno
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.support import boxes_of, edit_json, wait_for

STILL = ("track", "--tracker", "plugins:Still", "--seq", "west")
GATED = ("track", "--tracker", "plugins:Gated", "--name", "run", "--seq", "east")
WEST = Path("results/Still/datasets/clips/west.txt")
RECORD = WEST.parent / "details/west.json"


@pytest.fixture
def data(otbrun, clips, monkeypatch):
    """A copy of the clips that a test may change."""
    monkeypatch.setenv("OTBRUN_DATA", "clips")
    return shutil.copytree(clips, Path("clips"))


def test_a_frame_edited_in_the_middle_is_seen_by_every_command(otbrun, data):
    otbrun(*STILL)
    shutil.copy(data / "north/img/0006.jpg", data / "west/img/0006.jpg")
    for command in (STILL, ("eval",), ("report",), ("render", "--seq", "west")):
        assert "west.txt: was tracked on other frames" in otbrun.refuses(*command)


def test_a_video_edited_in_the_middle_gets_a_result_of_its_own(otbrun, data):
    command = (*STILL[:3], "--box", "9,9,9,9", "--video", data / "west")
    otbrun(*command)
    shutil.copy(data / "north/img/0006.jpg", data / "west/img/0006.jpg")
    assert Path(otbrun(*command).stdout.strip()).name == "west-2.txt"


def test_another_first_box_is_not_scored(otbrun, data):
    otbrun(*STILL)
    truth = data / "west/groundtruth_rect.txt"
    truth.write_text(truth.read_text().replace("201,141", "190,141"))
    assert "was tracked from another first box" in otbrun.refuses("eval")


def test_copied_data_is_no_change_and_scoring_needs_no_frames(otbrun, data):
    otbrun(*STILL)
    shutil.copytree(data, "elsewhere/clips", copy_function=shutil.copyfile)
    shutil.rmtree(data)
    assert "1 already done" in otbrun(*STILL, "--data", "elsewhere/clips").stderr
    scores = otbrun.scores("--data", "elsewhere/clips")
    shutil.rmtree("elsewhere/clips/west/img")
    assert otbrun.scores("--data", "elsewhere/clips") == scores


def test_a_box_file_cut_inside_its_last_number_is_not_whole(otbrun):
    otbrun(*STILL)
    whole = WEST.read_bytes()
    WEST.write_bytes(whole[:-1])  # as some editors save it
    assert "already done" in otbrun(*STILL).stderr
    WEST.write_bytes(whole[:-2])
    assert "west.txt: damaged (cut off in its last row)" in otbrun.refuses("eval")
    assert "1 tracked" in otbrun(*STILL).stderr
    assert WEST.read_bytes() == whole


@pytest.mark.parametrize("harm", ["", "[]", "\0\0", {"precision": ...}, {"seed": ...}, {"config": 3}, {"format": "1"}])
def test_a_damaged_manifest_is_named_and_force_replaces_it(otbrun, harm):
    otbrun(*STILL)
    manifest = Path("results/Still/run.json")
    manifest.write_text(harm) if isinstance(harm, str) else edit_json(manifest, **harm)
    for command in (STILL, ("eval",), ("list", "runs")):
        line = otbrun.refuses(*command)
        assert all(part in line for part in ("run.json", "damaged", "--force"))
    assert "1 tracked" in otbrun(*STILL, "--force").stderr


@pytest.mark.parametrize("harm", ["", {"timing": ...}, {"seconds": "1"}, {"input": {"start": 1}}, {"input": 3}])
def test_a_damaged_record_is_named_and_tracked_again(otbrun, harm):
    otbrun(*STILL)
    RECORD.write_text(harm) if isinstance(harm, str) else edit_json(RECORD, **harm)
    assert "west.json: damaged" in otbrun.refuses("eval")
    assert "1 tracked" in otbrun(*STILL).stderr


def test_a_box_file_of_unknown_origin_is_not_taken_for_done(otbrun):
    otbrun(*STILL)
    RECORD.unlink()
    assert "1 tracked" in otbrun(*STILL).stderr


def test_force_does_not_replace_a_run_that_is_being_written_but_shards_share_it(otbrun):
    Path("theirs").mkdir()
    Path("theirs/west.txt").write_text("1,1,5,5\n" * 12)
    with otbrun.start(*GATED) as process:
        try:
            wait_for(Path("waiting").exists)
            changed = ("track", "--tracker", "plugins:Still", "--name", "run", "--seq", "west")
            assert "Gated" in otbrun.refuses(*changed)
            assert "another command is writing it" in otbrun.refuses(*changed, "--force")
            assert "another command is writing it" in otbrun.refuses("import", "theirs", "--name", "run", "--force")
            otbrun(*GATED[:-1], "west", "--force")
        finally:
            Path("open").touch()
        assert process.wait(30) == 0
    assert len(boxes_of("results/run")) == 2


def test_a_run_that_was_deleted_and_made_anew_gets_none_of_the_old_commands_boxes(otbrun):
    with otbrun.start(*GATED) as process:
        try:
            wait_for(Path("waiting").exists)
            shutil.rmtree("results/run")
            otbrun(*STILL, "--name", "run")
        finally:
            Path("open").touch()
        assert "tracking stopped" in process.communicate(timeout=30)[0]
    assert process.returncode == 1
    assert list(boxes_of("results/run")) == ["datasets/clips/west.txt"]


def test_a_run_that_was_killed_before_its_first_result_accepts_another_tracker(otbrun):
    with otbrun.start(*GATED) as process:
        wait_for(Path("waiting").exists)
        process.kill()
    assert "1 tracked" in otbrun(*STILL, "--name", "run").stderr


@pytest.mark.parametrize("delay", [0, 0.03, 0.08, 0.15])
def test_ctrl_c_as_workers_start_prints_no_traceback(otbrun, delay):
    def is_worker(child):
        return "spawn_main" in " ".join(child.cmdline())

    with otbrun.start(*GATED, start_new_session=True) as process:
        wait_for(lambda: any(map(is_worker, psutil.Process(process.pid).children())), pause=0.002)
        time.sleep(delay)
        # A terminal signals the whole group. The parent gets it last here, as it may on a busy machine.
        for child in psutil.Process(process.pid).children():
            child.send_signal(signal.SIGINT)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=30)[0]
    assert "Traceback" not in log
    assert process.returncode == 130, log


@pytest.fixture
def full_disk(otbrun):
    """A small file system, and a function that fills all but some pages of it."""
    (folder := Path("disk").absolute()).mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield lambda spare_pages: (folder / "ballast").write_bytes(bytes((16 - spare_pages) << 12))
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("spare_pages", [0, 2, 4])
def test_a_full_disk_is_named_and_the_run_carries_on_once_there_is_room(otbrun, full_disk, spare_pages):
    full_disk(spare_pages)
    line = otbrun.refuses(*STILL, "--results", "disk")
    assert line.startswith("Error: disk/Still")
    assert os.strerror(errno.ENOSPC) in line
    Path("disk/ballast").unlink()
    assert "1 tracked" in otbrun(*STILL, "--results", "disk").stderr


def test_a_full_disk_is_named_by_a_render_too(otbrun, full_disk):
    otbrun(*STILL)
    full_disk(1)
    assert "disk: No space left" in otbrun.refuses("render", "--seq", "west", "--out", "disk/west.mp4")
