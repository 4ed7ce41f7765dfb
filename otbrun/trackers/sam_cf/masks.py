"""Segmenting the target with SAM in a small window, and finding the mask's bounding box.

N is the number of targets. Boxes and windows are in the frame's pixels.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from otbrun.trackers.base import Runtime
from otbrun.trackers.sam_cf.extents import extents, without_specks
from otbrun.trackers.sam_cf.settings import SamCfSettings
from otbrun.vision.backbones import weights
from otbrun.vision.boxes import Boxes
from otbrun.vision.patches import Frames, normalise
from otbrun.vision.sam2.architecture import build
from otbrun.vision.sam2.checkpoints import CHECKPOINTS, Checkpoint
from otbrun.vision.sam2.faster import speed_up
from otbrun.vision.sam2.segmenter import Embedding, Masks, Memory, Segmenter
from otbrun.vision.threads import Threaded

BACKGROUND = -10.0
"""The logit given to a position that is certainly background."""


class MaskState(NamedTuple):
    memory: Memory
    memorised: Tensor
    """N: how many frames have entered the memory."""
    size_factor: Tensor
    """N x 2. With `offset`, this converts a mask's bounding box to a box as tight or loose as the first box."""
    offset: Tensor
    """N x 2, as a fraction of the size of the mask's bounding box."""


class Mask(NamedTuple):
    """The mask that was chosen for each target."""

    window: Boxes
    image: Embedding
    logits: Tensor
    """N x side x side, over the window."""
    token: Tensor
    box: Boxes
    quality: Tensor
    """N: SAM's own prediction of the mask's IoU with the true mask."""
    is_present: Tensor
    """N: whether SAM predicts that the target is visible."""
    overlap: Tensor
    """N: the IoU between `box` and the expected box."""


class MaskFinder:
    def __init__(self, settings: SamCfSettings, runtime: Runtime) -> None:
        self._sam, self._choice, device = settings.sam, settings.mask_choice, torch.device(runtime.device)
        checkpoint = CHECKPOINTS[self._sam.checkpoint]
        path = weights.locate(checkpoint, self._sam.weights, "sam.weights")
        calibration, precision = weights.calibration(checkpoint, path), runtime.precision[checkpoint.name]
        model = _loaded(checkpoint, path, calibration, self._sam.input_size, precision, device)
        self._segmenter = Segmenter(model, self._sam.memory_slots)
        most_threads = runtime.threads if runtime.device == "cpu" else 1
        self._encoder = Threaded(self._segmenter.encode, most_threads)
        self._recall = Threaded(self._segmenter.recall, most_threads)
        # The newest slot changes with every frame, the next every `stride` frames, the next every stride^2.
        self._periods = self._sam.memory_stride ** torch.arange(self._sam.memory_slots - 1, device=device)

    def start(self, frames: Frames, window: Boxes, box: Boxes) -> tuple[MaskState, Tensor]:
        """Prompt SAM with the first box. Returns the state and the first mask's logits (N x side x side)."""
        image, reach = self._look(frames, window), box.size / window.size / 2
        masks = self._segmenter.from_box(image, (torch.cat([-reach, reach], dim=1) + 0.5) * self._sam.input_size)
        logits = self._cleaned(masks, frames, window)
        (centres, sizes), _ = extents(logits, window)
        # The first box is tighter or looser than the mask. Only part of that difference is systematic, so only the
        # fraction `calibration` of it is applied to later boxes.
        size_factor = (box.size / sizes[:, 0]).clamp(0.5, 2) ** self._choice.calibration
        offset = ((box.centre - centres[:, 0]) / sizes[:, 0]).clamp(-0.5, 0.5) * self._choice.calibration
        memory = self._segmenter.first_memory(image, logits[:, 0], masks.tokens[:, 0])
        memorised = torch.zeros_like(offset[:, 0], dtype=torch.long)
        return MaskState(memory, memorised, size_factor, offset), logits[:, 0]

    def find(self, state: MaskState, frames: Frames, window: Boxes, expected: Boxes) -> Mask:
        """Choose the one of SAM's three masks with the highest quality + `overlap_weight` * IoU with `expected`."""
        image = self._look(frames, window)
        masks = self._segmenter.from_recalled(image, self._recall(image, state.memory))
        logits = self._cleaned(masks, frames, window)
        (centres, sizes), has_pixels = extents(logits, window)
        boxes = Boxes(centres + state.offset[:, None] * sizes, sizes * state.size_factor[:, None])
        overlaps = boxes.overlap(Boxes(expected.centre[:, None], expected.size[:, None])) * has_pixels
        qualities = masks.quality * has_pixels
        best = (qualities + self._choice.overlap_weight * overlaps).argmax(1)

        def chosen(candidates: Tensor) -> Tensor:
            return candidates.take_along_dim(best.view(-1, *[1] * (candidates.dim() - 1)), dim=1)[:, 0]

        return Mask(
            window=window,
            image=image,
            logits=chosen(logits),
            token=chosen(masks.tokens),
            box=Boxes(chosen(boxes.centre), chosen(boxes.size)),
            quality=chosen(qualities),
            is_present=masks.presence > 0,
            overlap=chosen(overlaps),
        )

    def within(self, state: MaskState, mask: Mask, box: Boxes, margin: float) -> Tensor:
        """The mask's logits, set to background outside `box` enlarged by the factor `margin`."""
        size = box.size / state.size_factor
        bounds = Boxes(box.centre - state.offset * size, margin * size)
        return torch.where(bounds.covers(mask.window, mask.logits.shape[-1]), mask.logits, BACKGROUND)

    def memorise(self, state: MaskState, mask: Mask, logits: Tensor, is_wanted: Tensor) -> None:
        state.memorised.add_(is_wanted)
        shifts = (state.memorised[:, None] % self._periods == 0) & is_wanted[:, None]
        self._segmenter.memorise(state.memory, mask.image, logits, mask.token, shifts)

    def _look(self, frames: Frames, window: Boxes) -> Embedding:
        """Encode the window.

        Pixels outside the frame are grey, because masks would spread along repeated edge pixels.
        """
        side = self._sam.input_size
        pixels = frames.crop(*window, side, side)
        return self._encoder(normalise(pixels) * _whole(frames).covers(window, side)[:, None])

    def _cleaned(self, masks: Masks, frames: Frames, window: Boxes) -> Tensor:
        in_frame = _whole(frames).covers(window, masks.logits.shape[-1])[:, None]
        return without_specks(torch.where(in_frame, masks.logits, BACKGROUND), self._choice.min_part)


def _whole(frames: Frames) -> Boxes:
    return Boxes(frames.size / 2, frames.size)


@lru_cache(maxsize=1)
def _loaded(
    checkpoint: Checkpoint, path: Path, calibration: Path, input_size: int, precision: str, device: torch.device
) -> Any:
    """Load SAM, cached for the worker's next run."""
    model = build(path, checkpoint.title, checkpoint.hiera, input_size)
    speed_up(model, precision, load_file(calibration), device)
    return model
