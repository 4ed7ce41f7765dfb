"""The Python API. Boxes are x, y, w, h, and count pixels from 0, as array indices do."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from otbrun.benchmarks import DEFAULT_FOLDER
from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.recognition import benchmark_named, open_dataset
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Box, Floats, first_box, from_file, to_file
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Estimate, Frame, Tracker
from otbrun.core.views import Chart, Map
from otbrun.data.intensity import FrameConverter
from otbrun.evaluation import comparison
from otbrun.evaluation.choice import choose_runs
from otbrun.evaluation.reading import first_track
from otbrun.evaluation.rows import Results
from otbrun.evaluation.score import Score
from otbrun.store.runs import Run, find_run

__all__ = [
    "Box",
    "Chart",
    "Dataset",
    "Estimate",
    "Map",
    "OtbrunError",
    "Results",
    "Score",
    "Sequence",
    "StoredRun",
    "Tracker",
    "evaluate",
    "load_benchmark",
    "load_run",
    "load_sequence",
    "make_tracker",
    "score",
]


class StoredRun(Run):
    """A run on disk, as `load_run` returns it. It has a `name`, a `folder` and a `manifest` (its run.json)."""

    def boxes(self, sequence: Sequence) -> Floats:
        """Return the run's boxes on `sequence` as an N x 4 array, whose rows match `sequence.boxes`."""
        return from_file(first_track(self, sequence).boxes, sequence.origin)


def make_tracker(
    tracker: str | Path, *, device: str = "auto", seed: int = 0, masks: bool = True, **settings: Any
) -> Tracker:
    """Create a tracker from a built-in name, a YAML file or "module:Class".

    `settings` change the tracker's settings, as `--set` does. With `masks=False`, estimates have no mask, and sam-cf
    gives the same boxes faster.
    """
    from otbrun.running.devices import allowed_cpus, resolve_devices
    from otbrun.trackers.base import Runtime
    from otbrun.trackers.registry import load_config

    config = load_config(str(tracker), settings)
    config.prepare()
    device = resolve_devices(device, config)[0]
    runtime = Runtime(seed, device, config.choose_precision(device, None), allowed_cpus(), masks=masks)
    return _Checked(config.create(runtime))


def load_sequence(name: str, data: str | Path | None = None, benchmark: str | None = None) -> Sequence:
    """Load one sequence, with its `frames` and its ground-truth `boxes`.

    `data` is the data set's folder. It defaults to $OTBRUN_DATA, or to data/otb if that is not set.
    """
    return open_dataset(_data_folder(data), benchmark, [name]).sequence(name)


def load_benchmark(data: str | Path | None = None, benchmark: str | None = None) -> Dataset:
    """Load a benchmark or your own data set. Its `sequences` are a dict by name.

    `data` is the data set's folder. It defaults to $OTBRUN_DATA, or to data/otb if that is not set.
    """
    return open_dataset(_data_folder(data), benchmark)


def load_run(run: str | Path, results: str | Path | None = None) -> StoredRun:
    """Load a stored run, given its name or its folder.

    A name is looked up in the folder `results`. That defaults to $OTBRUN_RESULTS, or to ./results if that is not set.
    """
    return StoredRun(find_run(_results_folder(results), str(run)).folder)


def evaluate(
    runs: StoredRun | str | Path | Iterable[StoredRun | str | Path] = (),
    data: Dataset | str | Path | None = None,
    *,
    sequences: str | Iterable[str] = (),
    attributes: str | Iterable[str] = (),
    protocol: str = "ope",
    published: bool = False,
    common: bool = False,
    results: str | Path | None = None,
) -> Results:
    """Score runs, as `otbrun eval` does.

    `runs` may be loaded runs, names, patterns or folders. By default, all runs in `results` are scored.
    """
    names, tags = ([each] if isinstance(each, str) else list(each) for each in (sequences, attributes))
    dataset = data if isinstance(data, Dataset) else open_dataset(_data_folder(data), None, names)
    listed = [runs] if isinstance(runs, StoredRun | str | Path) else runs
    patterns = [str(run.folder.absolute() if isinstance(run, StoredRun) else run) for run in listed]
    chosen = choose_runs(_results_folder(results), [dataset.benchmark], patterns, published, None)
    (evaluation,) = comparison.evaluate(chosen, {dataset: dataset.select(names, tags)}, protocol.lower(), common)
    return Results(evaluation)


def score(boxes: ArrayLike, truth: ArrayLike | Sequence) -> Score:
    """Score `boxes`, an N x 4 array with a row for every frame, including the first.

    If `truth` is a `Sequence`, its benchmark's rules apply. If it is an N x 4 array, OTB's rules apply.
    """
    for value in (boxes,) if isinstance(truth, Sequence) else (boxes, truth):
        if np.ndim(value) != 2 or np.shape(value)[1] != 4 or not np.size(value):
            raise OtbrunError(f"boxes of shape {np.shape(value)} cannot be scored; pass N rows of x, y, w, h")
    if isinstance(truth, Sequence):
        benchmark, rows, truth_rows = truth.benchmark, to_file(boxes, truth.origin), truth.truth
        if not truth.can_be_scored:
            raise OtbrunError(f"{truth.name}: {benchmark.why_unscored}")
    else:
        benchmark, rows, truth_rows = benchmark_named("otb2015"), to_file(boxes), to_file(truth)
    fitted = benchmark.fitted(rows, truth_rows)
    if fitted is None:
        raise OtbrunError(f"the result has {len(rows)} rows for {len(truth_rows)} frames; give one box for each frame")
    rows = benchmark.repaired(fitted, truth_rows)
    judged = benchmark.judge(rows, truth, 0) if isinstance(truth, Sequence) else benchmark.judge_boxes(rows, truth_rows)
    return Score(benchmark.metrics, [metric.score([judged]) for metric in benchmark.metrics])


def _data_folder(data: str | Path | None) -> Path:
    return Path(data or os.environ.get("OTBRUN_DATA") or DEFAULT_FOLDER).expanduser()


def _results_folder(results: str | Path | None) -> Path:
    return Path(results or os.environ.get("OTBRUN_RESULTS") or "results").expanduser()


class _Checked:
    """Wraps a tracker to convert frames and boxes from their common forms, and to reject invalid ones."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._converter: FrameConverter | None = None

    def init(self, frame: Frame, box: Box) -> None:
        converter = FrameConverter()
        frame = converter.convert(frame)
        self._tracker.init(frame, first_box(box, frame.shape))
        self._converter = converter

    def update(self, frame: Frame) -> Estimate:
        if self._converter is None:
            raise OtbrunError("the tracker has no target yet; call init(frame, box) first")
        return self._tracker.update(self._converter.convert(frame))
