"""Carrying on within one track."""

import shutil
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest

from otbrun.core.boxfile import read_boxes
from otbrun.data.footage import open_footage
from otbrun.running.jobs import Job
from otbrun.running.loop import Loop
from otbrun.store.records import Correction
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config
from tests.support import tracker_cases, wait_for


class Desk:
    """It hands out one job, and is interrupted once that many frames have been tracked."""

    def __init__(self, job, stop_after=None):
        self.jobs, self.stop_after, self.frames = [job], stop_after, 0

    def take(self):
        return self.jobs.pop() if self.jobs else None

    def advance(self, frames):
        self.frames += frames
        if self.frames == self.stop_after:
            raise KeyboardInterrupt

    def finish(self, label, frames, error):
        assert error is None

    def storing(self, track):
        track.parent.mkdir(exist_ok=True)
        return nullcontext(track)


@pytest.fixture
def tracked(clips, tmp_path, monkeypatch):
    """Tracks the clip into a folder, with a save after every frame, and returns how many frames that took."""
    monkeypatch.setattr("otbrun.running.loop._SAVE_EVERY_SECONDS", 0)
    monkeypatch.setattr("otbrun.running.loop._MOST_TIME_SAVING", 1e9)

    def track(tracker, folder, stop_after=None, **plan):
        config = load_config(tracker)
        config.prepare()
        job = Job("clip", open_footage(clips / "north"), 2, 3, (201, 135, 56, 64), tmp_path / folder / "clip.txt")
        job = job._replace(own_footage=True, with_masks=config.has_masks, **plan)
        runtime = Runtime(precision=config.choose_precision("cpu", None), masks=job.with_masks)
        with pytest.raises(KeyboardInterrupt) if stop_after else nullcontext():
            Loop(config.create_batch, runtime, desk := Desk(job, stop_after)).run()
        return desk.frames

    return track


def rows_in(folder):
    """All but the times."""
    details = [line.split(",") for line in (folder / "details/clip.csv").read_text().splitlines()]
    files = (*folder.glob("*.txt"), *folder.glob("masks/*"))
    return [path.read_text() for path in files], [[line[0], *line[2:]] for line in details]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tracker", tracker_cases("sp-bof", "sp-bof-paper", "block-hcf", "block-hcf-plus", "hcf-fast", "sam-cf")
)
def test_an_interrupted_track_gives_the_boxes_of_an_uninterrupted_one(tracked, tmp_path, tracker):
    assert tracked(tracker, "whole") == 14  # frames 3 to 16
    tracked(tracker, "broken", stop_after=8)
    assert tracked(tracker, "broken") == 14 - 7  # the frame of the interruption had not been saved
    assert rows_in(tmp_path / "broken") == rows_in(tmp_path / "whole")
    assert not (tmp_path / "broken/unfinished").exists()


# The track has three legs, of 3, 6 and 8 frames: backwards, up to the correction, and from it. The frame of the
# interruption is never saved. A leg's first frame is saved only with its second, so stopping at 5 loses two.
@pytest.mark.parametrize(("stop_after", "saved"), [(3, 2), (4, 3), (5, 3), (9, 8), (10, 9), (12, 11)])
def test_a_track_is_resumed_in_any_leg_and_between_legs(tracked, tmp_path, stop_after, saved):
    plan = {"both_ways": True, "corrections": (Correction(9, (201, 117, 56, 64)),)}
    assert tracked("sp-bof", "whole", **plan) == 17  # the start frame is in two legs
    tracked("sp-bof", "broken", stop_after, **plan)
    assert tracked("sp-bof", "broken", **plan) == 17 - saved
    assert rows_in(tmp_path / "broken") == rows_in(tmp_path / "whole")


@pytest.mark.parametrize("fault", ["cut state", "cut rows", "extra rows", "another job"])
def test_a_draft_that_does_not_fit_changes_no_box(tracked, tmp_path, fault):
    tracked("sp-bof", "whole")
    tracked("sp-bof", "broken", stop_after=8, **({"box": (9, 9, 50, 50)} if fault == "another job" else {}))
    path = tmp_path / "broken/unfinished" / ("clip.npz" if fault == "cut state" else "clip.txt")
    path.write_bytes(path.read_bytes()[:-30] if fault.startswith("cut") else path.read_bytes() + b"1,2,3")
    # Rows past the saved state are dropped, and the last 7 frames tracked. Any other fault starts the track again.
    assert tracked("sp-bof", "broken") == (7 if fault == "extra rows" else 14)
    assert rows_in(tmp_path / "broken") == rows_in(tmp_path / "whole")


def test_a_plug_ins_boxes_so_far_are_kept_and_the_message_says_that_it_starts_again(otbrun, clips):
    shutil.copytree(clips / "east/img", "clip")
    command = ("track", "--tracker", "plugins:Slow", "--video", "clip", "--box", "9,9,20,20")
    process, draft = otbrun.start(*command), Path("results/Slow/videos/unfinished/clip.txt")
    wait_for(draft.with_suffix(".npz").exists)
    process.send_signal(signal.SIGTERM)
    assert f"frames are in {draft}. The same command starts it again" in process.communicate()[0]
    assert read_boxes(draft).tolist()[:3] == [[9, 9, 20, 20]] * 3

    Path("open").touch()
    otbrun(*command, "--name", "Slow", "--set", "shift=1")  # a draft does not fix the run's settings
    assert len(read_boxes(Path("results/Slow/videos/clip.txt"))) == 24
    assert [path.name for path in Path("results/.replaced").rglob("*.txt")] == ["clip.txt"]
