"""A run's score on one sequence or on many."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from otbrun.core.box import Floats
from otbrun.metrics.base import Measure, Metric, Tally
from otbrun.store.records import Timing

NO_OVERLAP = 255


@dataclass(frozen=True, repr=False)
class Score:
    """The values of all of a benchmark's metrics, and the speed.

    `score["auc"]` returns a measure by its name in `otbrun eval --json`.
    """

    metrics: Sequence[Metric]
    tallies: Sequence[Tally]
    """One for each metric."""
    times: list[tuple[Timing, int, float]] = field(default_factory=list)
    """For each track: how it was timed, its number of frames, and its time in seconds."""

    # These are set only for a single sequence of a stored run, and describe its first track.
    track: Path | None = None
    start: int = 0
    overlap: bytes = b""
    """Each frame's IoU in hundredths, or NO_OVERLAP where the boxes are not compared."""
    remark: str | None = None

    @classmethod
    def combined(cls, scores: Sequence[Score]) -> Score:
        if len(scores) == 1:
            return scores[0]
        by_metric = zip(*(score.tallies for score in scores), strict=True)
        times = [time for score in scores for time in score.times]
        return cls(scores[0].metrics, list(map(Tally.combined, by_metric)), times)

    def __getitem__(self, key: str) -> float:
        measure, tally = self._find(key)
        return float(measure.read(tally.values))

    def __repr__(self) -> str:
        return f"Score({self.measures})"

    def weight(self, key: str) -> int:
        return self._find(key)[1].weight

    @property
    def measures(self) -> dict[str, float]:
        return {measure.key: float(measure.read(tally.values)) for measure, tally in self._by_measure()}

    @property
    def curves(self) -> dict[str, Floats]:
        pairs = zip(self.metrics, self.tallies, strict=True)
        return {metric.name: tally.values[: len(metric.plot.thresholds)] for metric, tally in pairs if metric.plot}

    @property
    def fps(self) -> float | None:
        times = self._comparable_times()
        return sum(frames for _, frames, _ in times) / sum(seconds for _, _, seconds in times) if times else None

    @property
    def timing(self) -> Timing:
        """How `fps` was measured."""
        first, *others = {timing for timing, _, _ in self._comparable_times()} or {Timing("")}
        return Timing(first.kind, "mixed") if others else first

    def _comparable_times(self) -> list[tuple[Timing, int, float]]:
        """Return the times of the kind that covers the most frames. Single and batched speeds cannot be combined."""
        frames_by_kind: Counter[str] = Counter()
        for timing, frames, _ in self.times:
            frames_by_kind[timing.kind] += frames
        kind = max(frames_by_kind, key=frames_by_kind.__getitem__, default=None)
        return [time for time in self.times if time[0].kind == kind]

    def _by_measure(self) -> Iterator[tuple[Measure, Tally]]:
        pairs = zip(self.metrics, self.tallies, strict=True)
        return ((measure, tally) for metric, tally in pairs for measure in metric.measures)

    def _find(self, key: str) -> tuple[Measure, Tally]:
        for measure, tally in self._by_measure():
            if measure.key == key:
                return measure, tally
        raise KeyError(key)

    # Shortcuts for users of `otbrun.score`. These are OTB's measures and curves; most benchmarks have them too.

    @property
    def auc(self) -> float:
        return self["auc"]

    @property
    def precision(self) -> float:
        return self["precision"]

    @property
    def success(self) -> float:
        return self["success"]

    @property
    def centre_error(self) -> float:
        """The mean distance in pixels, over frames where both boxes are valid."""
        return self["centre_error"]

    @property
    def success_curve(self) -> Floats:
        """The fraction of frames whose IoU exceeds each of 0, 0.05, ..., 1."""
        return self.curves["success"]

    @property
    def precision_curve(self) -> Floats:
        """The fraction of frames whose centre is within each of 0, 1, ..., 50 pixels."""
        return self.curves["precision"]
