"""Every tracker with a network, through the `track` command, on the stand-in GPU of fake_cuda.py."""

import json
from collections import Counter
from functools import cache, partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from pycocotools.mask import iou

from otbrun.core.box import Box
from otbrun.core.boxfile import read_boxes
from otbrun.data.clip import generate_clip, save_sequence
from otbrun.running import devices, worker_handle
from otbrun.running.gpus import Gpu
from otbrun.trackers.batching.batch import TensorBatch
from otbrun.trackers.batching.model import StepOutput
from otbrun.trackers.registry import shipped
from otbrun.vision.frame_buffer import FrameBuffer
from tests import fake_cuda
from tests.support import Command, has_network

pytestmark = pytest.mark.slow
LENGTHS = {"a": 7, "b": 4, "c": 3, "d": 3}
# The replays in three steps, by which each tracker has recorded all its graphs. sam-cf records its last in the fourth.
REPLAYS_BEFORE_FULL = {"block-hcf-plus": 3 * 2, "hcf-fast": 3 * 2, "sam-cf": 4 * 3}
OPTIONS = {
    "hcf": ("--set", "input_size=96"),
    "block-hcf-paper": ("--set", "input_size=96", "--set", "backbone=vgg16"),
    "sam-cf": ("--masks",),
}


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    """Tracks four short clips, each with its own place and motion, and returns the folder of their results."""
    root, names = tmp_path_factory.mktemp("cuda"), count()
    for number, (name, length) in enumerate(LENGTHS.items()):
        path = [Box(90 + 70 * number + 4 * step, 140 + (number - 2) * 2 * step, 56, 64) for step in range(length)]
        save_sequence(generate_clip(path, [None] * length), root / "clips" / name)

    def track(tracker, *options):
        name, folders = f"run{next(names)}", ("--data", root / "clips", "--results", root)
        Command()("track", "--tracker", tracker, "--name", name, *folders, *OPTIONS.get(tracker, ()), *options)
        return root / name / "datasets/clips"

    return track


@pytest.fixture(scope="module")
def on_cpu(track):
    """In float32, which every CPU computes nearly alike. In int8, SAM may choose another of its three masks."""
    return cache(lambda tracker: track(tracker, "--device", "cpu", "--jobs", 1, "--set", "precision=float32"))


@pytest.fixture
def check_on_gpu(track, on_cpu, monkeypatch, tmp_path, capfd):
    """Tracks on the stand-in, checks that all went as on the CPU, and returns how often the GPU did each thing."""

    def check(tracker, batch, fault=None, **gpu_options):
        expected, log = on_cpu(tracker), tmp_path / "events"
        monkeypatch.setattr(devices, "gpus", lambda: [Gpu("cuda:0", "stand-in", None)])
        monkeypatch.setattr(worker_handle, "work", partial(fake_cuda.work, gpu_options | {"log": log}, fault))
        found = track(tracker, "--batch", batch)
        warnings = capfd.readouterr().err
        assert not warnings, warnings
        assert set(json.loads((found.parents[1] / "run.json").read_text())["precision"].values()) == {"float16"}
        for name in LENGTHS:
            boxes = (read_boxes(folder / f"{name}.txt") for folder in (found, expected))
            np.testing.assert_allclose(*boxes, atol=0.5, err_msg="the boxes are not the CPU's")
            if "--masks" in OPTIONS.get(tracker, ()):
                assert mask_overlaps(found, expected, name).min() > 0.95
        return Counter(log.read_text().splitlines())

    return check


def mask_overlaps(found, expected, name):
    masks, others = (
        list(map(json.loads, Path(folder, f"masks/{name}.jsonl").read_text().splitlines()))
        for folder in (found, expected)
    )
    assert len(masks) == LENGTHS[name]
    return np.diag(iou(masks, others, [False] * len(others)))


@pytest.mark.parametrize("tracker", [name for name in shipped() if has_network(name)])
def test_when_memory_runs_out_half_the_batch_goes_on_and_gives_the_cpus_boxes(check_on_gpu, tracker):
    """The four clips start together, and then take turns in two slots."""
    events = check_on_gpu(tracker, batch=4, fills_up_after=REPLAYS_BEFORE_FULL.get(tracker, 3))
    assert events["out of memory"] == 1
    assert events["replay"] > events["capture"] >= 4  # a graph for one target and one for all, before and after


def test_with_no_fault_planted_three_slots_refill_and_give_the_cpus_boxes(check_on_gpu):
    events = check_on_gpu("hcf-fast", batch=3)
    assert events["replay"] > events["capture"] >= 2


def changing_each_output(change):
    packed = StepOutput.packed
    return patch.object(StepOutput, "packed", lambda output: change(packed(output)))


def mixed_devices():
    return changing_each_output(lambda rows: rows * torch.ones(11))


def host_read():
    return changing_each_output(lambda rows: rows if rows.isfinite().all() else rows * 0)


def host_constant():
    return changing_each_output(lambda rows: rows * torch.tensor([1] * 11, device=rows.device))


def data_dependent_shape():
    return changing_each_output(lambda rows: rows[rows[:, 2] > 0])


def moved_storage():
    """Each step's frames are in new storage, which a replay does not see."""
    load = FrameBuffer.load

    def load_elsewhere(*arguments):
        frames = load(*arguments)
        pixels = frames.pixels.clone()
        pixels.data_ptr = frames.pixels.data_ptr  # otherwise the graphs would be captured again
        return frames._replace(pixels=pixels)

    return patch.object(FrameBuffer, "load", load_elsewhere)


def batch_in_a_cycle():
    get_ready = TensorBatch.get_ready
    return patch.object(TensorBatch, "get_ready", lambda batch: setattr(batch, "itself", batch) or get_ready(batch))


@pytest.mark.parametrize(
    ("fault", "sign"),
    [
        (mixed_devices, "expected all tensors on one device"),
        (host_read, "is_nonzero.default needs a tensor's values during capture"),
        (host_constant, "torch.tensor crosses between host and GPU during capture"),
        (data_dependent_shape, "index.Tensor needs a tensor's values during capture"),
        (moved_storage, "the boxes are not the CPU's"),
    ],
)
def test_a_planted_fault_is_caught(check_on_gpu, fault, sign):
    with pytest.raises(AssertionError, match=sign):
        check_on_gpu("hcf-fast", batch=3, fault=fault)


def test_a_batch_that_is_not_freed_is_caught(check_on_gpu):
    with pytest.raises(AssertionError, match="out of memory even for one target"):
        check_on_gpu("hcf-fast", batch=4, fault=batch_in_a_cycle, fills_up_after=REPLAYS_BEFORE_FULL["hcf-fast"])
