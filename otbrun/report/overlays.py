"""What to draw over footage: runs' boxes and the ground truth."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.rules import has_area
from otbrun.core.box import OTB_ORIGIN, Box, Floats, from_file
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.core.tracker import BLOCKS, Frame
from otbrun.data.footage import Footage, count_frames
from otbrun.evaluation.reading import find_tracks, read_tracks
from otbrun.evaluation.seeds import without_seed
from otbrun.metrics.frames import JudgedFrames
from otbrun.report.appearance import Appearance
from otbrun.report.styles import Style, deal_styles
from otbrun.store.masks import StoredMasks
from otbrun.store.runs import Run
from otbrun.store.tracks import Flags, Track, tracks_in_footage

TRUTH = Style("#FFFFFF", (2.5, 1.5))
"""The ground truth's style. It is drawn on top so that it is never hidden, and dashed so that it hides no box."""
LOST_DASHES = (0.5, 1.5)
_TINT = 0.4
_SAME_OBJECT_ABOVE = 0.3  # an IoU threshold, low enough to allow for boxes drawn by hand


class Mark(NamedTuple):
    """One overlay in one frame."""

    box: Box
    hidden: list[Box]
    """The halves of the box that were judged occluded."""
    state: str

    @property
    def is_lost(self) -> bool:
        return self.state == "lost"

    def style(self, usual: Style) -> Style:
        """Return a thin, dotted style if the target is lost, since the box then only shows where it was last seen."""
        return usual._replace(dashes=LOST_DASHES, is_highlighted=False) if self.is_lost else usual


class Overlay(NamedTuple):
    run: str | None
    title: str
    style: Style
    start: int
    """The index in the footage of its first box."""
    boxes: Floats
    flags: Flags | None = None
    masks: StoredMasks | None = None

    def at(self, index: int) -> Mark | None:
        index -= self.start
        if not 0 <= index < len(self.boxes) or not np.isfinite(self.boxes[index]).all():
            return None
        x, y, w, h = box = Box.of(self.boxes[index])
        if min(w, h) <= 0:
            return None
        if not self.flags or self.flags.lost[index]:
            return Mark(box, [], "lost" if self.flags else "")
        halves = (Box(x, y, w, h / 2), Box(x, y + h / 2, w, h / 2), Box(x, y, w / 2, h), Box(x + w / 2, y, w / 2, h))
        hidden = [half for name, half in zip(BLOCKS, halves, strict=True) if name in self.flags.hidden_blocks[index]]
        return Mark(box, hidden, "occluded" if self.flags.occluded[index] else "")


class Scene(NamedTuple):
    name: str
    footage: Footage
    first_number: int
    """The frame number that users see for the first frame."""
    overlays: list[Overlay]
    """In the legend's order, which begins with the ground truth if there is one."""
    span: range
    """The indices of the frames to show."""

    def marks(self, index: int) -> list[tuple[Overlay, Mark]]:
        """Return a frame's marks in drawing order, so that the legend's first entry ends up on top."""
        return [(overlay, mark) for overlay in reversed(self.overlays) if (mark := overlay.at(index))]

    def target_box(self, index: int) -> Box:
        """Return the first overlay's box in this frame, or in the nearest frame that has a box."""
        first = self.overlays[0]
        if mark := first.at(index):
            return mark.box
        known = np.flatnonzero(has_area(first.boxes))
        return Box.of(first.boxes[known[np.abs(known + first.start - index).argmin()]])

    def tinted(self, frame: Frame, index: int) -> Frame:
        """Return the frame with each mask and each occluded block tinted in its run's colour.

        Overlapping tints replace each other and do not add up, so the target stays visible.
        """
        height, width = frame.shape[:2]
        layers = []
        for overlay, mark in self.marks(index):
            mask = overlay.masks.at(index - overlay.start, frame.shape) if overlay.masks else None
            if mask is not None or mark.hidden:
                area = np.zeros((height, width), bool) if mask is None else mask.copy()
                for x, y, w, h in mark.hidden if mask is None else ():
                    left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + w, y + h))
                    area[top:bottom, left:right] = True
                layers.append((area, np.array(overlay.style.rgb)))
        tinted = frame.copy() if layers else frame
        for area, colour in layers:
            tinted[area] = (1 - _TINT) * frame[area] + _TINT * colour
        return tinted


