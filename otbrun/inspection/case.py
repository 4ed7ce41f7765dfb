"""One track, with its footage and any ground truth."""

from functools import cached_property
from typing import Self

import numpy as np

from otbrun.benchmarks.rules import has_area
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import OTB_ORIGIN, Floats, from_file
from otbrun.data.footage import Footage
from otbrun.evaluation.reading import first_track
from otbrun.metrics.frames import JudgedFrames
from otbrun.store.runs import Run
from otbrun.store.tracks import Track, track_named


class Case:
    """The track to inspect. Its arrays have a row for each tracked frame, and its boxes count pixels from 0."""

    def __init__(self, run: Run, track: Track, footage: Footage | None, sequence: Sequence | None = None) -> None:
        self.run, self.track, self.footage = run, track, footage
        self.name = sequence.name if sequence else track.name
        self.origin = sequence.origin if sequence else OTB_ORIGIN
        self.first_number = (sequence.first_number if sequence else 1) + track.trial.start
        self.boxes, self.flags = from_file(track.boxes, self.origin), track.flags()
        self.truth = sequence.boxes if sequence and sequence.can_be_scored else None

    @classmethod
    def of_sequence(cls, run: Run, sequence: Sequence) -> Self:
        return cls(run, first_track(run, sequence), sequence.frames_if_any, sequence)

    @classmethod
    def of_footage(cls, run: Run, footage: Footage, target: str | None) -> Self:
        return cls(run, track_named(run, footage, target), footage)

    def __len__(self) -> int:
        return len(self.boxes)

    @cached_property
    def iou(self) -> Floats:
        """Each frame's IoU. Like `centre_error`, it is NaN in frames without ground truth."""
        return self._judged.where_valid(self._judged.iou)

    @cached_property
    def centre_error(self) -> Floats:
        return self._judged.where_valid(self._judged.distance)

    @cached_property
    def _judged(self) -> JudgedFrames:
        truth = np.full_like(self.boxes, np.nan) if self.truth is None else self.truth
        return JudgedFrames(self.boxes, truth, has_area(truth))
