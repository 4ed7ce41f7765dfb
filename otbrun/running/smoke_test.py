"""Trying a tracker on a short generated clip, through the same workers as a real run."""

from pathlib import Path
from statistics import median
from typing import NamedTuple

from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.box import Box, Floats
from otbrun.core.errors import OtbrunError
from otbrun.data.clip import generate_clip, save_sequence
from otbrun.running.devices import Hardware
from otbrun.running.tasks import Task
from otbrun.running.tracking import track
from otbrun.store.tracks import Track
from otbrun.trackers.base import TrackerConfig

_FRAMES = 30
MIN_MEAN_IOU = 0.8
"""The required agreement of two devices' boxes.

The target moves fast, so boxes that lag by one frame give 0.6. Two precisions give 0.99, or 0.9 if rounding makes SAM
choose another mask.
"""


class SmokeTest(NamedTuple):
    boxes: Floats
    precision: dict[str, str]
    fps: float
    """Computed from the median time per frame, so that warm-up does not count."""


def try_tracker(name: str, config: TrackerConfig, device: str, folder: Path) -> SmokeTest:
    """`folder` is a temporary folder. The clip is generated there on the first call, and reused by later calls."""
    if not (folder / "clips").exists():
        path = [Box(50 + 12 * step, 170 - 3 * step, 56, 64) for step in range(_FRAMES)]
        save_sequence(generate_clip(path, [None] * _FRAMES), folder / "clips" / "clip")
    task = Task(folder / "results" / f"{name} on {device.replace(':', ' ')}", config, 0)
    (task,) = track([task.on_benchmark(open_dataset(folder / "clips"), ["clip"], "ope")], Hardware(device))
    if task.failures:
        raise OtbrunError(task.failures[0])
    made = Track.read(task.jobs[0].track)
    seconds = made.frame_seconds()
    assert seconds is not None
    return SmokeTest(made.boxes, task.run.precision or {}, 1 / median(seconds))
