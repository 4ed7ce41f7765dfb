"""Every command, on a small input and on a large one, to find where users wait the longest."""

import contextlib
import shutil
from pathlib import Path

import cv2

from benchmarks.commands import noisy_runs
from benchmarks.footage import encode, there_and_back
from benchmarks.measure import OTBRUN, seconds

_ONE = "--tracker=hcf-fast"
_VIDEO = "--video=1080p.mp4"
_LARGE = "--results=large"
# Small is one run of Deer's 71 frames. Large is 100 runs of OTB2015, or 20 seconds of 1080p. Later rows use what
# earlier ones made.
COMMANDS = {
    "doctor": ("doctor", None),
    "track sp-bof": ("track --tracker=sp-bof --seq=Deer", f"track --tracker=sp-bof {_VIDEO} --box=1157,451,115,356"),
    "track hcf-fast": (f"track {_ONE} --seq=Deer", f"track {_ONE} {_VIDEO} --box=1157,451,115,356"),
    "track sam-cf": ("track --tracker=sam-cf --seq=Deer", None),
    "list sequences": (None, "list sequences"),
    "list runs": ("list runs", f"list runs {_LARGE}"),
    "runs show": ("runs show hcf-fast", f"runs show tracker-0 {_LARGE}"),
    "runs diff": ("runs diff hcf-fast sp-bof", f"runs diff tracker-0 tracker-1 {_LARGE}"),
    "eval": (f"eval {_ONE}", f"eval {_LARGE}"),
    "eval --published": (f"eval {_ONE} --published", f"eval {_LARGE} --published --baseline=HCF"),
    "report": (f"report {_ONE}", f"report {_LARGE}"),
    "export": ("export hcf-fast --format=got10k --out=one", f"export tracker-0 {_LARGE} --format=matlab --out=all"),
    "import": ("import one --name=again", f"import all {_LARGE} --name=again"),
    "render a video": (f"render {_ONE} --seq=Deer", f"render {_VIDEO}"),
    "render a grid": (f"render {_ONE} --seq=Deer --frames=1,30,70", f"render {_VIDEO} --frames=1,300,600"),
    "inspect": ("inspect --tracker=sp-bof --seq=Deer", f"inspect --tracker=sp-bof {_VIDEO}"),
}


def every_command():
    """seconds for each command, on a small input and a large one"""
    shutil.rmtree("every-command", ignore_errors=True)
    Path("every-command").mkdir()
    with contextlib.chdir("every-command"):
        noisy_runs("large", 100)
        encode("1080p.mp4", [cv2.resize(frame, (1920, 1080)) for frame in there_and_back(100)], 6, crf=20)
        for name, commands in COMMANDS.items():
            times = (f"{seconds(OTBRUN, *command.split()):6.2f}" if command else " " * 6 for command in commands)
            print(f"{name:18}", *times, flush=True)
