"""Runs a `BatchedModel` as a `Batch`. Each target occupies one row of the state's tensors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import torch

from otbrun.core.box import Box
from otbrun.core.photos import PHOTOS, photo
from otbrun.core.tracker import BLOCKS, Estimate, Frame, Mask, swap_remove
from otbrun.core.views import Inspectable, Views
from otbrun.trackers.base import Runtime
from otbrun.trackers.batching.cuda_graphs import CudaGraphRunner
from otbrun.trackers.batching.exact_batches import ExactBatches
from otbrun.trackers.batching.model import BatchedModel, MaskModel
from otbrun.trackers.batching.rows import map_tensors, rows_of, tensors_in
from otbrun.vision.backbones.precision import full_float32
from otbrun.vision.frame_buffer import FrameBuffer
from otbrun.vision.patches import mask_in_frame
from otbrun.vision.threads import threads

# The phrases with which cuBLAS and cuFFT, cuDNN 9, CUDA and torch's CPU allocator report a lack of memory.
_OUT_OF_MEMORY = ("ALLOC_FAILED", "ALLOCATION_FAILED", "out of memory", "can't allocate memory")


@contextmanager
def _computing() -> Iterator[None]:
    """Set torch up for reproducible inference, and turn its out-of-memory errors into MemoryError.

    It uses one thread, because the last bits of an FFT or a sum can depend on the number of threads. The networks get
    more threads through `Threaded`.
    """
    try:
        with torch.inference_mode(), threads(1), full_float32():
            yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _OUT_OF_MEMORY):
            raise MemoryError from None
        raise


class TensorBatch[State]:
    @_computing()
    def __init__(self, create_model: Callable[[], BatchedModel[State]], runtime: Runtime) -> None:
        self._model, self._capacity, self._device = create_model(), runtime.capacity, torch.device(runtime.device)
        self._buffer = FrameBuffer(runtime.capacity, self._device, runtime.threads)
        self._state: State | None = None
        self._wants_masks = runtime.masks
        self._uses_graphs = self._device.type == "cuda" and not runtime.is_inspected
        # The two runners must not refer back to this batch. A reference cycle would keep GPU memory allocated until the
        # next garbage collection.
        self._graph_runner: CudaGraphRunner[State] | None = None
        self._exact_batches = ExactBatches(self._model)
        self._window_sides: list[float] = []
        """For each target, the shorter side of its search window, in pixels."""

    @property
    def setup_seconds(self) -> float:
        return (self._graph_runner or self._exact_batches).setup_seconds

    def get_ready(self) -> None:
        """Warm up with one step on a sample photograph, because libraries compile kernels on first use."""
        if self._state is None:
            frame = photo(PHOTOS[0])
            self.add(frame, Box.around(256, 256, 64, 64))
            try:
                self.step([frame])
            finally:
                self.remove(0)

    @_computing()
    def add(self, frame: Frame, box: Box) -> Mask | None:
        window_size, row = self._model.first_window_size(box, frame.shape), len(self._window_sides)
        frames = self._buffer.load([frame], [self._shrink_factor(frame, min(window_size))], 1)
        geometry = torch.tensor(
            [[box.centre], [(box.w, box.h)], [window_size]], dtype=torch.float32, device=self._device
        )
        new = self._model.start(frames, *geometry)
        if self._state is None:  # a GPU also computes the unused rows, so fill them with valid values, not zeros
            self._state = map_tensors(lambda tensor: tensor.repeat_interleave(self._capacity, dim=0), new)
            if self._uses_graphs:
                self._graph_runner = CudaGraphRunner(self._model, self._state, self._capacity, self._device)
        map_tensors(lambda rows, one: rows[row].copy_(one[0]), self._state, new)
        self._window_sides.append(min(window_size))
        return self._masks(new, [frame])[0]

    @_computing()
    def remove(self, index: int) -> None:
        last = len(self._window_sides) - 1
        map_tensors(lambda rows: rows[index].copy_(rows[last]), self._state)
        swap_remove(self._window_sides, index)

    @_computing()
    def step(self, frames: Sequence[Frame]) -> list[Estimate]:
        assert self._state is not None
        count, factors = len(frames), list(map(self._shrink_factor, frames, self._window_sides, strict=True))
        if self._graph_runner:
            packed = self._graph_runner.step(self._buffer.load(frames, factors, self._capacity), count)
        else:
            packed = self._exact_batches(rows_of(self._state, slice(count)), self._buffer.load(frames, factors, count))

        estimates, self._window_sides = [], []
        for row, mask in zip(packed.tolist(), self._masks(self._state, frames), strict=True):
            x, y, w, h, confidence, lost, window_side, *occluded = row
            blocks = tuple(compress(BLOCKS, occluded))
            estimates.append(Estimate(Box(x, y, w, h), confidence, bool(blocks), bool(lost), blocks, mask))
            self._window_sides.append(window_side)
        return estimates

    @_computing()
    def save(self, index: int) -> dict[str, Any]:
        """One target's state. Tensors are saved as bytes, because numpy lacks some of torch's dtypes."""
        tensors = (rows[index : index + 1].cpu().contiguous().flatten() for rows in tensors_in(self._state))
        return {
            "window_side": self._window_sides[index],
            "tensors": [each.view(torch.uint8).numpy() for each in tensors],
        }

    @_computing()
    def restore(self, index: int, state: dict[str, Any]) -> None:
        self._window_sides[index] = state["window_side"]
        for rows, saved in zip(tensors_in(self._state), state["tensors"], strict=True):
            rows[index].copy_(torch.from_numpy(saved).view(rows.dtype).view(rows.shape[1:]))

    def inspect(self) -> Views:
        return self._model.inspect() if isinstance(self._model, Inspectable) else {}

    def _masks(self, state: State, frames: Sequence[Frame]) -> list[Mask] | list[None]:
        if not (self._wants_masks and isinstance(self._model, MaskModel)):
            return [None] * len(frames)
        logits, centres, sizes = (each[: len(frames)].cpu().numpy() for each in self._model.masks(state))
        return list(map(mask_in_frame, logits, centres, sizes, frames, strict=True))

    def _shrink_factor(self, frame: Frame, window_side: float) -> int:
        """The integer factor by which to downscale the frame, so that resampling a large window does not alias."""
        return max(1, min(int(window_side / self._model.input_size), *frame.shape[:2]))
