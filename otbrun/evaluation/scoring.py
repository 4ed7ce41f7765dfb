"""Scoring stored runs. Each sequence is scored once, and a subset's score is combined from its sequences' scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from otbrun.benchmarks.dataset import Dataset
from otbrun.core.forking import forked_map
from otbrun.evaluation.reading import WrongFormat, find_tracks, read_tracks
from otbrun.evaluation.score import NO_OVERLAP, Score
from otbrun.store.runs import Run

_TRACKS_PER_PROCESS = 40  # with fewer, starting a process costs more time than it saves
_MOST_PROCESSES = 16
PUBLISHED = "published"


@dataclass(frozen=True)
class ScoredRun:
    name: str
    title: str
    """Where the boxes came from: the name of a backbone, "imported" or "published"."""
    stored: Run | None
    """None for a published tracker."""
    sequences: dict[str, Score]
    left_out: dict[str, str]
    """Sequences that have tracks but no score, and why."""
    seeds: int = 1
    """The number of runs, one for each seed, that were averaged into this one."""
    _combined: dict[tuple[str, ...], Score] = field(default_factory=dict, init=False)
    """A cache, because a report asks for each attribute's score many times."""

    def score(self, names: Iterable[str]) -> Score:
        names = tuple(names)
        if len(names) == 1:
            return self.sequences[names[0]]
        if names not in self._combined:
            self._combined[names] = Score.combined([self.sequences[name] for name in names])
        return self._combined[names]


def score_runs(runs: Sequence[Run], dataset: Dataset, names: Sequence[str], protocol: str) -> list[ScoredRun]:
    found = [find_tracks(run, dataset, protocol) for run in runs]

    def score_all_runs(name: str) -> list[Score | str | None]:
        """Score every run on one sequence. Splitting the work this way reads each ground truth only once."""
        return [_score(places[name], dataset, name, protocol) if name in places else None for places in found]

    count = sum(name in places for places in found for name in names)
    by_sequence = forked_map(score_all_runs, names, min(count // _TRACKS_PER_PROCESS, _MOST_PROCESSES))
    scored = [ScoredRun(run.name, run.title, run, {}, {}) for run in runs]
    for name, outcomes in zip(names, by_sequence, strict=True):
        for run, outcome in zip(scored, outcomes, strict=True):
            if isinstance(outcome, str):
                run.left_out[name] = outcome
            elif outcome:
                run.sequences[name] = outcome
    return scored


def _score(place: Path, dataset: Dataset, name: str, protocol: str) -> Score | str:
    """Return the sequence's score, or the reason why it cannot be scored."""
    benchmark, sequence = dataset.benchmark, dataset.sequences.get(name)
    if sequence is None:
        return "no ground truth"
    if not sequence.can_be_scored:
        return benchmark.why_unscored
    try:
        tracks = read_tracks(place, sequence, protocol)
    except WrongFormat as error:
        return str(error)
    if not tracks:
        return "some trials are missing; track them"

    # Pool the frames of all trials and repeats. Repeats have the same length, so pooling averages their scores.
    judged = [benchmark.judge(track.boxes, sequence, track.trial.start) for track in tracks]
    if any(metric.needs_seconds for metric in benchmark.metrics):
        for frames, track in zip(judged, tracks, strict=True):
            frames.seconds = track.frame_seconds()
    tallies = [metric.score(judged) for metric in benchmark.metrics]
    records = [track.record for track in tracks]
    times = [
        (each.timing, each.frames, each.seconds) for each in records if each.timing and each.frames and each.seconds
    ]
    overlap = np.where(judged[0].valid, np.rint(100 * judged[0].iou.clip(max=1)), NO_OVERLAP).astype(np.uint8)
    first = tracks[0]
    return Score(benchmark.metrics, tallies, times, first.path, first.trial.start, overlap.tobytes(), first.remark)
