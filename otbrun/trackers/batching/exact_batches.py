"""Tracking several targets at once on a CPU, with exactly the boxes that each would get alone."""

import time

import torch
from torch import Tensor

from otbrun.trackers.batching.model import BatchedModel, advance
from otbrun.trackers.batching.rows import map_tensors, rows_of
from otbrun.vision.comparing import all_pairs
from otbrun.vision.patches import Frames


class ExactBatches[State]:
    """Runs targets as one batch only if that gives the same bits as running them one at a time.

    A library may choose a different kernel for each batch size, and so round differently. The first step at each batch
    size is therefore computed both ways. If any bit differs, all later steps take one target at a time.
    """

    def __init__(self, model: BatchedModel[State]) -> None:
        self._model, self._exact_sizes, self.is_trusted = model, {1}, True
        self.setup_seconds = 0.0

    def __call__(self, state: State, frames: Frames) -> Tensor:
        if not self.is_trusted:
            return self._step_singly(state, frames)
        if len(frames.layout) in self._exact_sizes:
            return advance(self._model, state, frames)
        together_state = map_tensors(Tensor.clone, state)
        together = advance(self._model, together_state, frames)
        start_time = time.perf_counter()
        singly = self._step_singly(state, frames)
        self.is_trusted = all_pairs(torch.equal, (together_state, together), (state, singly))
        self._exact_sizes.add(len(frames.layout))
        self.setup_seconds += time.perf_counter() - start_time
        return singly

    def _step_singly(self, state: State, frames: Frames) -> Tensor:
        rows = (slice(row, row + 1) for row in range(len(frames.layout)))
        return torch.cat([advance(self._model, rows_of(state, row), frames.rows(row)) for row in rows])
