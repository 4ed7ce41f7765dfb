"""Whatever a user does, and in whatever order, no track is mixed in or lost, and a report holds only its own files."""

import json
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

from click.testing import CliRunner
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from otbrun.cli.main import main
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.data.footage import open_footage
from otbrun.store.tracks import Track
from tests.faults import FileFault, track_in_process
from tests.support import Command, boxes_of, wait_for

NAMES, SHIFTS = st.sampled_from(["a", "a", "b"]), st.sampled_from([0, 5])
SEQUENCES = st.sampled_from([("west",), ("east", "west"), ("north", "west")])
OPTIONS = st.sampled_from([("--force",), ("--masks",), ("--force", "--masks"), ()])
IMPORTED = 99
FAULTS = st.none() | st.builds(FileFault, st.integers(0, 60), st.booleans())


def attempt(*arguments):
    """A command may refuse, but not crash. Returns whether it succeeded."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).exit_code == 0


def attempt_with_fault(fault, *arguments):
    with track_in_process(), fault or nullcontext():
        succeeded = attempt(*arguments)
    attempt("list", "runs")  # the next command undoes an unfinished transaction
    return succeeded


def track_command(name, shift, options):
    return "track", "--tracker", "plugins:Signed", "--name", name, "--set", f"shift={shift}", *options


def runs():
    return [path for path in Path("results").glob("[!.]*") if path.name not in ("reports", "renders")]


def shift_of(run):
    manifest = json.loads((run / "run.json").read_text())
    return manifest["config"]["params"]["shift"] if "config" in manifest else IMPORTED


@contextmanager
def never_shrinking(name):
    """Tracking takes no sequence out of a run, unless tracks of another method replace all of it."""
    run = Path("results", name)
    before, shift = boxes_of(run), run.exists() and shift_of(run)
    yield
    if before:
        assert before.keys() <= boxes_of(run).keys() or (boxes_of(run) and shift_of(run) != shift)


@contextmanager
def never_mixing(name):
    """A forced command on all sequences replaces all of their tracks, or none."""
    before = boxes_of(f"results/{name}/datasets")
    yield
    kept = before.items() & boxes_of(f"results/{name}/datasets").items()
    assert len(kept) in (0, len(before))


def files_in(folder):
    return {path.relative_to(folder) for path in Path(folder).rglob("*")}


class User(RuleBasedStateMachine):
    def __init__(self, clips):
        super().__init__()
        self.clips, self.finished, self.imports = clips, set(), 0

    @initialize()
    def begin_with_a_run(self):
        for folder in ("results", "paper", "exports"):
            shutil.rmtree(folder, ignore_errors=True)
        for signal in ("fail", "stall", "stalled"):
            Path(signal).unlink(missing_ok=True)
        Path("paper").mkdir()
        Path("paper/notes.txt").write_text("mine")
        assert attempt_with_fault(None, *track_command("a", 0, ()))
        assert attempt_with_fault(None, *track_command("a", 0, ("--video", self.clips / "west", "--box", "9,9,9,9")))

    @rule(name=NAMES, shift=SHIFTS, sequences=SEQUENCES, options=OPTIONS, fails=st.booleans())
    def track(self, name, shift, sequences, options, fails):
        if fails:
            Path("fail").touch()
        with never_shrinking(name):
            succeeded = attempt(
                *track_command(name, shift, options), "--jobs", 1, *(f"--seq={each}" for each in sequences)
            )
        Path("fail").unlink(missing_ok=True)
        if succeeded:
            assert {f"datasets/clips/{each}.txt" for each in sequences} <= boxes_of(f"results/{name}").keys()

    @rule(name=NAMES, shift=SHIFTS, options=OPTIONS)
    def kill(self, name, shift, options):
        Path("stall").touch()
        with (
            never_shrinking(name),
            never_mixing(name) if "--force" in options else nullcontext(),
            Command().start(*track_command(name, shift, options), "--jobs", 1) as process,
        ):
            wait_for(lambda: Path("stalled").exists() or process.poll() is not None)
            process.kill()
            process.communicate()  # which ends once its workers have too
        for signal in ("stall", "stalled"):
            Path(signal).unlink(missing_ok=True)

    @rule(name=NAMES, shift=SHIFTS, fault=FAULTS)
    def force_all(self, name, shift, fault):
        with never_shrinking(name), never_mixing(name):
            attempt_with_fault(fault, *track_command(name, shift, ["--force"]))

    @rule(start=st.integers(2, 12), options=st.sampled_from([(), ("--force",), ("--both-ways",)]), fault=FAULTS)
    def correct(self, start, options, fault):
        track = Path("results/a/videos/west.txt")
        if not track.exists():
            return
        old_starts = {correction.start for correction in Track.read(track).record.corrections}
        correction = ("--video", self.clips / "west", "--correct", "west", "--start", start, "--box", "7,7,7,7")
        succeeded = attempt_with_fault(fault, *track_command("a", shift_of(Path("results/a")), (*correction, *options)))
        starts = {correction.start for correction in Track.read(track).record.corrections}
        assert starts == old_starts | {start} or (starts == old_starts and not succeeded)

    @rule(
        command=st.sampled_from(["export", "render"]),
        fault=st.none() | st.builds(FileFault, st.integers(0, 6), st.just(False)),
    )
    def export_or_render(self, command, fault):
        path = Path("exports/west.csv" if command == "export" else "exports/west.mp4")
        old_content = path.read_bytes() if path.exists() else None
        arguments = ("a", "--format", "csv") if command == "export" else ("--tracker", "a")
        attempt_with_fault(fault, command, *arguments, "--video", self.clips / "west", "--out", path, "--force")
        if old_content != (path.read_bytes() if path.exists() else None):
            row_count = len(path.read_text().splitlines()) - 1 if command == "export" else len(open_footage(path))
            assert row_count == 12

    @rule(old=NAMES, new=NAMES)
    def rename(self, old, new):
        before = boxes_of(f"results/{old}")
        if attempt("runs", "rename", old, new):
            assert boxes_of(f"results/{new}") == before
            assert Path("results", old).exists() == (old == new)

    @rule(pattern=NAMES | st.just("*"))
    def delete(self, pattern):
        if attempt("runs", "delete", pattern):
            assert not any(run.match(pattern) and boxes_of(run) for run in runs())

    @rule(name=NAMES, force=st.booleans())
    def import_(self, name, force):
        self.imports += 1
        boxes = read_boxes(self.clips / "west/groundtruth_rect.txt")
        boxes[-1] = IMPORTED + 1, self.imports, 10, 10
        write_boxes(Path("theirs/west.txt"), boxes)
        if attempt("import", "theirs", "--name", name, *["--force"] * force):
            assert read_boxes(Path("results", name, "datasets/clips/west.txt")).tolist() == boxes.tolist()

    @rule()
    def report(self):
        if attempt("report", "--out", "paper"):
            shutil.rmtree("fresh", ignore_errors=True)
            assert attempt("report", "--out", "fresh")
            assert files_in("paper") == files_in("fresh") | {Path("notes.txt")}
        assert Path("paper/notes.txt").read_text() == "mine"

    @invariant()
    def a_run_holds_one_methods_tracks(self):
        for run in runs():
            assert {read_boxes(path)[-1, 0] - 1 for path in run.glob("datasets/clips/*.txt")} <= {shift_of(run)}

    @invariant()
    def no_finished_track_is_lost(self):
        tracks = [path for run in runs() for path in (*run.glob("datasets/clips/*.txt"), *run.glob("videos/*.txt"))]
        held = {Track.read(path).path.read_bytes() for path in tracks}
        assert self.finished <= held | set(boxes_of("results/.replaced").values())
        self.finished |= held


def test_commands_in_any_order(otbrun, clips):
    quick = settings(max_examples=10, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(lambda: User(clips), settings=quick)
