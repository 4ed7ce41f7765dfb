"""Timing whole processes."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from otbrun.benchmarks.recognition import open_dataset

OTBRUN = str(Path(sys.executable).with_name("otbrun"))
TRACKERS = ("sam-cf", "block-hcf-plus", "block-hcf", "hcf-fast", "sp-bof", "opencv-csrt")


def dataset():
    return open_dataset(Path(os.environ["OTBRUN_DATA"]))


def seconds(*command, cores=None):
    pin = (lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])) if cores else None
    began = time.perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, preexec_fn=pin)
    if result.returncode:
        sys.exit(result.stderr)
    return time.perf_counter() - began


def medians(commands, repeats):
    """Each command's median time. The commands are interleaved, so that all see the same machine load."""
    rounds = [[seconds(*command) for command in commands] for _ in range(repeats)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def scores(run, *options):
    return json.loads(subprocess.check_output([OTBRUN, "eval", "--json", "--tracker", run, *options]))["trackers"][run]


def track(name, *options, cores=None):
    """Frames per second of the whole process, from start to exit."""
    elapsed = seconds(OTBRUN, "track", "--force", "--name", name, *options, cores=cores)
    return sum(len(path.read_bytes().splitlines()) for path in Path("results", name).rglob("*.txt")) / elapsed


def memory_trace(*command):
    """The time the command took, and the largest process's resident megabytes every half second."""
    began, trace = time.perf_counter(), []
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                trace.append(max(each.memory_info().rss for each in [process, *process.children(True)]) / 2**20)
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.5)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, trace
