"""The time and memory of each step in tracking a long 1080p video with cuts."""

import contextlib
import shutil
import subprocess
import time
from itertools import islice
from pathlib import Path

import cv2

from benchmarks.footage import encode, there_and_back
from benchmarks.measure import OTBRUN, dataset, memory_trace

FRAMES_PER_LOOP = 300  # 250 of the target, and then a cut to another scene
BOX = "--box=1157,451,115,356"


def film(loops):
    shots = [*there_and_back(250), *islice(dataset().sequence("Deer").frames, 50)]
    return encode("long.mp4", [cv2.resize(frame, (1920, 1080)) for frame in shots], loops, crf=20)


def timed(name, *arguments):
    """Run a command. Print its time, and the largest process's peak memory in each half of that time."""
    elapsed, trace = memory_trace(OTBRUN, *arguments, "--video=long.mp4")
    halves = (max(half, default=0) for half in (trace[: len(trace) // 2], trace[len(trace) // 2 :]))
    print(f"  {name:28} {elapsed:6.1f} s, {' and '.join(f'{each:.0f}' for each in halves)} MB", flush=True)
    return elapsed


def walk_through(loops):
    middle, track = loops // 2 * FRAMES_PER_LOOP + 1, ("track", "--tracker=hcf-fast")
    forwards = (*track, BOX, f"--start={middle}")
    film(loops)
    timed("pick", "track")
    unbroken = timed("track the second half", *forwards)
    with subprocess.Popen(
        [OTBRUN, *forwards, "--video=long.mp4", "--name=killed"], stderr=subprocess.DEVNULL
    ) as process:
        time.sleep(0.6 * unbroken)
        process.kill()
    timed("the last 40%, after a kill", *forwards, "--name=killed")
    first, second = (Path("results", run, "videos/long.txt").read_text() for run in ("hcf-fast", "killed"))
    print(f"  the boxes are {'the same' if first == second else 'DIFFERENT'}")
    timed("track the first half, back", *forwards, "--both-ways")
    timed("inspect", "inspect", "--tracker=hcf-fast", "--no-retrack")
    timed("correct the last 300 frames", *track, "--correct=long", BOX, f"--start={(loops - 1) * FRAMES_PER_LOOP + 1}")
    for form in ("csv", "mot", "cvat"):
        timed(f"export {form}", "export", "hcf-fast", f"--format={form}", f"--out=long.{form}")
    timed("render", "render", "--tracker=hcf-fast")


def long_video(lengths=(6, 60)):
    """time and memory of each step with hcf-fast, on one and on ten minutes of 1080p H.264 at 30 fps"""
    for loops in lengths:
        print(f"{loops * FRAMES_PER_LOOP} frames")
        shutil.rmtree("long-video", ignore_errors=True)
        Path("long-video").mkdir()
        with contextlib.chdir("long-video"):
            walk_through(loops)
