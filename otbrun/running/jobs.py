"""A job is the work of making one track: one trial of one target."""

import heapq
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from otbrun.core.box import OTB_ORIGIN
from otbrun.core.errors import OtbrunError
from otbrun.data.footage import Footage
from otbrun.store.drafts import Draft
from otbrun.store.json_files import Damaged
from otbrun.store.migration import find_crop_of_old_track
from otbrun.store.records import Correction, Input, Leg, Record
from otbrun.store.tracks import Track, get_modification_time, masks_path, track_path

_CONCURRENT_CHANGE = "another command changed it during tracking; run this command again"


class Job(NamedTuple):
    label: str
    footage: Footage
    start: int
    """The index of the first frame in the footage."""
    first_number: int
    """The number of that frame, as users see it."""
    box: tuple[float, ...]
    """The first box, in the coordinates of the data set's files."""
    track: Path
    """The path of the box file to write."""
    origin: int = OTB_ORIGIN
    """The coordinate of the first pixel in the data set's files: 1 or 0."""
    cut_box: bool = False
    """Whether to crop the first box at the frame's edge, as SRE does."""
    rows: int | None = None
    """The number of frames to track according to the ground truth, if any. A video's length is known only once read."""
    own_footage: bool = False
    """Whether the footage is from --video. Then its length is an estimate, and boxes before any damage are kept."""
    has_name: bool = False
    """Whether `label` is the target's final name, and gets no number to make it unique. Only for `own_footage`."""
    replaces: bool = False
    """Whether the job replaces the stored target named `label`, with its corrections. Only for `own_footage`."""
    with_masks: bool = False
    outdated: int | None = None
    """The modification time of the box file to replace. A requeued Slurm shard uses it to tell old tracks from new."""
    corrections: tuple[Correction, ...] = ()
    both_ways: bool = False
    kept_legs: tuple[Leg, ...] = ()
    """The legs whose rows are copied from the stored track, and not tracked again."""
    resumed_frames: int = 0
    """The number of frames that an interrupted command has already tracked."""
    staged_track: Path | None = None
    """Where to write the box file, if it replaces `track` only once the rest of a --force is done."""

    @property
    def output_track(self) -> Path:
        return self.staged_track or self.track

    @property
    def length(self) -> int:
        return self.rows or max(len(self.footage) - (0 if self.both_ways else self.start), 1)

    @property
    def frames_left(self) -> int:
        if not self.own_footage:
            return self.length - self.resumed_frames
        lengths = (len(leg.get_frame_numbers(len(self.footage))) for leg in self.legs)
        return max(sum(lengths) - self.resumed_frames, 1)

    @property
    def record(self) -> Record:
        """The part of the track's record that is known before tracking."""
        return Record(self.input, corrections=self.corrections, both_ways=self.both_ways)

    @property
    def legs(self) -> list[Leg]:
        """The legs that need to be tracked."""
        return [leg for leg in self.record.legs() if leg not in self.kept_legs]

    @property
    def identity(self) -> str:
        """Identifies the job's input. A draft is resumed only if it was saved with the same identity."""
        conversion = self.footage.conversion
        fields = [self.input, self.legs, self.with_masks, self.outdated]
        return json.dumps([*fields, conversion] if conversion else fields)

    def resumed(self) -> Job:
        draft = Draft(self.output_track)
        saved = draft.read(self.identity) if draft.path().exists() else None
        return self._replace(resumed_frames=saved.frames_in_all) if saved and saved.state else self

    @property
    def input(self) -> Input:
        return Input(self.footage.fingerprint, self.first_number, self.box)

    def has_new_track(self) -> bool:
        return get_modification_time(self.output_track) not in (None, self.outdated)

    def is_done(self, name_option: str = "--name") -> bool:
        """Whether the track is stored and complete. Raises an error if it was made from a different input.

        `name_option` is how the user chooses another run's name.
        """
        if not self.has_new_track():
            return False
        try:
            record = Track.read(self.output_track).record
        except OtbrunError:
            return False
        if record.input and (difference := record.input.difference(self.footage, self.first_number, self.box)):
            raise OtbrunError(f"{self.track}: {difference}; use another {name_option}, or --force to replace it")
        has_enough = masks_path(self.output_track).exists() or not self.with_masks
        return has_enough and record.input is not None and record.stopped is None

    def placed(self, folder: Path, force: bool) -> Job:
        """Return the job with its track in `folder`, and `outdated` set if it replaces one. Call it under the lock."""
        job = self._replace(track=folder / self.track)
        if job.own_footage and not job.has_name:
            job = job._named()
        if job.own_footage and not job.replaces:
            job._require_stored_corrections()
        job = job._replace(with_masks=job.with_masks or masks_path(job.track).exists())
        is_outdated = force or (job.replaces and not job._owns(job.track))
        if job.own_footage and not is_outdated:
            return job._compared_with_stored()
        return job._replace(outdated=get_modification_time(job.track) if is_outdated else None)

    def stage_at(self, staged_track: Path) -> Job:
        return self._replace(staged_track=staged_track, outdated=get_modification_time(self.track))

    def require_stored_unchanged(self) -> None:
        """A video's stored track may have gained a correction, which this job would drop."""
        if self.own_footage and self.outdated is not None and get_modification_time(self.track) != self.outdated:
            raise OtbrunError(f"{self.track}: {_CONCURRENT_CHANGE}")

    def _require_stored_corrections(self) -> None:
        """Raise an error if the stored track has gained a correction since this job was planned."""
        with suppress(Damaged):
            if {each.start for each in Record.read(self.track).corrections} - {each.start for each in self.corrections}:
                raise OtbrunError(f"{self.track}: {_CONCURRENT_CHANGE}")

    def _compared_with_stored(self) -> Job:
        """Reuse the legs of the stored track, if this job only adds a correction or backward tracking to it."""
        try:
            stored = Track.read(self.track).record
        except OtbrunError:
            return self
        if not (stored.input and self._owns(self.track)) or stored.legs() == self.record.legs():
            return self
        job = self._replace(outdated=get_modification_time(self.track))
        has_other_pixels = find_crop_of_old_track(stored.otbrun, self.footage) is not None
        if stored.stopped or has_other_pixels or self.with_masks != masks_path(self.track).exists():
            return job
        return job._replace(kept_legs=_find_reusable_legs(stored.legs(), self.record.legs()))

    def _named(self) -> Job:
        """Name the target: the first of clip, clip-2, ... that is free or already has this job's input.

        A free name is reserved by writing a record without boxes.
        """
        folder = self.track.parent
        taken = {path.stem.casefold() for path in (*folder.glob("*.txt"), *folder.glob("details/*.json"))}
        for number in count(1):
            track = track_path(folder, self.label if number == 1 else f"{self.label}-{number}")
            if track.stem.casefold() not in taken:
                Record(self.input).write(track)
            if self._owns(track):
                break
        return self._replace(label=track.stem, track=track)

    def _owns(self, track: Path) -> bool:
        with suppress(Damaged):  # with a damaged record, the track's input is unknown
            given = Record.read(track).input
            return given is not None and not given.difference(self.footage, self.first_number, self.box)
        return False