def sequence_scenes(dataset: Dataset, names: Sequence[str], runs: Sequence[Run], appearance: Appearance) -> list[Scene]:
    """Return a scene for each named sequence, with the runs that have it. A run has the same style in every scene."""
    found = {run: find_tracks(run, dataset, "ope") for run in _in_order(runs, appearance)}
    styles = appearance.styles([run.name for run, places in found.items() if places.keys() & names])
    scenes = []
    for sequence in map(dataset.sequence, names):
        overlays = [Overlay(None, "ground truth", TRUTH, 0, sequence.boxes)] if sequence.can_be_scored else []
        for run, places in found.items():
            if sequence.name in places:
                track = read_tracks(places[sequence.name], sequence)[0]
                overlays.append(_overlay(run, track, appearance.short_title(run), styles[run.name], sequence.origin))
        span = range(max((len(overlay.boxes) for overlay in overlays), default=0))
        scenes.append(Scene(sequence.name, sequence.frames, sequence.first_number, overlays, span))
    return scenes


def footage_scene(
    footage: Footage, runs: Sequence[Run], appearance: Appearance, targets: Collection[str] = ()
) -> Scene:
    paths = [(run, path) for run in _in_order(runs, appearance) for path in tracks_in_footage(run, footage)]
    found = [(run, Track.read_in_footage(path, footage)) for run, path in paths]
    if targets:
        chosen = {track.path for target in targets for track in _tracks_of(target, found, footage)}
        found = [(run, track) for run, track in found if track.path in chosen]

    styles = appearance.styles({run.name: None for run, _ in found})
    has_several_targets, overlays = len(found) > len(styles), []
    target_styles = deal_styles([str(track.path) for _, track in found])
    for run, track in found:
        title, style = appearance.short_title(run), styles[run.name]
        if has_several_targets:
            title = f"{title}: {track.name}"
            if not appearance.colours.keys() & {run.name, without_seed(run.name)}:
                style = target_styles[str(track.path)]._replace(is_highlighted=style.is_highlighted)
        overlays.append(_overlay(run, track, title, style, OTB_ORIGIN))
    name = min(targets or [track.name for _, track in found], key=len)
    return Scene(name, footage, 1, overlays, range(count_frames(footage)))


def _tracks_of(target: str, found: Sequence[tuple[Run, Track]], footage: Footage) -> list[Track]:
    """Return every run's track of the object called `target`.

    Each run numbers its targets in the order that they were added, so the same object may have different names in
    different runs. Tracks are therefore also matched by position.
    """
    named = {run: track for run, track in found if track.name == target}
    if not named:
        raise OtbrunError(
            f"{footage.path}: has no target '{target}'; {did_you_mean(target, (t.name for _, t in found))}"
        )
    (first_run, first), *others = named.items()
    for run, track in others:
        if not _is_same_object(first, track):
            raise OtbrunError(
                f"{footage.path}: '{target}' is one object in {first_run.name} and another in {run.name}; "
                "choose one of those runs with --tracker"
            )
    return [*named.values(), *(track for run, track in found if run not in named and _is_same_object(first, track))]


def _is_same_object(one: Track, other: Track) -> bool:
    """Whether the first box of the track that starts later overlaps the other track's box in that frame."""
    earlier, later = sorted((one, other), key=_start_number)
    box = earlier.boxes[_start_number(later) - earlier.record.first_number :][:1]
    return len(box) > 0 and JudgedFrames(box, np.array([later.trial.box]), has_area(box)).iou[0] > _SAME_OBJECT_ABOVE


def _start_number(track: Track) -> int:
    return track.record.input.start if track.record.input else 1


def _overlay(run: Run, track: Track, title: str, style: Style, origin: int) -> Overlay:
    boxes = from_file(track.boxes, origin)
    return Overlay(run.name, title, style, track.trial.start, boxes, track.flags(), track.masks())


def _in_order(runs: Sequence[Run], appearance: Appearance) -> list[Run]:
    return appearance.arranged(sorted(runs, key=lambda run: not appearance.is_highlighted(run.name)))
