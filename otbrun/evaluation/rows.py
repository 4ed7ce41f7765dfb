"""Scores as rows for `pandas.DataFrame`. Boxes count pixels from 0, as everywhere in Python."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import from_file
from otbrun.evaluation.comparison import Evaluation
from otbrun.evaluation.reading import find_tracks, read_tracks
from otbrun.evaluation.score import Score
from otbrun.store.tracks import Track

type Row = dict[str, Any]


class Results:
    """The scores that `otbrun.evaluate` returns. Each method gives a list of dicts, ready for `pandas.DataFrame`."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self.notes = evaluation, evaluation.notes

    def overall(self) -> list[Row]:
        """Return a row for each run in each comparison, best first. Compare only rows with the same `scope`."""
        return [
            {"tracker": run.name, "scope": each.label, "sequences": len(each.names), **_scores(run.score(each.names))}
            for each in self._evaluation.comparisons
            for run in each.ranked_runs()
        ]

    def per_sequence(self) -> list[Row]:
        return [
            {"tracker": run.name, "sequence": name, **_scores(run.sequences[name])}
            for run, comparison in self._evaluation.own_comparisons()
            for name in comparison.names
        ]

    def per_frame(self) -> list[Row]:
        """Return a row for each frame of each stored run. Published trackers have no boxes, so they have no rows."""
        rows: list[Row] = []
        for run, comparison in self._evaluation.own_comparisons():
            if run.stored:
                places = find_tracks(run.stored, comparison.dataset, comparison.protocol)
                for sequence in map(comparison.dataset.sequence, comparison.names):
                    for track in read_tracks(places[sequence.name], sequence, comparison.protocol):
                        rows += _frame_rows(run.name, sequence, track)
        return rows


def _scores(score: Score) -> Row:
    return {**score.measures, "fps": score.fps or np.nan}


def _frame_rows(name: str, sequence: Sequence, track: Track) -> Iterator[Row]:
    start, judged = track.trial.start, sequence.benchmark.judge(track.boxes, sequence, track.trial.start)
    indices, flags = np.arange(start, start + len(track.boxes)), track.flags()
    columns = {
        "frame": sequence.first_number + indices,
        "position": indices,
        **dict(zip(("x", "y", "w", "h"), from_file(track.boxes, sequence.origin).T, strict=True)),
        **dict(zip(("true_x", "true_y", "true_w", "true_h"), sequence.boxes[start:].T, strict=True)),
        "iou": judged.where_valid(judged.iou),
        "centre_error": judged.where_valid(judged.distance),
        "confidence": flags.confidence,
        "occluded": flags.occluded,
        "lost": flags.lost,
    }
    common = {"tracker": name, "sequence": sequence.name, "trial": track.trial.name, "repeat": track.repeat}
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield common | dict(zip(columns, values, strict=True))
