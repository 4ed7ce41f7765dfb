"""A task is the work for one run: a tracker's config, a seed, and jobs on a benchmark or on the user's footage."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.dataset import Dataset
from otbrun.core.box import first_box, from_file
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.data.footage import Footage, find_box_files, footage_stem, frame_numbered, open_footage
from otbrun.running.first_boxes import read_first_boxes
from otbrun.running.jobs import Job
from otbrun.store import dataset_folders
from otbrun.store.records import Correction, Record
from otbrun.store.runs import Run
from otbrun.store.tracks import track_named, track_path, tracks_in_footage
from otbrun.trackers.base import TrackerConfig


class Task(NamedTuple):
    folder: Path
    """The run's folder."""
    config: TrackerConfig
    seed: int
    jobs: Sequence[Job] = ()
    failures: Sequence[str] = ()
    """A line for each sequence that could not be started or finished."""
    claim: Callable[[Run], Path] | None = None
    """Returns the folder within the run that the jobs' track paths are relative to. None once the run is opened."""
    name_option: str = "--name"
    """How the user chooses the run's name, for error messages."""

    @property
    def run(self) -> Run:
        """The run, read again on each access, since another command may have written to it."""
        return Run(self.folder)

    def missing(self) -> Task:
        return self._replace(jobs=[job.resumed() for job in self.jobs if not job.is_done(self.name_option)])

    def with_masks(self) -> Task:
        return self._replace(jobs=[job._replace(with_masks=True) for job in self.jobs])

    def on_benchmark(self, dataset: Dataset, names: Sequence[str], protocol: str) -> Task:
        dataset.benchmark.check_protocol(protocol)
        jobs, failures, planned, folder = [], [], [], dataset_folders.for_protocol(Path(), protocol)
        for name in names:
            try:
                sequence = dataset.sequence(name)
                jobs += [
                    Job(
                        label=f"{name} {trial.name}".strip(),
                        footage=sequence.frames,
                        start=trial.start,
                        first_number=sequence.first_number + trial.start,
                        box=trial.box,
                        track=track_path(folder, name, trial.name),
                        origin=sequence.origin,
                        cut_box=protocol == "sre",
                        rows=len(sequence.truth) - trial.start if sequence.can_be_scored else None,
                    )
                    for trial in dataset.benchmark.trials(sequence, protocol)
                ]
                planned.append(name)
            except OtbrunError as error:
                failures.append(f"{name}: {error}")
        claim = partial(dataset_folders.claim, dataset=dataset, marker=dataset_folders.Marker.of(dataset, planned))
        return self._replace(jobs=jobs, failures=failures, claim=claim)

    def on_footage(
        self, footage: Footage, boxes: Sequence[tuple[float, ...]], number: int, replaced: str | None, both_ways: bool
    ) -> Task:
        """Add a job for each of `boxes`, starting on frame `number`. `replaced` names a stored target to replace."""
        _check_boxes(footage, boxes, number)
        paths = {path.stem: path for path in tracks_in_footage(self.run, footage)}
        if replaced and replaced not in paths:
            raise OtbrunError(
                f"{self.folder}: has no target '{replaced}' in {footage.path}; {did_you_mean(replaced, paths)}"
            )
        name = replaced or footage_stem(footage.path)
        stored = [] if replaced else list(map(Record.read, paths.values()))
        jobs = []
        for box in dict.fromkeys(boxes):
            # A target that is tracked again keeps its corrections.
            record = next((each for each in stored if each.has_first_box(number, box)), Record())
            job = _own_job(name, footage, number, box, record._replace(both_ways=both_ways or record.both_ways))
            jobs.append(job._replace(has_name=bool(replaced), replaces=bool(replaced)))
        return self._replace(jobs=[*self.jobs, *jobs], claim=lambda run: run.videos)

    def on_videos(self, videos: Sequence[Path], both_ways: bool) -> Task:
        """Add a job for each box in each video's box file."""
        task, failures = self, []
        box_files = find_box_files(videos[0].parent)
        for video in videos:
            try:
                if video not in box_files:
                    raise OtbrunError(f"{video}: has no first box; write it as x,y,w,h in {video.stem}.txt")
                task = task._add_video(open_footage(video), box_files[video], both_ways)
            except OtbrunError as error:
                failures.append(str(error))
        return task._replace(failures=failures)

    def _add_video(self, footage: Footage, box_file: Path, both_ways: bool) -> Task:
        """The file's Nth box is the Nth stored target, unless it or that target has an exact match elsewhere."""
        planned = self._replace(jobs=[])
        for number, box in read_first_boxes(box_file, footage):
            planned = planned.on_footage(footage, [box], number, None, both_ways)
        stored = {path.stem: Record.read(path) for path in tracks_in_footage(self.run, footage)}
        jobs = []
        for number, job in enumerate(planned.jobs, 1):
            name = job.label if number == 1 else f"{job.label}-{number}"
            is_new = not any(record.has_first_box(job.first_number, job.box) for record in stored.values())
            is_name_unmatched = name in stored and not any(
                stored[name].has_first_box(other.first_number, other.box) for other in planned.jobs
            )
            if is_new and is_name_unmatched:
                job = _own_job(name, footage, job.first_number, job.box, stored[name])._replace(has_name=True)
            jobs.append(job._replace(both_ways=job.both_ways or both_ways))
        return planned._replace(jobs=[*self.jobs, *jobs])

    def on_target(self, footage: Footage, name: str, correction: Correction | None, both_ways: bool) -> Task:
        """Return the task with one job: the stored target `name`, with its corrections and any new `correction`."""
        track = track_named(self.run, footage, name)
        if track.crop:
            raise OtbrunError(
                f"{track.path}: otbrun {track.record.otbrun} tracked it without the video's crop, so it cannot be "
                f"corrected; track it again with --replace {name}"
            )
        record = track.record._replace(both_ways=both_ways or track.record.both_ways)
        if correction:
            _check_boxes(footage, [correction.box], correction.start)
            record = record.add_correction(correction.start, correction.box, both_ways)
        assert record.input
        job = _own_job(name, footage, record.input.start, tuple(record.input.box), record)
        return self._replace(jobs=[job._replace(has_name=True)], claim=lambda run: run.videos)


