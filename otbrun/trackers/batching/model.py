"""The interface of a batched tracker: functions on tensors whose first axis, N, is the target.

Each frame passes through the model's `stages`, if it has any, and then through its `step`. These must keep tensor
shapes fixed, use boolean masks instead of branching on tensor values, and update the state in place. The GPU then never
waits for the CPU, and each can be replayed as a CUDA graph. A `Stage` can opt out with `has_fixed_shapes=False`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import torch
from torch import Tensor

from otbrun.core.box import Box
from otbrun.trackers.batching.rows import rows_of
from otbrun.vision.patches import Frames

PACKED_COLUMNS = 11


class StepOutput(NamedTuple):
    centre: Tensor
    """N x 2, in pixels. So are `size` and `window_size`."""
    size: Tensor
    window_size: Tensor
    """The size of the next frame's search window."""
    confidence: Tensor
    """N. So is `lost`."""
    lost: Tensor
    occluded_blocks: Tensor
    """N x 4: top, bottom, left and right."""

    def packed(self) -> Tensor:
        """All outputs as one N x `PACKED_COLUMNS` tensor, so that one copy brings them to the CPU."""
        flags = torch.stack([self.confidence.clamp(0, 1), self.lost], dim=1)
        shorter_side = self.window_size.amin(1, keepdim=True)
        return torch.cat([self.centre - self.size / 2, self.size, flags, shorter_side, self.occluded_blocks], dim=1)


class WindowMasks(NamedTuple):
    logits: Tensor
    """N x side x side, positive inside the target."""
    centre: Tensor
    """N x 2, in pixels: the centre of the window that the logits cover. `size` is that window's size."""
    size: Tensor


class Stage[State](NamedTuple):
    """One part of the work on a frame. It passes its results to later stages by writing them to the state."""

    run: Callable[[State, Frames], None]
    is_needed: Callable[[State], Tensor] | None = None
    """Returns N booleans: the targets that need this stage in this frame. If None, all targets always need it."""
    has_fixed_shapes: bool = True
    """If false, `run` may read tensor values and branch on them.

    `is_needed` must then be set, so that `run` gets one target at a time.
    """

    def on_part[Whole](self, part: Callable[[Whole], State]) -> Stage[Whole]:
        """This stage for a tracker that contains this one. `part` takes the inner state out of the outer state."""
        run, is_needed = self.run, self.is_needed
        return Stage(
            lambda whole, frames: run(part(whole), frames),
            (lambda whole: is_needed(part(whole))) if is_needed else None,
            self.has_fixed_shapes,
        )

    def run_plainly(self, state: State, frames: Frames) -> None:
        if self.is_needed is None:
            self.run(state, frames)
            return
        for (row,) in self.is_needed(state).nonzero().tolist():
            self.run(rows_of(state, slice(row, row + 1)), frames.rows(slice(row, row + 1)))


class BatchedModel[State](Protocol):
    """`State` is any nesting of named tuples and dicts of tensors. Each tensor has one row per target."""

    input_size: int
    """The side, in pixels, to which a search window is resampled."""

    def first_window_size(self, box: Box, frame_shape: tuple[int, ...]) -> tuple[float, float]: ...

    def start(self, frames: Frames, centre: Tensor, size: Tensor, window_size: Tensor) -> State:
        """The state after the first frame. `centre`, `size` and `window_size` are N x 2, in pixels."""

    def stages(self) -> Sequence[Stage[State]]: ...

    def step(self, state: State, frames: Frames) -> StepOutput: ...


def advance[State](model: BatchedModel[State], state: State, frames: Frames) -> Tensor:
    """Run all stages and the step on one frame, without CUDA graphs. Returns the packed `StepOutput`."""
    for stage in model.stages():
        stage.run_plainly(state, frames)
    return model.step(state, frames).packed()


@runtime_checkable
class MaskModel(Protocol):
    """A `BatchedModel` that also segments its targets."""

    def masks(self, state: Any) -> WindowMasks:
        """The masks in the most recent frame."""
