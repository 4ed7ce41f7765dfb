"""OpenCV's own KCF, MIL, TLD and CSRT, as baselines."""

import ctypes
import os
from dataclasses import replace
from operator import attrgetter
from typing import Literal

import cv2
import numpy as np

from otbrun.core.box import Box
from otbrun.core.errors import OtbrunError
from otbrun.core.method import Method
from otbrun.core.tracker import Estimate, Frame
from otbrun.trackers.base import Runtime, TrackerConfig
from otbrun.vision.libraries import require_contrib

_CLASSES = {"KCF": "TrackerKCF", "MIL": "TrackerMIL", "TLD": "legacy.TrackerTLD", "CSRT": "TrackerCSRT"}
_SMALLEST = 6  # pixels; on a smaller box, MIL's search for features never ends


class OpenCvConfig(TrackerConfig):
    algorithm: Literal["KCF", "MIL", "TLD", "CSRT"]

    @property
    def is_self_contained(self) -> bool:
        return self.algorithm not in ("MIL", "TLD")  # these two use the process's global random generators

    def prepare(self) -> None:
        require_contrib(f"OpenCV's {self.algorithm}")

    def method(self) -> Method:
        return replace(super().method(), opencv=cv2.__version__, title="OpenCV")

    def create(self, runtime: Runtime) -> OpenCvTracker:
        return OpenCvTracker(self.algorithm, runtime.seed)


class OpenCvTracker:
    def __init__(self, algorithm: str, seed: int) -> None:
        self._algorithm, self._seed = algorithm, seed

    def init(self, frame: Frame, box: Box) -> None:
        cv2.setRNGSeed(self._seed + 1)
        if os.name == "posix":
            ctypes.CDLL(None).srand(self._seed + 1)  # MIL and TLD also use the C library's rand()
        size = frame.shape[1::-1]
        (left, top), (right, bottom) = (
            np.clip(np.rint(np.cumsum([box[:2], box[2:]], axis=0)), 0, size).astype(int).tolist()
        )
        if min(right - left, bottom - top) < _SMALLEST:
            raise OtbrunError(
                f"OpenCV's trackers need a box with at least {_SMALLEST}x{_SMALLEST} pixels inside the frame; "
                "give a larger box"
            )
        self._tracker, self._box = attrgetter(_CLASSES[self._algorithm])(cv2).create(), box
        try:
            self._tracker.init(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), (left, top, right - left, bottom - top))
        except cv2.error:
            raise OtbrunError(
                f"the box of {right - left}x{bottom - top} pixels is too thin or too large for {self._algorithm}; "
                "give a box that is closer to a square, with some background around it"
            ) from None

    def update(self, frame: Frame) -> Estimate:
        found, box = self._tracker.update(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        if found:
            self._box = Box.of(box)
        return Estimate(self._box, lost=not found)
