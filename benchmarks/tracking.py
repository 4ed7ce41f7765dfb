"""The trackers' speed on the sequences that are on disk."""

import statistics
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import torch
from torchvision.models import vgg16

from benchmarks.measure import OTBRUN, TRACKERS, dataset, scores, seconds, track
from otbrun.core.box import Box
from otbrun.running.devices import allowed_cpus
from otbrun.trackers.base import Runtime
from otbrun.trackers.correlation.filters import FilterBank
from otbrun.trackers.registry import load_config
from otbrun.vision.backbones.dinov2_features import Dinov2Features
from otbrun.vision.backbones.resnet_network import ResnetNetwork
from otbrun.vision.backbones.vgg_network import VggNetwork
from otbrun.vision.patches import Frames
from otbrun.vision.sam2.segmenter import Segmenter
from tests.support import boxes_of


@torch.inference_mode()
def _two_pass_fps():
    """The fps of two float32 VGG-16 passes to conv5_3 on all cores: the minimum cost of the published block-hcf."""
    torch.set_num_threads(allowed_cpus())
    network, image, times = vgg16().features[:30].eval(), torch.randn(1, 3, 224, 224), []
    for _ in range(25):
        began = time.perf_counter()
        network(image)
        times.append(time.perf_counter() - began)
    return 1 / (2 * statistics.median(times))


def _row(name, fps, against):
    run = scores(name)
    print(f"{name:16} {fps:6.1f} fps  {against}  precision {run['precision']:.3f}  AUC {run['auc']:.3f}", flush=True)


def speed():
    """fps of the whole process on all cores, compared with two float32 VGG-16 passes timed just before and after"""
    before = _two_pass_fps()
    for name in TRACKERS:
        load_config(name).prepare()  # downloading and calibrating happen once in a lifetime
        fps, after = track(name, "--tracker", name, "--device", "cpu"), _two_pass_fps()
        _row(name, fps, f"{fps / max(before, after):5.1f}x two passes ({max(before, after):.2f} fps)")
        before = after


def one_video():
    """fps on the 597 frames of Woman alone, for the whole process and for tracking only"""
    for name, options in [*((name, ()) for name in TRACKERS), ("sam-cf", ("--masks",))]:
        load_config(name).prepare()
        run_name = "".join((name, *options, "-one-video"))
        fps = track(run_name, "--tracker", name, "--device", "cpu", "--seq", "Woman", *options)
        print(f"{run_name:26} {fps:6.1f} fps  {scores(run_name)['fps']:6.1f} without start-up", flush=True)


def one_core():
    """fps of hcf-fast and sp-bof compared with CSRT on one core, for the whole process including decoding"""
    rates = {name: track(f"{name}-1", "--tracker", name, cores=1) for name in ("opencv-csrt", "hcf-fast", "sp-bof")}
    for name, fps in rates.items():
        _row(f"{name}-1", fps, f"{fps / rates['opencv-csrt']:.1f}x CSRT")


def frame():
    """milliseconds per frame in each part of a tracker on one core, and the total for three target sizes"""
    sequence, spent = dataset().sequence("Woman"), Counter()

    def timed(owner, method, part):
        function = getattr(owner, method)

        def wrapper(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent[part] += time.perf_counter() - began
            return result

        return patch.object(owner, method, wrapper)

    def milliseconds(tracker, box, frames):
        tracker.init(frames[0], box)
        spent.clear()
        began = time.perf_counter()
        for image in frames[1:]:
            tracker.update(image)
        return (time.perf_counter() - began) * 1000 / (len(frames) - 1)

    began = time.perf_counter()
    frames = [sequence.frames[index] for index in range(101)]
    print(f"decoding, on its own thread: {(time.perf_counter() - began) * 1000 / len(frames):.1f}")
    large = [image.repeat(4, 0).repeat(4, 1) for image in frames[:25]]
    for name in ("sam-cf", "block-hcf-plus", "block-hcf", "hcf-fast", "sp-bof"):
        config = load_config(name)
        with (
            timed(Segmenter, "encode", "SAM's encoder"),
            timed(Segmenter, "recall", "its memory"),
            timed(Segmenter, "memorise", "its memory"),
            timed(Segmenter, "from_recalled", "its decoder"),
            timed(ResnetNetwork, "__call__", "ResNet"),
            timed(Frames, "crop", "crop"),
            timed(VggNetwork, "__call__", "VGG"),
            timed(Dinov2Features, "__call__", "DINOv2"),
            timed(FilterBank, "respond", "respond"),
            timed(FilterBank, "learn", "learn"),
        ):
            tracker = config.create(Runtime(precision=config.choose_precision("cpu", None)))
            total = milliseconds(tracker, Box(*sequence.boxes[0]), frames)
        parts = {part: value * 10 for part, value in spent.items()}
        parts |= {"the rest": total - sum(parts.values()), "total": total}
        print(name, ", ".join(f"{part} {value:.1f}" for part, value in parts.items()))
        sized = {side: milliseconds(tracker, Box.around(700, 570, side, side), large) for side in (10, 100, 800)}
        print("  in 1408x1152, by the target's side:", ", ".join(f"{side} px {ms:.1f}" for side, ms in sized.items()))


def agreement():
    """whether serial, parallel, sharded and resumed runs of four real sequences give identical boxes"""
    chosen = [f"--seq={name}" for name in ("Deer", "Football1", "KiteSurf", "Skiing")]
    for name in ("sam-cf", "block-hcf-plus", "block-hcf", "hcf-fast", "sp-bof"):
        command = (OTBRUN, "track", "--tracker", name, "--device", "cpu", *chosen, "--name")
        seconds(*command, f"{name}-serial", "--jobs", 1)
        seconds(*command, f"{name}-parallel", "--jobs", 2)
        for shard in ("1/2", "0/2"):
            seconds(*command, f"{name}-sharded", "--shard", shard)
        Path(f"results/{name}-sharded/Deer.txt").unlink()
        seconds(*command, f"{name}-sharded")
        serial, *others = (boxes_of(f"results/{name}-{way}") for way in ("serial", "parallel", "sharded"))
        print(name, "identical" if others == [serial, serial] else "DIFFERENT", flush=True)
