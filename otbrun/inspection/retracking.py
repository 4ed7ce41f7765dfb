"""Running a tracker again on a stored track's frames, to collect its internal state (its "views") in each frame."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from otbrun.core.box import first_box, from_file
from otbrun.core.config import is_yaml
from otbrun.core.errors import OtbrunError, describe
from otbrun.core.method import Method
from otbrun.core.tracker import Frame, Tracker
from otbrun.core.views import Inspectable, Views
from otbrun.inspection.case import Case
from otbrun.running.devices import allowed_cpus, resolve_devices
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config, recorded_config

_SAME_WITHIN = 0.5  # pixels


class Seen(NamedTuple):
    place: int
    """The frame's index in the case's arrays."""
    frame: Frame
    views: Views


class Retracking:
    """Runs the tracker again, and collects its views for as long as its boxes match the stored ones.

    Once the boxes differ, the views would no longer explain the stored run.
    """

    def __init__(self, case: Case, config: str | None, device: str | None) -> None:
        """`config` is the value of --config. If `device` is None, the tracker is not run."""
        self._case, self._device, method = case, device, case.run.method
        self._config = load_config(config, _params(config, method)) if config else None
        self.notes: list[str] = []

    def frames(self, stop: int, pictured: Collection[int]) -> Iterator[Seen]:
        """Yield every frame before index `stop` while the tracker runs. Without it, yield only `pictured` frames."""
        case, offset = self._case, self._case.track.trial.start
        assert case.footage is not None
        tracker, index = self._created(), 0
        if tracker:
            record = case.track.record
            forward_legs = [leg for leg in record.legs() if leg.step > 0]
            first_boxes = {leg.start - record.first_number: leg.box for leg in forward_legs}
            forward_frames = [leg.get_frame_numbers() for leg in forward_legs]
            for index, frame in enumerate(islice(case.footage.read(offset), stop)):
                views: Views = {}
                try:
                    if index in first_boxes:
                        tracker.init(frame, first_box(from_file(first_boxes[index], case.origin), frame.shape))
                    elif any(record.first_number + index in frames for frames in forward_frames):
                        views = self._step(tracker, frame, index)
                except Exception as error:
                    self._note(error, index)
                    break
                yield Seen(index, frame, views)
            else:
                return
        rest = sorted(each for each in pictured if each >= index)
        for index, frame in zip(rest, case.footage.read_some(offset + each for each in rest), strict=False):
            yield Seen(index, frame, {})

    def _note(self, error: Exception, index: int) -> None:
        """Record the error as a note and do not raise it, since the stored boxes can still be shown."""
        since = f" from frame {self._case.first_number + index} on" if index else ""
        self.notes.append(f"What the tracker saw is not shown{since}: {describe(error)}")

    def _created(self) -> Tracker | None:
        run, record = self._case.run, self._case.track.record
        if self._device is None or run.method is None or record.input is None:
            return None
        try:
            if self._case.track.crop:
                raise OtbrunError(f"otbrun {record.otbrun} tracked it without the video's crop; track it again")
            config = self._config or recorded_config(run.method, str(run.folder), "--config")
            config.prepare()
            # Use the stored run's kind of device. Another kind would round differently, and soon give other boxes.
            on_cpu = self._device == "auto" and record.device == "cpu"
            device = resolve_devices("cpu" if on_cpu else self._device, config)[0]
            precision = config.choose_precision(device, run.precision)
            runtime = Runtime(run.seed, device, precision, allowed_cpus(), origin=self._case.origin, is_inspected=True)
            tracker = config.create(runtime)
        except Exception as error:
            self._note(error, 0)
            return None
        return tracker if isinstance(tracker, Inspectable) else None

    def _step(self, tracker: Tracker, frame: Frame, index: int) -> Views:
        box = tracker.update(frame).box
        # Skip a box with no area: the stored track's row was replaced by the previous box when it was read.
        if min(box.w, box.h) > 0 and np.abs(np.subtract(box, self._case.boxes[index])).max() > _SAME_WITHIN:
            raise OtbrunError("it now gives other boxes, so its code, weights or hardware differ; track it again")
        assert isinstance(tracker, Inspectable)
        return tracker.inspect()


def _params(typed: str, method: Method | None) -> dict[str, Any]:
    """Return the run's parameters if --config names a class. A YAML file has its own parameters."""
    return {"params": method.config["params"]} if method and "params" in method.config and not is_yaml(typed) else {}
