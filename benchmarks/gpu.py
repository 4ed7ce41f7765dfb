"""Speed on a GPU, from JPEG files to stored boxes."""

from pathlib import Path

import torch

from benchmarks.measure import scores, track
from benchmarks.replayed import stand_in
from otbrun.trackers.registry import load_config


def gpu():
    """GPU speed on the sequences on disk one at a time, then in batches on a data set of OTB2015's size"""
    if not torch.cuda.is_available():
        print("no GPU here")
        return
    print(torch.cuda.get_device_name(), "under torch", torch.__version__)
    if not (root := Path("stand-in")).exists():
        stand_in(root)
    for name in ("block-hcf", "block-hcf-plus", "hcf-fast", "sam-cf"):
        load_config(name).prepare()
        options = ("--tracker", name, "--device", "cuda")
        whole, run = track(f"{name}-one", *options, "--batch", 1), scores(f"{name}-one")
        print(f"{name}: precision {run['precision']:.3f}, AUC {run['auc']:.3f}")
        print(f"  one at a time: {run['fps']:.0f} fps while tracking, {whole:.0f} with start-up")
        whole, run = track(f"{name}-many", *options, "--data", root), scores(f"{name}-many", "--data", root)
        print(f"  many at once: {run['fps']:.0f} fps while tracking, {whole:.0f} with start-up", flush=True)
