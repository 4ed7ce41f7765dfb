import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from otbrun.cli.main import main
from otbrun.core.boxfile import read_boxes, write_boxes

ROOT = Path(__file__).parents[1]


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or lacking(f"needs {name}")


def has_network(tracker):
    return "hcf" in tracker or tracker == "sam-cf"


def tracker_cases(*names):
    """Parameters for a test, with the trackers that run a network marked as needing torch."""
    return [pytest.param(name, marks=[pytest.mark.torch] * has_network(name)) for name in names]


class Command:
    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def refuses(self, *arguments):
        """The one line that it fails with."""
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code != 0, result.output
        (line,) = [line for line in result.stderr.splitlines() if line.startswith(("Error: ", "Failed: "))]
        return line

    def scores(self, *arguments):
        return json.loads(self("eval", "--json", *arguments).stdout)["trackers"]

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "otbrun", *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def wait_for(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def boxes_of(run):
    """The bytes of each box file under a run."""
    return {str(path.relative_to(run)): path.read_bytes() for path in Path(run).rglob("*.txt")}


def edit_json(path, **changes):
    """A value of ... removes its key."""
    values = json.loads(Path(path).read_text()) | changes
    Path(path).write_text(json.dumps({key: value for key, value in values.items() if value is not ...}))


def fake_otb(root, targets):
    """Invented ground truth of the right lengths for OTB2015 targets."""
    for target in targets:
        write_boxes(root / target.folder / target.truth_file, steady(len(target.numbers) + target.skipped_rows))
    return root


def steady(rows, shift=0):
    return np.tile([50.0 + shift, 40, 30, 60], (rows, 1))


def doc_examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def track(tracker, shots):
    """The estimates for all shots but the first."""
    tracker.init(shots[0].frame, shots[0].box)
    return [tracker.update(shot.frame) for shot in shots[1:]]


def centre_errors(estimates, shots):
    return np.array(
        [np.hypot(*np.subtract(e.box.centre, s.box.centre)) for e, s in zip(estimates, shots[1:], strict=True)]
    )


def shifted_run(clips, name, shift):
    """A folder of box files that are the ground truth, moved to the right."""
    for folder in clips.iterdir():
        boxes = read_boxes(folder / "groundtruth_rect.txt") + np.array([shift, 0, 0, 0])
        write_boxes(Path("results", name, "datasets/clips", f"{folder.name}.txt"), boxes)


def pdf_text(path):
    return subprocess.check_output([program("pdftotext"), "-raw", path, "-"], text=True)


def pdf_inches(path):
    """Its width and height."""
    return [
        float(points) / 72
        for points in re.search(rb"/MediaBox \[ ?0 0 (\S+) (\S+) ?\]", Path(path).read_bytes()).groups()
    ]
