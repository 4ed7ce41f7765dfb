"""Wrapping an instance of the user's class as a `Tracker`."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from otbrun.core.box import Box, Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import BLOCKS, Estimate, Frame
from otbrun.core.views import Chart, Inspectable, Map, Views
from otbrun.trackers.base import Runtime
from otbrun.trackers.plugin import toolkits
from otbrun.trackers.plugin.code import PluginCode
from otbrun.trackers.plugin.random_state import RandomState, seed_all
from otbrun.trackers.plugin.watch import Watch


class Plugin:
    """Creates and calls the user's tracker, and checks what it returns."""

    def __init__(self, code: PluginCode, params: dict[str, Any], runtime: Runtime) -> None:
        self._code, Watch.sequence_began = code, time.time()
        with code.running():
            create = code.load()
            seed_all(runtime.seed)
            self._instance = create(**params)
        if not toolkits.is_tracker(self._instance):
            raise OtbrunError(
                f"the plug-in returned {type(self._instance).__name__}, not a tracker; {toolkits.NEEDED_METHODS}"
            )
        self._random_when_new = RandomState(runtime.seed)
        self._tracker = toolkits.adapted(self._instance, runtime.origin)
        self.is_reusable = bool(getattr(self._instance, "reusable", getattr(self._tracker, "reusable", False)))

    def renew(self) -> None:
        """Prepare for another sequence, with the same random numbers that a new instance would get."""
        Watch.sequence_began = time.time()
        self._random_when_new.restore()

    def init(self, frame: Frame, box: Box) -> None:
        with self._running():
            self._tracker.init(frame, box)

    def update(self, frame: Frame) -> Estimate:
        with self._running():
            return self._checked(self._tracker.update(frame), frame)

    def inspect(self) -> Views:
        with self._running():
            views = self._instance.inspect() if isinstance(self._instance, Inspectable) else {}
        if not isinstance(views, Mapping):
            raise OtbrunError(f"inspect() returned {type(views).__name__}; return a dict of numbers, arrays or boxes")
        return {str(title): _as_view(view, title) for title, view in views.items()}

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with self._code.running():
                yield
        except Exception:
            self.is_reusable = False  # the error may have left the instance in an inconsistent state
            raise

    def _checked(self, answer: Any, frame: Frame) -> Estimate:
        value, confidence, occluded, lost, hidden, mask = answer if isinstance(answer, Estimate) else Estimate(answer)
        box = Box.of(value)
        if not all(map(math.isfinite, box)) or min(box.w, box.h) < 0:
            raise OtbrunError(
                f"malformed box {tuple(box)}; return finite x, y, w, h with no negative size, "
                "or Estimate(last_box, lost=True)"
            )
        if mask is not None and (mask := np.asarray(mask) > 0).shape != frame.shape[:2]:
            raise OtbrunError(
                f"a mask of shape {mask.shape} does not fit the frame; return a mask of shape {frame.shape[:2]}"
            )
        hidden = tuple(block for block in BLOCKS if block in hidden)
        return Estimate(box, float(confidence), bool(occluded), bool(lost) or min(box.w, box.h) == 0, hidden, mask)


def _as_view(value: Any, title: str) -> float | Box | Chart | Map:
    """Convert one value from the user's `inspect()`. A dict becomes a `Chart`, and an array or tensor a `Map`."""
    try:
        if isinstance(value, Box):
            return Box.of(value)
        if isinstance(value, Chart | Mapping):
            lines, thresholds, limits = value if isinstance(value, Chart) else Chart(value)
            return Chart(_as_numbers(lines), _as_numbers(thresholds), _as_limits(limits))
        values, box, limits = value if isinstance(value, Map) else Map(value)
        if (array := _as_array(values)).size == 1:
            return array.item()
        if array.squeeze().ndim == 2 and array.size:
            return Map(array.squeeze(), None if box is None else Box.of(box), _as_limits(limits))
    except TypeError, ValueError:
        pass
    raise OtbrunError(f"inspect()['{title}'] cannot be shown; give a number, a 2-D array, or a Box, Map or Chart")


def _as_numbers(values: Mapping[Any, Any]) -> dict[str, float]:
    return {str(name): _as_array(value).item() for name, value in values.items()}


def _as_limits(limits: Any) -> tuple[float, float] | None:
    if limits is None:
        return None
    low, high = _as_array(limits).tolist()
    return low, high


def _as_array(value: Any) -> Floats:
    return np.array(value.tolist() if hasattr(value, "tolist") else value, dtype=float)  # a tensor may be on a GPU


class PluginSupply:
    """Provides a `Plugin` for each sequence. A reusable instance is used again, so that its model loads only once."""

    def __init__(self, create: Callable[[], Plugin]) -> None:
        self._create = create
        self._last: Plugin | None = None

    def __call__(self) -> Plugin:
        if self._last and self._last.is_reusable:
            self._last.renew()
            return self._last
        self._last = None  # frees the old instance's memory before the new one is created
        plugin = self._create()
        self._last = plugin if plugin.is_reusable else None
        return plugin
