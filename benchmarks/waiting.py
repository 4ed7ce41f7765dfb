"""Waiting times in sweeps, in short runs, with many targets and on shared servers."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.footage import encode, there_and_back
from benchmarks.measure import OTBRUN, dataset, medians, scores, seconds, track


def sweep():
    """time per frame in a sweep of 20 block-hcf runs on a 120-frame sequence, compared with one long run"""
    values = np.linspace(1.1, 3, 20).round(2).tolist()
    Path("sweep.yaml").write_text(
        f"trackers: [{{tracker: block-hcf, sweep: {{theta1: {values}}}}}]\nsequences: Crossing"
    )
    shutil.rmtree("swept", ignore_errors=True)
    swept = seconds(OTBRUN, "run", "sweep.yaml", "--results=swept") / (20 * len(dataset().sequence("Crossing").truth))
    chosen = [f"--seq={name}" for name in ("Woman", "Girl", "David", "Surfer", "Freeman1", "Crossing")]
    long = 1 / track("long", "--tracker=block-hcf", *chosen)
    print(f"{swept * 1000:.1f} ms a frame, report included, against {long * 1000:.1f}: {swept / long:.2f}x")


def shared_server():
    """time for one sequence with default threads and on one core: on an idle machine, then with a busy process"""

    def both_ways(tracker, sequence):
        command = (OTBRUN, "track", "--force", "--name=shared", "--tracker", tracker, "--seq", sequence)
        default, pinned = seconds(*command), seconds(*command, cores=1)
        return f"{default:.1f} s against {pinned:.1f}: {default / pinned:.2f}x"

    for case in (("block-hcf", "Bolt2"), ("sp-bof", "Woman")):
        idle = both_ways(*case)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                print(f"{case[0]}: idle {idle}; busy {both_ways(*case)}", flush=True)
            finally:
                busy.kill()


def short_runs():
    """time of a 71-frame run, new and already finished, and its reported fps compared with its median frame's"""
    for name in ("block-hcf", "hcf-fast", "sp-bof"):
        command = (OTBRUN, "track", "--tracker", name, f"--name={name}-short", "--seq=Deer", "--jobs=1")
        first, (again,) = seconds(*command, "--force"), medians([command], 3)
        frames = np.loadtxt(f"results/{name}-short/details/Deer.csv", delimiter=",", skiprows=1, usecols=1)
        speeds = f"{scores(f'{name}-short')['fps']:.0f} fps reported, {1 / np.median(frames):.0f} in the median frame"
        print(f"{name}: {first:.1f} s, and {again:.2f} s when already done; {speeds}", flush=True)


def many_targets():
    """time of sp-bof for 1 and for 8 targets in 300 frames of 1080p, on one core"""
    video = encode("targets.mp4", [cv2.resize(frame, (1920, 1080)) for frame in there_and_back(100)], 3, crf=20)
    boxes = [f"--box={200 + 190 * number},451,115,156" for number in range(8)]
    command = (OTBRUN, "track", "--tracker=sp-bof", "--force", "--video", video)
    one, together = seconds(*command, boxes[0], cores=1), seconds(*command, *boxes, cores=1)
    apart = seconds(*command, *boxes, "--batch=1", cores=1)
    print(f"1 target {one:.1f} s; 8 targets {together:.1f} s, or {apart:.1f} s if each has the video decoded for it")
