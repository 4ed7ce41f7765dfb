"""The speed of a report on six benchmarks, using random boxes with the real sequences' names and lengths."""

import shutil
from pathlib import Path

import numpy as np

from benchmarks.measure import OTBRUN, memory_trace
from otbrun.benchmarks.recognition import benchmark_named

TRUTH_FILES = {
    "otb2015": "{folder}/{truth_file}",
    "lasot": "{name}.txt",
    "lasot-ext": "{name}.txt",
    "tnl2k": "gt_rect/{name}.txt",
    "uav123": "anno/UAV123/{name}.txt",
    "nfs": "anno/nfs_{name}.txt",
}
EXTENSION_FRAMES = 2400  # about the mean in LaSOT's extension, whose lengths the catalogue lacks
DIFFERENT_RUNS = 5  # the others are links to these, and take as long to score


def write(path, boxes, number_format):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text((",".join([number_format] * 4) + "\n") * len(boxes) % tuple(boxes.ravel().tolist()))


def invent(root):
    random = np.random.default_rng(0)
    for key, pattern in TRUTH_FILES.items():
        benchmark = benchmark_named(key)
        for target in benchmark.targets:
            frames = len(target.numbers) if target.numbers else EXTENSION_FRAMES
            truth = np.rint(random.normal(0, 1, (frames, 4)).cumsum(0) * [2, 2, 0.1, 0.1] + [900, 900, 80, 80])
            write(root / key / pattern.format(**target._asdict()), truth, "%d")
            if key.startswith("lasot"):
                (root / key / "absent").mkdir(exist_ok=True)
                (root / key / "absent" / f"{target.name}.txt").write_text("0\n" * frames)
            for run in range(DIFFERENT_RUNS):
                drift = random.normal(0, 0.2 + run / 10, (frames, 4)).cumsum(0) * [1, 1, 0.2, 0.2]
                path = root / f"results/tracker-{run}" / benchmark.results_folder / f"{target.name}.txt"
                write(path, truth + drift - drift[0], "%.2f")


def paper():
    """time and memory of a report on OTB2015, LaSOT, its extension, TNL2K, UAV123 and NfS (1.8 million frames)"""
    root = Path("paper")
    if not root.exists():
        invent(root)
    for count in (20, 200):
        for run in range(DIFFERENT_RUNS, count):
            if not (link := root / f"results/tracker-{run}").exists():
                link.symlink_to(f"tracker-{run % DIFFERENT_RUNS}")
        shutil.rmtree(root / "report", ignore_errors=True)
        options = [
            *(f"--data={root / key}" for key in TRUTH_FILES),
            *(f"--tracker=tracker-{run}" for run in range(count)),
        ]
        elapsed, trace = memory_trace(OTBRUN, "report", *options, "--results=paper/results", "--out=paper/report")
        page = (root / "report/index.html").stat().st_size / 2**20
        print(f"{count} runs: {elapsed:.0f} s, largest process {max(trace):.0f} MB, page {page:.0f} MB", flush=True)
