"""The speed of the commands that do no tracking. They need the ground truth of all OTB targets."""

import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import OTBRUN, dataset, medians, seconds
from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.boxfile import write_boxes

# got10k's own reading and scoring, as its ExperimentOTB.report does them, without the plots.
GOT10K = """
import io, json, sys, numpy as np
from got10k.experiments import ExperimentOTB
from got10k.utils.metrics import center_error, rect_iou
experiment = ExperimentOTB.__new__(ExperimentOTB)
experiment.nbins_iou, experiment.nbins_ce, curves = 21, 51, []
for result, truth in zip(sys.argv[1::2], sys.argv[2::2]):
    boxes = np.loadtxt(result, delimiter=",")
    anno = np.loadtxt(truth, delimiter=",") if "_rect" not in truth else np.loadtxt(
        io.StringIO(open(truth).read().replace(",", " ")))[-len(boxes):]
    boxes = boxes[:len(anno)]
    boxes[0] = anno[0]
    curves.append(experiment._calc_curves(rect_iou(boxes, anno), center_error(boxes, anno)))
print(json.dumps([np.mean(curve, axis=0).tolist() for curve in zip(*curves)]))
"""


def noisy_runs(folder, count):
    random, sequences = np.random.default_rng(0), dataset().sequences
    for number in range(count):
        for name, sequence in sequences.items():
            noise = random.normal(0, 1 + number % 20 / 2, sequence.truth.shape).cumsum(0) / 20
            write_boxes(Path(folder, f"tracker-{number}", f"{name}.txt"), (sequence.truth + noise).round(4))


def start_up():
    """time of --help compared with `import click`, and of eval --json on 100 sequences compared with got10k"""
    noisy_runs("one", 1)
    files = [path for name, s in dataset().sequences.items() for path in (f"one/tracker-0/{name}.txt", s.truth_path)]
    python = (sys.executable, "-c")
    commands = [
        (OTBRUN, "--help"),
        (*python, "import click"),
        (OTBRUN, "eval", "--json", "--results=one"),
        (*python, GOT10K, *files),
    ]
    ours, click, scoring, got10k = medians(commands, 9)
    print(f"--help {ours * 1000:.0f} ms, import click {click * 1000:.0f} ms: {ours / click:.1f}x")
    print(f"eval --json {scoring * 1000:.0f} ms, got10k {got10k * 1000:.0f} ms: {got10k / scoring:.1f}x as fast")


def report():
    """time and size of a report with a baseline, on 100 sequences"""
    noisy_runs("many", 200)
    for count in (20, 100, 200):
        runs = [f"--tracker=tracker-{number}" for number in range(count)]
        elapsed = seconds(OTBRUN, "report", "--results=many", "--baseline=tracker-0", f"--out=report-{count}", *runs)
        size = Path(f"report-{count}/index.html").stat().st_size / 2**20
        print(f"{count} runs: {elapsed:.1f} s, {size:.1f} MB", flush=True)


def lasot():
    """time of eval --json on LaSOT compared with got10k; needs $OTBRUN_LASOT, and results in $OTBRUN_LASOT_BOXES"""
    data, boxes = (os.environ.get(name) for name in ("OTBRUN_LASOT", "OTBRUN_LASOT_BOXES"))
    if not (data and boxes):
        print("skipped: those are not set")
        return
    sequences = open_dataset(Path(data), "lasot").sequences
    files = [path for name, each in sequences.items() for path in (Path(boxes, f"{name}.txt"), each.truth_path)]
    commands = [(OTBRUN, "eval", "--json", "--data", data, "--tracker", boxes), (sys.executable, "-c", GOT10K, *files)]
    ours, got10k = medians(commands, 9)
    print(f"eval --json {ours * 1000:.0f} ms, got10k {got10k * 1000:.0f} ms: {got10k / ours:.1f}x as fast")


def large_report():
    """time to write a report of 1,000 sequences x 2,500 frames x 20 runs, and to open it in Chromium"""
    from playwright.sync_api import sync_playwright

    random = np.random.default_rng(0)
    if not Path("large").exists():
        for number in range(1000):
            truth = np.rint(random.normal(0, 1, (2500, 4)).cumsum(0) * [2, 2, 0.2, 0.2] + [500, 500, 80, 80])
            _save_whole_numbers(Path(f"large/data/clip-{number}/groundtruth.txt"), truth)
            for run in range(20):
                drift = random.normal(0, 0.1 + run / 40, (2500, 4)).cumsum(0) * [1, 1, 0.2, 0.2]
                _save_whole_numbers(Path(f"large/results/tracker-{run}/clip-{number}.txt"), truth + drift - drift[0])
    elapsed = seconds(OTBRUN, "report", "--data=large/data", "--results=large/results", "--out=large/report")
    page_path = Path("large/report/index.html").resolve()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, began = browser.new_context(offline=True).new_page(), time.perf_counter()
        page.goto(page_path.as_uri())
        page.screenshot()  # so that laying out and painting are included
        opened = time.perf_counter() - began
    print(f"written in {elapsed:.1f} s, {page_path.stat().st_size / 2**20:.1f} MB, open and drawn in {opened:.1f} s")


def _save_whole_numbers(path, boxes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("%d,%d,%d,%d\n" * len(boxes) % tuple(boxes.astype(int).ravel().tolist()))