def benchmark_targets(dataset: Dataset, names: Collection[str], attributes: Collection[str]) -> tuple[list[str], str]:
    """The targets to track, and a description of them. Targets without frames are skipped, unless they are named."""
    selection = dataset.select(names, attributes)
    named = dataset.select(names).names if names else ()
    sequences = dataset.sequences
    chosen = [name for name in selection.names if name in named or (name in sequences and sequences[name].has_frames)]
    if not chosen:
        first = next(iter(sequences.values()), None)
        fix = first.fix if first and not dataset.benchmark.targets else dataset.how_to_get()
        raise OtbrunError(f"{dataset.root}: no frames for {selection.label(len(selection.names))}; {fix}")
    description = selection.label(len(chosen))
    if len(chosen) < len(selection.names):
        description += f" (the rest have no frames in {dataset.root})"
    if not (names or attributes) and (notes := dataset.describe_skipped()):
        description += f". {' '.join(notes)}"
    return chosen, description


def _own_job(name: str, footage: Footage, number: int, box: tuple[float, ...], record: Record) -> Job:
    """Return a job with the corrections and the direction of `record`."""
    job = Job(name, footage, number - 1, number, box, track_path(Path(), name), own_footage=True)
    return job._replace(corrections=record.corrections, both_ways=record.both_ways)


def _check_boxes(footage: Footage, boxes: Sequence[tuple[float, ...]], number: int) -> None:
    frame = frame_numbered(footage, number)
    _ = footage.fingerprint  # compute it now, and not later while holding the lock that other commands wait for
    for box in boxes:
        try:
            first_box(from_file(box), frame.shape)
        except OtbrunError as error:
            raise OtbrunError(f"{footage.path}: {error}") from None
