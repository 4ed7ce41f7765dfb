"""Copying a batch of frames from the CPU to the device."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import torch

from otbrun.core.tracker import Frame
from otbrun.vision.patches import Frames


class FrameBuffer:
    """Sends frames to the device in one copy. For CUDA graphs, its address changes only when it has to grow."""

    def __init__(self, capacity: int, device: torch.device, threads: int) -> None:
        self._device, self._threads, self._helpers = device, threads, ThreadPoolExecutor(threads)
        self._staging = self._pixels = torch.empty(0, dtype=torch.int32)
        self._layout = torch.ones(capacity, 4, dtype=torch.long, device=device)

    def load(self, frames: Sequence[Frame], shrinks: Sequence[int], rows: int) -> Frames:
        """Load `frames`, each downscaled by its factor in `shrinks` against aliasing.

        The last frame is repeated until there are `rows` frames.
        """
        # Targets in the same video share one frame object, which is copied only once.
        distinct = {(id(frame), factor): frame for frame, factor in zip(frames, shrinks, strict=True)}
        places, needed = {}, 0
        for (identity, factor), frame in distinct.items():
            height, width = frame.shape[0] // factor, frame.shape[1] // factor
            places[identity, factor] = needed, width, height, factor
            needed += height * width
        if needed > len(self._staging):
            staging = torch.empty(2 * needed, dtype=torch.int32, pin_memory=self._device.type == "cuda")
            self._staging, self._pixels = staging, staging.to(self._device)
        staged, parts = self._staging.view(torch.uint8).numpy(), min(self._threads, len(distinct) // 4 + 1)

        def stage(part: int) -> None:
            for key, (start, width, height, factor) in list(places.items())[part::parts]:
                place = staged[4 * start : 4 * (start + height * width)].reshape(height, width, 4)
                cv2.cvtColor(_shrunk(distinct[key], width, height, factor), cv2.COLOR_RGB2RGBA, dst=place)

        others = self._helpers.map(stage, range(1, parts))
        stage(0)
        list(others)
        layout = [places[id(frame), factor] for frame, factor in zip(frames, shrinks, strict=True)]
        self._layout[:rows].copy_(torch.tensor(layout + layout[-1:] * (rows - len(layout))))
        if self._pixels is not self._staging:
            self._pixels[:needed].copy_(self._staging[:needed], non_blocking=True)
        return Frames(self._pixels, self._layout[:rows])


def _shrunk(frame: Frame, width: int, height: int, factor: int) -> Frame:
    if factor == 1:
        return frame
    return cv2.resize(frame[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
