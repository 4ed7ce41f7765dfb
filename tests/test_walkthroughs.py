"""Follows each walk-through as a reader would: saves its files, types its commands, and compares what they print."""

import os
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from otbrun.core.box import Box, from_file
from otbrun.core.boxfile import read_boxes
from otbrun.data.clip import generate_clip, save_sequence
from tests.support import ROOT, pdf_text, program

pytestmark = pytest.mark.slow

# A block of code, and the file that the sentence before it says to save it as.
BLOCK = re.compile(r"(?:as\s`(?P<file>[^`]+)`:\n\n)?```(?P<language>\w+)\n(?P<text>.*?)```", re.DOTALL)


@pytest.fixture(scope="module")
def mirror(otb, tmp_path_factory):
    """The address of a local server with OTB's zips, since tests never use the real mirrors."""
    zips, generated = tmp_path_factory.mktemp("zips"), tmp_path_factory.mktemp("generated")
    for name in ("Bird2", "Crossing", "Deer", "Football1", "Skiing", "Woman"):
        shutil.make_archive(zips / name, "zip", otb, name)
    # The test data has only Lemming's ground truth, so its frames are generated. No page shows a score on them.
    truth = otb / "Lemming/groundtruth_rect.txt"
    path = [Box(*row) for row in from_file(read_boxes(truth))]
    save_sequence(generate_clip(path, [None] * len(path)), generated / "Lemming")
    shutil.copyfile(truth, generated / "Lemming" / truth.name)
    shutil.make_archive(zips / "Lemming", "zip", generated, "Lemming")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=zips)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def follow(page, folder, mirror=None):
    environment = {key: value for key, value in os.environ.items() if key not in ("OTBRUN_DATA", "OTBRUN_RESULTS")}
    environment |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "120"}
    printed = ""
    for block in BLOCK.finditer((ROOT / "docs" / page).read_text()):
        if block["language"] == "sh":
            commands = block["text"]
            assert mirror or "download" not in commands
            commands = commands.replace("otbrun download", f"otbrun download --mirror {mirror}")
            result = subprocess.run(
                ["bash", "-ec", f"exec 2>&1 </dev/null\n{commands}"],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, commands + result.stdout
            printed = result.stdout
        elif block["language"] == "text":
            for line in block["text"].splitlines():
                assert line in ("", "...") or any(agrees(line, each) for each in printed.splitlines()), line + printed
        else:
            (folder / block["file"]).write_text(block["text"])


def agrees(shown, printed):
    """Whether a line of the page is this line of the output, but for what depends on the machine.

    That is our own trackers' scores, speeds and counts of frames, and the digest in the name of a page.
    """

    def steady_words(line):
        if "(published)" not in line and re.search(r"\d\.\d|\d frames|-pick", line):
            line = re.sub(r"(single|batched),.*|-[0-9a-f]{6}-|\d+(\.\d+)?", "#", line)
        return line.split()

    return steady_words(shown) == steady_words(printed)


@pytest.mark.torch
def test_reproducing_the_papers(tmp_path, mirror):
    follow("reproduce-the-papers.md", tmp_path, mirror)
    reports = tmp_path / "results/reports"
    for figure in ("3", "4", "5", "3-2"):
        assert "block-hcf" in pdf_text(reports / f"block-hcf-comparison/figures/figure-{figure}.pdf")
    assert "SCM" in pdf_text(reports / "block-hcf-comparison/figures/figure-3-2.pdf")
    assert "sp-bof" in pdf_text(reports / "sp-bof-comparison/figures/figure-4.pdf")
    table = (reports / "sp-bof-comparison/sequences-success.tex").read_text()
    assert all(name in table for name in ("Bird2", "Lemming", "Woman", "MIL", "L1APG", "TLD"))


def test_benchmarking_your_tracker(tmp_path, mirror):
    program("pdflatex")
    follow("benchmark-your-tracker.md", tmp_path, mirror)
    text = pdf_text(tmp_path / "paper.pdf")
    assert all(words in text for words in ("Ablation", "Ours", "no-learning", "SiamRPN++", "Success and precision"))


@pytest.mark.torch
def test_tracking_your_video(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    follow("track-your-video.md", tmp_path)
    # The face's centre is at x = 70 in the first frame, and at -20 + 3 * 69 = 187 in the last.
    boxes = from_file(read_boxes(tmp_path / "results/sam-cf/videos/clip.txt"))
    assert Box(*boxes[0]).centre == pytest.approx((70, 160), abs=4)
    assert Box(*boxes[-1]).centre == pytest.approx((187, 260), abs=4)