def shard_of(jobs: Sequence[Job], index: int, shards: int) -> list[Job]:
    """The jobs of shard `index`. Jobs are assigned longest first, each to the shard with the fewest frames so far.

    Finished jobs are included, so that shards that start at different times compute the same split.
    """
    loads, mine = [(0, shard) for shard in range(min(shards, len(jobs)))], []
    for job in sorted(jobs, key=lambda job: (-job.length, job.label)):
        frames, shard = loads[0]
        heapq.heapreplace(loads, (frames + job.length, shard))
        if shard == index:
            mine.append(job)
    return mine


def _find_reusable_legs(old_legs: Sequence[Leg], new_legs: Sequence[Leg]) -> tuple[Leg, ...]:
    """Return the new legs whose rows are already in the track of `old_legs`."""

    def count_shared_frames(leg: Leg, other: Leg) -> int:
        first = leg.get_frame_numbers()
        second = other.get_frame_numbers()
        return min(first.stop, second.stop) - max(first.start, second.start)

    if not {leg.start for leg in old_legs} <= {leg.start for leg in new_legs}:
        return ()
    reusable: list[Leg] = []
    for index, leg in enumerate(new_legs):
        # A leg that now stops sooner has the same boxes up to there.
        is_stored = any(
            old._replace(stop=leg.stop) == leg and count_shared_frames(leg, old) == len(leg.get_frame_numbers())
            for old in old_legs
        )
        # An earlier leg that is tracked again overwrites its frames. Two legs that share a start agree on that frame.
        tracked_before = (other for other in new_legs[:index] if other not in reusable)
        if is_stored and all(count_shared_frames(leg, other) <= (other.start == leg.start) for other in tracked_before):
            reusable.append(leg)
    return tuple(reusable)
