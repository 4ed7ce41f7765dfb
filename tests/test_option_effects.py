"""Every option of every command changes what the command does, or is a usage error."""

import re
import shlex
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from otbrun.cli import doctor
from otbrun.cli.main import main
from otbrun.core.boxfile import write_boxes
from otbrun.core.errors import did_you_mean
from otbrun.data import clip
from otbrun.downloading import mirrors
from otbrun.downloading.install import OTB
from otbrun.inspection import retracking
from otbrun.report import figure_files
from otbrun.running import slurm, tracking
from tests.faults import track_in_process
from tests.support import fake_otb, steady
from tests.test_annotations import write_images

# Each way of using each command, in which its options are tried one at a time.
MODES = {
    "demo": [""],
    "doctor": [""],
    "download": ["Deer --data otb", "Deer --data new --from otb"],
    "eval": ["", "--json", "--no-plots"],
    "export": [
        "a --format got10k --out new",
        "a --format csv --out taken",
        "a --format csv --video tiny/s/img --out taken/s.csv",
    ],
    "import": ["theirs --name a"],
    "inspect": ["--tracker a --seq s", "--tracker a --video tiny/s/img --target s --no-retrack"],
    "list": ["trackers", "sequences", "runs", "published", "experiments"],
    "render": ["--seq s", "--video tiny/s/img --out taken/note.png --force", "--seq s --out taken/s.mp4 --force"],
    "report": [""],
    "run": ["e.yaml", "e.yaml --slurm"],
    "runs delete": ["a"],
    "runs diff": ["a b"],
    "runs rename": ["a c"],
    "runs show": ["a"],
    "track": [
        "--tracker plugins:Still --name a",
        "--tracker plugins:Still --name a --set shift=0 --force --slurm",
        "--tracker plugins:Still --name a --video tiny/s/img --box 5,5,9,9 --start 2",
    ],
}
VALUES = {
    "--attr": "OCC",
    "--baseline": "b",
    "--batch": "1",
    "--benchmark": "lasot",
    "--box": "7,7,9,9",
    "--colour": "a=lime",
    "--columns": "precision",
    "--config": "plugins:Wander",
    "--correct": "s-2",
    "--cpus": "3",
    "--data": "otb",
    "--device": "cpu",
    "--format": "mot",
    "--from": "zips",
    "--gpus": "0",
    "--highlight": "b",
    "--jobs": "3",
    "--label": "a=Ours",
    "--latex-label": "a=$x$",
    "--mem": "3",
    "--mirror": "http://127.0.0.1:1",
    "--name": "other",
    "--order": "b",
    "--partition": "main",
    "--protocol": "sre",
    "--replace": "s-2",
    "--reported": "reported.csv",
    "--results": "elsewhere",
    "--sbatch": "account=lab",
    "--seed": "1",
    "--seq": "t",
    "--set": "shift=2",
    "--shard": "1/2",
    "--shards": "3",
    "--start": "3",
    "--target": "s-2",
    "--time": "3",
    "--tracker": "b",
    "--video": "tiny/t/img",
    "--zoom": "2",
    "inspect --frames": "2-2",
    "render --frames": "2",
    "inspect --out": "new.html",
    "render --out": "new.mp4",
    "--out": "new2",
}


