"""A plug-in's run is the product of one version of its code and of the files that it reads."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import otbrun as api
from tests.support import boxes_of, wait_for

TEMPLATE = """
import glob, os, pathlib, time
import numpy as np
{top}

class T:
    def __init__(self, path=None):
        self.x = {x}

    def init(self, frame, box):
        {init}

    def update(self, frame):
        return self.x, 0, 10, 10
"""
TRACK = ("track", "--tracker", "tracker:T", "--name", "run", "--jobs", 1)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(str(text))


def plug_in(x=1, top="", init="pass", path="tracker.py"):
    write(path, TEMPLATE.format(x=x, top=top, init=init))


def last_x(run):
    return float(Path("results", run, "datasets/clips/west.txt").read_text().splitlines()[-1].split(",")[0]) - 1


# `cat` stands for a library that reads in compiled code, which Python cannot see.
@pytest.mark.parametrize(
    ("x", "top", "setting", "file"),
    [
        ("int(os.popen('cat ' + path).read())", "", "path=model", "model"),
        ("int(os.popen('cat ' + path['a'][0]).read())", "", "path={a: [model]}", "model"),
        ("int(os.popen('cat ' + path + '/*/*').read())", "", "path=models", "models/deep/weights"),
        ("int(open('best' + str(1)).read())", "", None, "best1"),
        ("X", "X = int(pathlib.Path(__file__).with_name('best').read_text())", None, "best"),
        ("int(np.loadtxt('../elsewhere/' + 'w'.upper()))", "", None, "../elsewhere/W"),
        ("int(os.popen('cat ' + MODEL).read())", "MODEL = 'nets/a.onnx'", None, "nets/a.onnx"),
        ("int(os.popen(f'cat {HUB}/*').read())", "HUB = 'tuned'", None, "tuned/model.safetensors"),
    ],
)
def test_a_retrained_checkpoint_is_not_mixed_in(otbrun, monkeypatch, x, top, setting, file):
    plug_in(x, top, path="project/tracker.py")
    monkeypatch.chdir("project")
    write(file, 11)
    command = (*TRACK, *(("--set", setting) if setting else ()), "--seq", "west")
    otbrun(*command)
    write(file, 11)
    assert "already done" in otbrun(*command).stderr
    write(file, 22)
    name = file.removeprefix("../").partition("/")[0]  # the message names the file, or a folder that holds it
    for more in ((), ("--seq", "north")):
        assert re.search(rf"{name}\S* changed", otbrun.refuses(*command, *more))
    assert last_x("run") == 11
    assert len(boxes_of("results/run")) == 1


@pytest.mark.parametrize(
    ("x", "top"), [("helper.X", "from lib import helper"), ("__import__('lib.helper').helper.X", "")]
)
def test_an_edited_helper_is_seen_however_late_it_is_imported(otbrun, x, top):
    plug_in(x, top)
    write("lib/helper.py", "X = 11")
    otbrun(*TRACK, "--seq", "west")
    write("lib/helper.py", "X = 222")
    assert "before lib/helper.py changed" in otbrun.refuses(*TRACK)
    otbrun(*TRACK, "--seq", "west", "--force")
    assert last_x("run") == 222


@pytest.mark.parametrize(
    ("x", "setting"),
    [("len(glob.glob('epochs/*.pt'))", "path=null"), ("int(os.path.exists(path))", "path=epochs/2.pt")],
)
def test_a_checkpoint_that_was_not_there_before_is_seen(otbrun, x, setting):
    plug_in(x)
    write("epochs/1.pt", 1)
    otbrun(*TRACK, "--set", setting, "--seq", "west")
    write("epochs/2.pt", 2)
    assert "before ./epochs/" in otbrun.refuses(*TRACK, "--set", setting)


STALL_IN_SECOND_SEQUENCE = """STARTED.append(1)
        while len(STARTED) == 2 and not os.path.exists("open"):
            pathlib.Path("waiting").touch()
            time.sleep(0.02)"""


def change_in_mid_run(otbrun, file, text):
    with otbrun.start(*TRACK) as process:
        wait_for(Path("waiting").exists)
        write(file, text)
        Path("open").touch()
        return process.communicate(timeout=30)[0], process.returncode


def test_retraining_in_mid_run_stops_it(otbrun):
    plug_in("int(open('best').read())", "STARTED = []", STALL_IN_SECOND_SEQUENCE)
    write("best", 11)
    log, status = change_in_mid_run(otbrun, "best", 22)
    assert status == 1
    assert "before ./best changed" in log
    assert {boxes.splitlines()[-1] for boxes in boxes_of("results/run").values()} == {b"12,1,10,10"}


def test_editing_code_in_mid_run_does_not_disturb_a_worker_that_has_it(otbrun):
    plug_in("helper.X", "import helper\nSTARTED = []", STALL_IN_SECOND_SEQUENCE)
    write("helper.py", "X = 11")
    assert change_in_mid_run(otbrun, "helper.py", "X = 222")[1] == 0
    assert [boxes.splitlines()[-1] for boxes in boxes_of("results/run").values()] == [b"12,1,10,10"] * 3  # x = 11 + 1


@pytest.mark.parametrize(
    ("init", "setting"),
    [
        ("print(box, file=open('log', 'a'))", "path=log"),
        ("os.system('date +%N >> log')", "path=log"),
        ("os.system('date +%N > debug/$$.jpg')", "path=debug"),
        ("np.savez(f'debug/{time.time()}.npz', box)", "path=debug"),
        ("time.sleep(0.02); os.system('date +%N > answer'); open('answer').read()", "path=/"),
    ],
)
def test_what_a_plug_in_writes_is_no_change(otbrun, init, setting):
    plug_in(init=init)
    write("log", "old")
    write("debug/old.jpg", "old")
    otbrun(*TRACK, "--set", setting, "--seq", "west")
    assert "2 tracked, 1 already done" in otbrun(*TRACK, "--set", setting).stderr


def test_a_file_can_be_declared_to_have_no_effect(otbrun):
    plug_in("len(open('notes').read()) * 0")
    write("notes", "one")
    otbrun(*TRACK, "--seq", "west")
    write("notes", "two")
    write("t.yaml", "tracker: tracker:T\nignore: [notes]")
    assert "2 tracked" in otbrun("track", "--tracker", "t.yaml", "--name", "run").stderr


def test_a_copy_of_the_project_carries_on_and_is_checked_against_its_own_files(otbrun, monkeypatch):
    plug_in("int(open(os.path.join(os.path.dirname(__file__), 'best')).read())", path="a/tracker.py")
    write("a/best", 11)
    monkeypatch.chdir("a")
    otbrun(*TRACK, "--seq", "west")
    monkeypatch.chdir(shutil.copytree(".", "../b", copy_function=shutil.copyfile))
    otbrun(*TRACK, "--seq", "north")
    write("best", 22)
    assert "before best changed" in otbrun.refuses(*TRACK)


@pytest.fixture
def two_versions(otbrun):
    for version, x in (("v1", 100), ("v2", 200)):
        top = "import sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\nimport early"
        plug_in("early.X", top, "import late; self.x += late.X", f"{version}/tracker.py")
        write(f"{version}/early.py", f"X = {x}")
        write(f"{version}/lib/late.py", f"X = {x // 100}")
        write(f"{version}/{version}.yaml", "tracker: tracker:T")


@pytest.mark.parametrize(
    "trackers",
    ["v1/v1.yaml, v2/v2.yaml", "{tracker: 'v1/tracker.py:T', name: v1}, {tracker: 'v2/tracker.py:T', name: v2}"],
)
def test_plug_ins_with_the_same_module_names_each_run_their_own_code(otbrun, two_versions, trackers):
    write("both.yaml", f"trackers: [{trackers}]\nsequences: [west]")
    otbrun("run", "both.yaml")
    assert (last_x("v1"), last_x("v2")) == (101, 202)


def test_plug_ins_with_the_same_module_names_stay_apart_in_one_python_process(two_versions):
    trackers, frame = [api.make_tracker(f"{v}/tracker.py:T") for v in ("v1", "v2")], np.zeros((9, 9, 3), np.uint8)
    for tracker in trackers:
        tracker.init(frame, (1, 1, 4, 4))
    assert [tracker.update(frame).box.x for tracker in trackers] == [101, 202]


def test_a_file_is_never_swapped_for_another_module_of_its_name(otbrun):
    plug_in(path="mine/random.py")
    plug_in()
    assert "already has a module 'random'" in otbrun.refuses("track", "--tracker", "mine/random.py:T")
    assert "no such file" in otbrun.refuses("track", "--tracker", "mine/tracker.py:T")


@pytest.mark.parametrize("where", ["top", "x", "init"])
def test_a_plug_in_that_exits_is_a_failure(otbrun, where):
    plug_in(**{where: "__import__('sys').exit(0)"})
    assert "tried to end the program (SystemExit: 0 at " in otbrun.refuses(*TRACK, "--seq", "west")
