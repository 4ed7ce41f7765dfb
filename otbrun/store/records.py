"""The record stored with a box file: the tracker's input, and details such as the device and the time taken."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from otbrun.data.footage import Footage, has_fingerprint
from otbrun.store.json_files import check_keys, read_json, write_json


class Input(NamedTuple):
    """The footage, start frame and first box that a tracker was given."""

    footage: str
    """The footage's fingerprint."""
    start: int
    """The number of the first frame."""
    box: Sequence[float]
    """The first box, in the coordinates of the box file."""

    def difference(self, footage: Footage | None, start: int, box: Sequence[float]) -> str | None:
        """Describe how this input differs from the arguments, or return None. Without `footage`, frames are ignored."""
        if self.start != start or (footage is not None and not has_fingerprint(footage, self.footage)):
            return "was tracked on other frames"
        if tuple(self.box) != tuple(box):
            return "was tracked from another first box"
        return None


class Correction(NamedTuple):
    """A box that the user gave in another frame, from which the tracker was started again."""

    start: int
    box: tuple[float, ...]
    backward_stop: int | None = None
    """If it was also tracked backwards: the frame number of the user's previous box, or 0 if there was none."""


class Leg(NamedTuple):
    """A part of a track that the tracker follows from one initialisation, on frame number `start`.

    Most tracks have one leg. Each correction adds another, and so does tracking backwards with --both-ways.
    """

    start: int
    box: tuple[float, ...]
    stop: int | None = None
    """The number of the frame at which another leg takes over. If None, the leg runs to an end of the footage."""
    step: int = 1
    """1, or -1 for a leg that is tracked backwards."""

    def get_frame_numbers(self, frame_count: int = sys.maxsize - 1) -> range:
        """Return the leg's frames in increasing order, in footage of `frame_count` frames."""
        if self.step < 0:
            return range((self.stop or 0) + 1, self.start + 1)
        return range(self.start, self.stop or frame_count + 1)


class Timing(NamedTuple):
    """How a speed was measured. Speeds of different kinds are never merged or ranked together."""

    kind: str
    """"single", "batched" or "imported"."""
    hardware: str = ""
    """Such as "cpu, 2 threads" or "cuda"."""

    def __str__(self) -> str:
        """The form used in records and tables, such as "single, cuda"."""
        return f"{self.kind}, {self.hardware}" if self.hardware else self.kind


class Record(NamedTuple):
    """The details of one track. An imported track has no `input`, and a plain box file has only the defaults."""

    input: Input | None = None
    otbrun: str | None = None
    device: str | None = None
    timing: Timing | None = None
    frames: int | None = None
    seconds: float | None = None
    last_box: Sequence[float] | None = None
    stopped: str | None = None
    """The error message, if tracking stopped early because the footage is damaged."""
    repair: bool = True
    """Whether scoring fills in rows without a box, as the official toolkit does for results in this track's format."""
    repeats: int = 1
    """How many times the tracker was run. This record is for the first repetition; the others are in repeats/."""
    corrections: tuple[Correction, ...] = ()
    both_ways: bool = False
    """Whether it was also tracked from its start back to the first frame."""

    @property
    def first_number(self) -> int:
        """The frame number of the track's first row."""
        return 1 if self.both_ways or not self.input else min(leg.start for leg in self.legs())

    def has_first_box(self, frame_number: int, box: Sequence[float]) -> bool:
        return self.input is not None and not self.input.difference(None, frame_number, box)

    def legs(self) -> list[Leg]:
        """The legs in the order in which they are tracked. If two cover a frame, the later leg's box is used."""
        assert self.input
        boxes = {self.input.start: tuple(self.input.box)} | {each.start: each.box for each in self.corrections}
        backward_stops = {each.start: each.backward_stop for each in self.corrections if each.backward_stop is not None}
        # A forward leg is only its first box if a correction was tracked backwards as far as that box.
        starts = sorted(boxes)
        forward = [
            Leg(start, boxes[start], start + 1 if start in backward_stops.values() else stop)
            for start, stop in zip(starts, [*starts[1:], None], strict=True)
        ]
        if self.both_ways:
            backward_stops.setdefault(self.input.start, 0)
        backward = [Leg(start, boxes[start], stop or None, -1) for start, stop in backward_stops.items() if start > 1]
        return [*sorted(backward, reverse=True), *forward]

    def add_correction(self, start: int, box: tuple[float, ...], both_ways: bool) -> Record:
        """Return the record with a new correction, which replaces any other on frame `start`."""
        assert self.input
        others = {each.start: each for each in self.corrections}
        backward_stop = others.pop(start).backward_stop if start in others else None
        if both_ways:
            backward_stop = max((number for number in (self.input.start, *others) if number < start), default=0)
        # The new box is followed as far as the next one, even if that was tracked backwards to here.
        kept = [each._replace(backward_stop=None) if each.backward_stop == start else each for each in others.values()]
        corrections = tuple(sorted([*kept, Correction(start, box, backward_stop)]))
        return self._replace(corrections=corrections, both_ways=self.both_ways or both_ways)

    @classmethod
    def read(cls, track: Path) -> Record:
        values = read_json(path := record_path(track))
        check_keys(path, values, _TYPES, required=["timing"] if values.get("seconds") else [])
        if "input" in values:
            check_keys(path, values["input"], _INPUT_TYPES, required=_INPUT_TYPES)
            values["input"] = Input(*(values["input"][key] for key in Input._fields))
        for each in values.get("corrections", ()):
            check_keys(path, each if isinstance(each, dict) else {}, _CORRECTION_TYPES, required=("start", "box"))
        values["corrections"] = tuple(
            Correction(each["start"], tuple(each["box"]), each.get("backward_stop"))
            for each in values.get("corrections", ())
        )
        if "timing" in values:
            values["timing"] = Timing(*values["timing"].split(", ", 1))
        return cls(**{key: values[key] for key in cls._fields if key in values})

    def write(self, track: Path) -> None:
        values = self._asdict() | {
            "input": self.input and self.input._asdict(),
            "timing": self.timing and str(self.timing),
            "corrections": tuple(
                {key: value for key, value in correction._asdict().items() if value is not None}
                for correction in self.corrections
            ),
        }
        write_json(
            record_path(track), {key: value for key, value in values.items() if value != self._field_defaults[key]}
        )


def record_path(track: Path) -> Path:
    return track.parent / "details" / f"{track.stem}.json"


_INPUT_TYPES = {"footage": str, "start": int, "box": list}
_CORRECTION_TYPES = {"start": int, "box": list, "backward_stop": int}
_TYPES = {
    "input": dict,
    "timing": str,
    "frames": int,
    "seconds": int | float | None,
    "last_box": list,
    "repair": bool,
    "repeats": int,
    "corrections": list,
    "both_ways": bool,
}
