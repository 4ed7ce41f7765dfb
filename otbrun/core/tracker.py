"""The tracker interfaces, and the types that they take and return."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from otbrun.core.box import Box

type Frame = NDArray[Any]
"""Height x width x 3, uint8, RGB."""

type Mask = NDArray[np.bool_]
"""Height x width, True on the target."""

type State = dict[str, Any]
"""A tracker's state for one target, as plain data: numbers, text, numpy arrays, and lists and dicts of those."""

BLOCKS = ("top", "bottom", "left", "right")


class Estimate(NamedTuple):
    """A tracker's output for one frame."""

    box: Box
    confidence: float = math.nan
    occluded: bool = False
    lost: bool = False
    hidden_blocks: tuple[str, ...] = ()
    """Which of `BLOCKS`, the halves of the box, were judged occluded."""
    mask: Mask | None = None


class Tracker(Protocol):
    """Tracks one target. It is given only frames and the first box, never file paths or later ground truth."""

    def init(self, frame: Frame, box: Box) -> None: ...

    def update(self, frame: Frame) -> Estimate: ...


class Batch(Protocol):
    """Tracks a list of targets together. Each step takes one frame for each target, which may be in any video."""

    @property
    def setup_seconds(self) -> float:
        """The total time that `step` has spent on one-time work, such as graph capture. It is not tracking time."""

    def get_ready(self) -> None:
        """Load and warm up whatever should not count as tracking time. Called before each `add`, and not timed."""

    def add(self, frame: Frame, box: Box) -> Mask | None:
        """Append a target. Returns its mask in this first frame, if the tracker makes masks."""

    def remove(self, index: int) -> None:
        """Drop a target; the last one takes its place in the list."""

    def step(self, frames: Sequence[Frame]) -> Sequence[Estimate | Exception]:
        """Return an estimate for each target, or the exception for a target that failed. The others are unaffected."""


@runtime_checkable
class Resumable(Protocol):
    """A `Batch` whose state can be saved, so that tracking can resume after an interruption."""

    def save(self, index: int) -> State | None:
        """Return the state of target `index`, or None if it cannot be saved."""

    def restore(self, index: int, state: State) -> None:
        """Load a saved state into target `index`, which has just been added."""


def swap_remove(items: list[Any], index: int) -> None:
    """Remove an item by moving the last item into its place, as `Batch.remove` does."""
    items[index] = items[-1]
    items.pop()
