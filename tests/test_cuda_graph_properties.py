"""CUDA graphs give the results of eager execution for any schedule of targets, on the fake GPU of fake_cuda.py."""

from typing import NamedTuple

import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from otbrun.core.box import Box
from otbrun.trackers.base import Runtime
from otbrun.trackers.batching.batch import TensorBatch
from otbrun.trackers.batching.model import Stage, StepOutput
from tests.fake_cuda import FakeCuda

DEVICE = "cuda:99"
CONDITIONAL_STAGE_COUNT = 3


class ChecksumState(NamedTuple):
    stage_flags: torch.Tensor
    checksums: torch.Tensor


class ChecksumModel:
    """A frame's red value selects the conditional stages, by its bits. Each adds the green value and size to a sum."""

    input_size = 4

    def first_window_size(self, box, frame_shape):
        return box.w, box.h

    def start(self, frames, centre, size, window_size):
        return ChecksumState(torch.zeros_like(centre[:, 0]).long(), centre.repeat(1, 2))

    def stages(self):
        return [Stage(self.read_flags), *map(self.make_conditional_stage, range(CONDITIONAL_STAGE_COUNT))]

    def read_flags(self, state, frames):
        state.stage_flags.copy_(read_colour(frames)[:, 0].round())

    def make_conditional_stage(self, index):
        def update_checksum(state, frames):
            state.checksums[:, index].add_(read_colour(frames)[:, 1].round() + frames.size.sum(1))

        return Stage(update_checksum, lambda state: state.stage_flags & (1 << index) != 0, has_fixed_shapes=index != 1)

    def step(self, state, frames):
        state.checksums[:, 3].add_(frames.size[:, 0])
        flags = torch.zeros_like(state.checksums)
        return StepOutput(*state.checksums.split(2, dim=1), frames.size, flags[:, 0], flags[:, 0], flags)


def read_colour(frames):
    return frames.crop(frames.size / 2, frames.size, 1, 1)[:, :, 0, 0]


class Clip(NamedTuple):
    height: int
    width: int
    stage_flags: list[int]
    """For each frame after the first, the conditional stages that it needs."""
    start_step: int = 0
    """The earliest step at which the clip may take a free row."""


CLIPS = st.builds(
    Clip,
    st.sampled_from([4, 30, 400]),
    st.sampled_from([4, 50, 900]),
    st.lists(st.integers(0, 2**CONDITIONAL_STAGE_COUNT - 1), min_size=1, max_size=4),
    st.integers(0, 3),
)


def make_frame(clip, stage_flags, green):
    return np.full((clip.height, clip.width, 3), (stage_flags, green, 0), np.uint8)


def track_clips(clips, capacity, device, warm_up):
    batch = TensorBatch(ChecksumModel, Runtime(device=device, capacity=capacity))
    if warm_up:
        batch.get_ready()
    boxes = [[] for _ in clips]
    queued = list(range(len(clips)))
    active = []
    step = 0
    while queued or active:
        while queued and len(active) < capacity and clips[queued[0]].start_step <= step:
            active.append(queued.pop(0))
            batch.add(make_frame(clips[active[-1]], 0, 0), Box(active[-1], 0, 2, 2))
        frames = [make_frame(clips[i], clips[i].stage_flags[len(boxes[i])], 10 * i + step) for i in active]
        for index, estimate in zip(active, batch.step(frames) if active else [], strict=True):
            boxes[index].append(estimate.box)
        for row, index in reversed(list(enumerate(active))):
            if len(boxes[index]) == len(clips[index].stage_flags):
                batch.remove(row)
                active[row] = active[-1]
                active.pop()
        step += 1
    return boxes


@given(st.lists(CLIPS, min_size=1, max_size=8), st.integers(1, 6), st.booleans())
@example([Clip(4, 4, [1, 0]), Clip(4, 4, [0, 1], start_step=1)], 2, True)  # a graph of row 0 is replayed for row 1
def test_graphs_match_eager_execution(clips, capacity, warm_up):
    with FakeCuda(DEVICE).installed() as gpu:
        boxes = track_clips(clips, capacity, DEVICE, warm_up)
    assert boxes == track_clips(clips, capacity, "cpu", warm_up)
    # Unless graphs were disabled, each step replays at least the unconditional stage and the model's step.
    assert gpu.events.count("replay") >= 2 * max(len(clip.stage_flags) for clip in clips)


def test_graphs_share_one_memory_pool_and_stream():
    with FakeCuda(DEVICE).installed() as gpu:
        track_clips([Clip(4, 4, [7] * length) for length in (1, 2, 3, 4)], 4, DEVICE, warm_up=True)
    assert len(gpu.capture_arguments) == 4 * 3  # four stages have graphs, for 1, 2 and 4 rows
    assert len(set(gpu.capture_arguments)) == 1