def walk_commands(group=main, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from walk_commands(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(walk_commands())


@pytest.fixture
def run_command(otbrun, monkeypatch):
    """Runs a command in a fresh copy of a small project, and returns all that it printed, wrote and requested."""
    for name in ("s", "t"):
        write_images(f"project/tiny/{name}/img", [1, 2, 3] + [4] * (name == "t"))
        write_boxes(Path(f"project/tiny/{name}/groundtruth.txt"), steady(3 + (name == "t")))
    fake_otb(Path("project/otb"), OTB.names.require("Deer"))
    write_boxes(Path("project/theirs/s.txt"), steady(3))
    Path("project/zips").mkdir()
    Path("project/zips/Deer.zip").write_text("damaged")
    write_images("project/taken", ["note"])
    for name in ("taken/s.csv", "taken/s.mp4"):
        Path("project", name).write_text("old")
    Path("project/e.yaml").write_text(
        "trackers: [{tracker: 'plugins:Still', name: a}, {tracker: 'plugins:Still', name: b, set: {shift: 9}}, sp-bof]"
    )
    Path("project/reported.csv").write_text("Theirs,tiny,auc,0.5,A paper")
    shutil.copy("plugins.py", "project")
    project = Path("project").absolute()
    monkeypatch.chdir(project)
    monkeypatch.setenv("OTBRUN_DATA", "tiny")
    with track_in_process():
        for name, settings in (("a", ()), ("b", ("--set", "shift=9"))):
            for source in ((), ("--video", "tiny/s/img", "--box", "5,5,9,9", "--box", "60,60,9,9", "--start", 2)):
                otbrun("track", "--tracker", "plugins:Still", "--name", name, *settings, *source)
        otbrun("track", "--tracker", "sp-bof", "--seq", "s")  # a partial run
    shutil.copytree(project, saved := project.with_name("saved"))

    # Record what the slow parts are asked to do, in place of doing it.
    requests = []

    def record_tracking(tasks, hardware, backup):
        jobs = [
            (task.folder, task.config, task.seed, job._replace(footage=None)) for task in tasks for job in task.jobs
        ]
        requests.append(repr((jobs, hardware)))
        return defaultdict(list)

    monkeypatch.setattr(tracking, "track_here", record_tracking)
    monkeypatch.setattr(slurm, "track_on_slurm", record_tracking)
    monkeypatch.setattr(retracking.Retracking, "_created", lambda self: requests.append((self._config, self._device)))
    monkeypatch.setattr(mirrors, "download", lambda *arguments: requests.append(repr(arguments)))
    monkeypatch.setattr(
        figure_files, "forked_map", lambda _, drawings, __: [requests.append(repr(each)) or b"" for each in drawings]
    )
    for section in ("_devices", "_tracking", "_weights"):
        monkeypatch.setattr(doctor, section, lambda: [doctor.Finding("", "")])
    monkeypatch.setattr(clip, "demo_clip", partial(clip.demo_clip, 2))

    def run(words):
        for path in project.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(saved, project, dirs_exist_ok=True)
        requests.clear()
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        files = [(path, path.read_bytes()) for path in sorted(Path().rglob("*")) if path.is_file()]
        files = [(path, content) for path, content in files if "__pycache__" not in path.parts]
        backup_name = r"\d{8}-\d{6}-\w{8}"
        return result, re.sub(backup_name, "", repr((result.exit_code, result.output, files, requests)))

    return run


def test_every_command_has_a_mode():
    assert MODES.keys() == COMMANDS.keys()


@pytest.mark.torch
@pytest.mark.parametrize(("name", "mode"), [(name, mode) for name, modes in MODES.items() for mode in modes])
def test_every_option_acts_or_is_refused(run_command, name, mode):
    words = shlex.split(f"{name} {mode}")
    result, plain_effect = run_command(words)
    assert name in ("demo", "export", "import") or not result.exit_code, result.output
    assert run_command(words)[1] == plain_effect, "the effect must be repeatable"
    options = [parameter for parameter in COMMANDS[name].params if isinstance(parameter, click.Option)]
    own_flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    ignored = []
    for option in options:
        flag = option.opts[0]
        if option.is_flag:  # of a pair, the one that is not the default
            is_on_by_default = option.secondary_opts and "--json" not in words
            extra_words = option.secondary_opts[:1] if is_on_by_default else [flag]
        else:
            extra_words = [flag, VALUES.get(f"{name} {flag}") or VALUES[flag]]
        if extra_words[0] in words and not option.multiple:
            continue
        result, effect = run_command(words + extra_words)
        if effect == plain_effect:
            ignored.append(flag)
        # An error may name another command's option only as a part of that command.
        errors = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
        for line in errors if name != "demo" else ():
            assert set(re.findall(r"--[a-z-]+", re.sub(r"'otbrun [^']*'|: otbrun .*", "", line))) <= own_flags, line
    assert not ignored


def test_a_refused_experiment_advises_its_own_way_to_name_a_run(otbrun):
    Path("e.yaml").write_text("trackers: [{tracker: 'plugins:Still', name: a, set: {shift: 1}}]")
    with track_in_process():
        otbrun("track", "--tracker", "plugins:Still", "--name", "a", "--seq", "west")
    assert "; use another 'name' in the experiment file, or --force" in otbrun.refuses("run", "e.yaml")


def test_options_that_could_not_act_are_refused(otbrun):
    track = ("track", "--tracker", "plugins:Still")
    assert "plugins:Still tracks one sequence at a time" in otbrun.refuses(*track, "--batch", 4)
    assert "--set gives 'shift' two values" in otbrun.refuses(*track, "--set", "shift=1", "--set", "shift=2")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("hcf-fst", "did you mean 'hcf-fast'?"),
        ("OTB215", "did you mean 'otb2015'?"),
        ("csrt", "did you mean 'opencv-csrt'?"),
        *((typed, "choose from sam-cf, hcf-fast, opencv-csrt, otb2015") for typed in ("ostrack", "vot2020", "vot2015")),
    ],
)
def test_only_a_close_name_is_suggested(typed, expected):
    assert did_you_mean(typed, ["sam-cf", "hcf-fast", "opencv-csrt", "otb2015"]) == expected
