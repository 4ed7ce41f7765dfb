"""Running a batched tracker on a GPU, with each stage captured and replayed as a CUDA graph."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.core.errors import first_sentence
from otbrun.trackers.batching.model import PACKED_COLUMNS, BatchedModel
from otbrun.trackers.batching.rows import copy_into, map_tensors, rows_of
from otbrun.vision.comparing import all_pairs
from otbrun.vision.patches import Frames

# A replay runs the same kernels as eager execution, so the results should differ only in their last bits.
_RELATIVE_TOLERANCE = 1e-3
_ABSOLUTE_TOLERANCE = 1e-2


class GraphKey(NamedTuple):
    """All that distinguishes one graph from another. Every tensor that a graph uses has `capacity` rows."""

    stage_index: int
    """An index into the model's stages, or their count for the model's `step`."""
    row_count: int


class _MutableTensors[State](NamedTuple):
    """The tensors that graphs write. They are allocated outside the graphs' memory pool, which is only scratch."""

    state: State
    output: Tensor


class CudaGraphRunner[State]:
    """Captures each stage once per batch size, so that a frame needs a few kernel launches instead of hundreds.

    A graph's first replay is compared with eager execution. If the capture fails or the results differ, all later
    steps are eager.
    """

    def __init__(self, model: BatchedModel[State], state: State, capacity: int, device: torch.device) -> None:
        """`state` has `capacity` rows, and is updated in place."""
        self._model = model
        self._stages = model.stages()
        self._capacity = capacity
        self._device = device
        self._tensors = _MutableTensors(state, torch.zeros(capacity, PACKED_COLUMNS, device=device))
        self._row_indices = torch.zeros(capacity, dtype=torch.long, device=device)
        """The rows that need the current conditional stage."""
        self._stream = torch.cuda.Stream(device)
        """The stream of every capture. Graphs share a pool's memory only if they were captured on one stream."""
        self._graphs: dict[GraphKey, torch.cuda.CUDAGraph] = {}
        self._frames_signature: object = None
        self._graphs_enabled = True
        self.setup_seconds = 0.0

    def step(self, frames: Frames, target_count: int) -> Tensor:
        """Track one frame of the first `target_count` rows, and return their packed `StepOutput`.

        `frames` has `capacity` rows.
        """
        signature = [(tensor.data_ptr(), tensor.shape) for tensor in frames]
        if signature != self._frames_signature:  # the graphs refer to the previous buffers
            self._graphs.clear()
            self._frames_signature = signature
        active_state = rows_of(self._tensors.state, slice(target_count))
        with torch.cuda.device(self._device):
            for stage_index, stage in enumerate(self._stages):
                if not stage.has_fixed_shapes:
                    stage.run_plainly(active_state, frames.rows(slice(target_count)))
                elif stage.is_needed is None:
                    self._run_stage(GraphKey(stage_index, self._pad_row_count(target_count)), frames)
                else:
                    self._run_conditional_stage(stage_index, stage.is_needed(active_state), frames)
            self._run_stage(GraphKey(len(self._stages), self._pad_row_count(target_count)), frames)
        return self._tensors.output[:target_count]

    def _pad_row_count(self, row_count: int) -> int:
        """Round `row_count` up to a power of two, which keeps the number of graphs small."""
        return min(1 << (row_count - 1).bit_length(), self._capacity)

    def _run_conditional_stage(self, stage_index: int, is_needed: Tensor, frames: Frames) -> None:
        row_indices = is_needed.nonzero()[:, 0].tolist()  # synchronises with the GPU
        if row_indices:
            row_count = self._pad_row_count(len(row_indices))
            padding = row_indices[-1:] * (row_count - len(row_indices))
            self._row_indices[:row_count].copy_(torch.tensor(row_indices + padding))
            self._run_stage(GraphKey(stage_index, row_count), frames)

    def _run_stage(self, key: GraphKey, frames: Frames) -> None:
        if not self._graphs_enabled:
            self._execute(key, self._tensors, frames)
        elif key in self._graphs:
            self._graphs[key].replay()
        else:
            self._capture_and_replay(key, frames)

    def _execute(self, key: GraphKey, tensors: _MutableTensors[State], frames: Frames) -> None:
        """Launch the kernels of one graph. All slicing is done here, so that `key` determines every shape."""
        rows = slice(key.row_count)
        if key.stage_index == len(self._stages):
            tensors.output[rows].copy_(self._model.step(rows_of(tensors.state, rows), frames.rows(rows)).packed())
            return
        stage = self._stages[key.stage_index]
        if stage.is_needed is None:
            stage.run(rows_of(tensors.state, rows), frames.rows(rows))
        else:
            _run_on_rows(stage.run, self._row_indices[rows], tensors.state, frames)

    def _capture_and_replay(self, key: GraphKey, frames: Frames) -> None:
        torch.cuda.synchronize()  # earlier stages count as tracking time
        start_time = time.perf_counter()
        # cuFFT and cuDNN make plans on first use, which a graph cannot capture. So first run eagerly, on a copy.
        expected = map_tensors(Tensor.clone, self._tensors)
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._execute(key, expected, frames)
        torch.cuda.current_stream().wait_stream(self._stream)

        try:
            graph = self._capture_graph(key, frames)
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) and key.row_count > 1:
                raise  # the runner then halves the batch, which costs less speed than eager execution
            self._disable_graphs(f"a step cannot be recorded as a graph ({first_sentence(error)})", expected)
            return
        self.setup_seconds += time.perf_counter() - start_time

        graph.replay()
        torch.cuda.synchronize()
        start_time = time.perf_counter()
        if all_pairs(_are_close, self._tensors, expected):
            self._graphs[key] = graph
        else:
            self._disable_graphs("a CUDA graph's result disagrees with normal execution", expected)
        self.setup_seconds += time.perf_counter() - start_time

    def _capture_graph(self, key: GraphKey, frames: Frames) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        pool = next((other.pool() for other in self._graphs.values()), None)
        capture = torch.cuda.graph(graph, pool=pool, stream=self._stream, capture_error_mode="thread_local")
        # Older versions of torch.cuda.graph do not restore the current stream after a failure. The outer context does.
        with torch.cuda.stream(self._stream), capture:
            self._execute(key, self._tensors, frames)
        return graph

    def _disable_graphs(self, cause: str, eager_result: _MutableTensors[State]) -> None:
        logging.getLogger("otbrun").warning(f"On this GPU, {cause}. Continuing more slowly, without CUDA graphs.")
        self._graphs.clear()
        self._graphs_enabled = False
        copy_into(self._tensors, eager_result)


def _run_on_rows[State](
    run: Callable[[State, Frames], None], row_indices: Tensor, state: State, frames: Frames
) -> None:
    """Call `run` on a copy of the selected rows, and write the results back. `row_indices` may repeat an index."""
    selected_state = rows_of(state, row_indices)
    run(selected_state, frames.rows(row_indices))
    map_tensors(lambda whole, rows: whole.index_copy_(0, row_indices, rows), state, selected_state)


def _are_close(replayed: Tensor, eager: Tensor) -> bool:
    return torch.allclose(replayed, eager, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE, equal_nan=True)
