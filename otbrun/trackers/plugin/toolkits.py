"""Adapters for trackers written for got10k, pytracking or pysot. Each calls the tracker as its toolkit does.

Like those toolkits, the adapters pass boxes in the coordinates of the ground-truth files, which may count from 1.
"""

import inspect
import math
from annotationlib import Format
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from otbrun.core.box import Box, from_file, to_file
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Estimate, Frame

_METHOD_PAIRS = (("init", "update"), ("initialize", "track"), ("init", "track"))
NEEDED_METHODS = "define the methods init and update, or initialize and track (pytracking), or init and track (pysot)"
# The keys under which pytracking, STARK and pysot return a confidence.
_CONFIDENCE_KEYS = ("object_presence_score", "conf_score", "best_score")


class _Adapter:
    reusable = True
    """Whether one instance can track several sequences in turn. It is true if the original toolkit does that."""

    def __init__(self, tracker: Any, origin: int) -> None:
        self._tracker, self._origin = tracker, origin

    def _estimate(self, answer: Any, box_key: str) -> Estimate:
        if not (isinstance(answer, Mapping) and box_key in answer):
            raise OtbrunError(f"track() returned no '{box_key}'; return a dict that has x, y, w, h under that key")
        confidence = next((answer[key] for key in _CONFIDENCE_KEYS if answer.get(key) is not None), math.nan)
        return Estimate(self._our_box(answer[box_key]), confidence)

    def _our_box(self, box: Any) -> Box:
        return Box.of(from_file(Box.of(box), self._origin))


class _Got10k(_Adapter):
    def init(self, frame: Frame, box: Box) -> None:
        self._tracker.init(self._image(frame), to_file(box, self._origin))

    def update(self, frame: Frame) -> Estimate:
        answer = self._tracker.update(self._image(frame))
        estimate = answer if isinstance(answer, Estimate) else Estimate(answer)
        return estimate._replace(box=self._our_box(estimate.box))

    def _image(self, frame: Frame) -> Any:
        from PIL import Image

        return Image.fromarray(frame)


class _Pytracking(_Adapter):
    reusable = False

    def init(self, frame: Frame, box: Box) -> None:
        info = {"init_bbox": to_file(box, self._origin).tolist()}
        self._previous_output = self._tracker.initialize(frame, info) or {}
        self._takes_info = _takes(self._tracker.track, 2)

    def update(self, frame: Frame) -> Estimate:
        info = {"previous_output": OrderedDict(self._previous_output)}
        self._previous_output = self._tracker.track(frame, info) if self._takes_info else self._tracker.track(frame)
        return self._estimate(self._previous_output, "target_bbox")


class _Pysot(_Adapter):
    def init(self, frame: Frame, box: Box) -> None:
        self._tracker.init(self._as_bgr(frame), to_file(box, self._origin).tolist())

    def update(self, frame: Frame) -> Estimate:
        return self._estimate(self._tracker.track(self._as_bgr(frame)), "bbox")

    def _as_bgr(self, frame: Frame) -> Frame:
        import cv2

        return cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)


def is_tracker(class_or_instance: Any) -> bool:
    return any(all(hasattr(class_or_instance, name) for name in pair) for pair in _METHOD_PAIRS)


def adapted(tracker: Any, origin: int) -> Any:
    """`tracker` with otbrun's `init` and `update`. `origin` is the first pixel's coordinate in the ground truth."""
    if any(base.__module__.split(".")[0] == "got10k" for base in type(tracker).__mro__):
        return _Got10k(tracker, origin)
    if not hasattr(tracker, "track"):
        return tracker
    # Some pysot trackers also have an `update`, but it updates the template and takes more than one argument.
    if hasattr(tracker, "init") and hasattr(tracker, "update") and _takes(tracker.update, 1):
        return tracker
    return _Pytracking(tracker, origin) if hasattr(tracker, "initialize") else _Pysot(tracker, origin)


def _takes(method: Any, arguments: int) -> bool:
    try:
        inspect.signature(method, annotation_format=Format.FORWARDREF).bind(*range(arguments))
    except TypeError:
        return False
    return True
