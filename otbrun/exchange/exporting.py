"""Exporting a run in another toolkit's format."""

import shutil
from pathlib import Path

import numpy as np

from otbrun.benchmarks import rules
from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError, say, some_of
from otbrun.core.files import scratch_in
from otbrun.evaluation.reading import find_tracks, read_tracks
from otbrun.exchange import text
from otbrun.exchange.foreign import Foreign
from otbrun.store.runs import Run
from otbrun.store.tracks import Track

SERVER = "got10k-server"
_SERVER_DECIMALS = 3
_NO_AREA = 1e-30


def export(run: Run, dataset: Dataset, protocol: str, toolkit: str, out: Path) -> int:
    """Write the run to `out`, and return the number of sequences exported.

    `out` is a folder of result files, or a zip for GOT-10k's server. It is created only once it is complete.
    """
    _check(dataset, protocol, toolkit, out)
    places = find_tracks(run, dataset, protocol)
    found = {
        name: read_tracks(places[name], each, protocol) for name, each in dataset.sequences.items() if name in places
    }
    found = {name: trials for name, trials in found.items() if trials}
    if not found:
        raise OtbrunError(f"{run.folder}: has no {protocol.upper()} results for {dataset.name}; check --data")
    if toolkit == SERVER:
        _check_submission(run, dataset, found)
    if missing := [target.name for target in dataset.targets if target.name not in found]:
        say(f"{len(missing)} of {dataset.name}'s sequences have no result: {some_of(missing)}")

    with scratch_in(out.parent) as scratch:
        (staged := scratch / "results").mkdir()
        has_repeats = any(trials[0].record.repeats > 1 for trials in found.values())
        for name, trials in found.items():
            _write(staged, run, dataset, dataset.sequences[name], trials, toolkit, has_repeats)
        Path(shutil.make_archive(str(staged), "zip", staged) if toolkit == SERVER else staged).replace(out)
    return len(found)


def _check(dataset: Dataset, protocol: str, toolkit: str, out: Path) -> None:
    dataset.require_truth()
    dataset.benchmark.check_protocol(protocol)
    if protocol != "ope" and toolkit != "matlab":
        raise OtbrunError(f"{toolkit} has no format for {protocol.upper()}; use --format matlab")
    if toolkit == SERVER and not dataset.benchmark.has_folder_per_result:
        raise OtbrunError(f"{dataset.root}: holds {dataset.name}, but the server takes GOT-10k; check --data")
    if toolkit == SERVER and out.suffix.lower() != ".zip":
        raise OtbrunError(f"--out {out}: the server takes a zip; end the name in .zip")
    if out.exists() and (toolkit == SERVER or not out.is_dir() or any(out.iterdir()) or not out.name):
        raise OtbrunError(f"{out}: already exists; choose another --out, or remove it")


def _check_submission(run: Run, dataset: Dataset, found: dict[str, list[Track]]) -> None:
    """Raise an error if the server would reject the submission, because it allows only a few attempts."""
    if missing := [target.name for target in dataset.targets if target.name not in found]:
        raise OtbrunError(
            f"{run.folder}: has no result for {some_of(missing)}, and the server needs all "
            f"{len(dataset.targets)} sequences; track them first"
        )
    for name, trials in found.items():
        for each in trials:
            if len(each.boxes) != (frames := len(dataset.sequences[name].numbers)):
                raise OtbrunError(f"{each.path}: has {len(each.boxes)} rows for {frames} frames; track it again")
            if not each.record.seconds:
                raise OtbrunError(f"{each.path}: has no times, which the server needs; import its _time.txt too")
    numbers = {name: dataset.sequences[name].target.numbers for name in found}
    odd = [name for name, trials in found.items() if numbers[name] and len(numbers[name] or ()) != len(trials[0].boxes)]
    if odd:
        raise OtbrunError(
            f"{dataset.root}: the server expects another number of frames for {some_of(odd)}, such as "
            f"{len(numbers[odd[0]] or ())} for {odd[0]}; download those again, and run 'otbrun track --force' on them"
        )


def _write(
    folder: Path,
    run: Run,
    dataset: Dataset,
    sequence: Sequence,
    trials: list[Track],
    toolkit: str,
    has_repeats: bool,
) -> None:
    name, repeats = dataset.benchmark.spelling(sequence.name, toolkit), trials[0].record.repeats
    if dataset.benchmark.has_folder_per_result and toolkit in ("got10k", "pysot", SERVER):
        decimals = _SERVER_DECIMALS if toolkit == SERVER else None
        text.write_nested(folder, name, [_foreign(each, sequence, toolkit) for each in trials], decimals)
        return
    for repeat in range(repeats):
        # Give each repeat its own folder, as pytracking does. The other toolkits see each folder as a tracker.
        place, chosen = folder / f"{run.name}_{repeat:03d}" if has_repeats else folder, trials[repeat::repeats]
        results = [_foreign(each, sequence, toolkit) for each in chosen]
        if toolkit == "matlab":
            from otbrun.exchange import matlab  # scipy is slow to import

            place.mkdir(exist_ok=True)
            first_numbers = [sequence.first_number + each.trial.start for each in chosen]
            matlab.write(place / f"{name}_{run.name}.mat", results, first_numbers, sequence.first_number)
        else:
            text.write_flat(place, name, results[0], toolkit, dataset.names)


def _foreign(stored: Track, sequence: Sequence, toolkit: str) -> Foreign:
    """Convert a track for export.

    Its lost rows are already filled in. That is needed, because the Python toolkits do not fill them in as the official
    ones do.
    """
    boxes = stored.boxes if stored.record.repair else _inverted_as_tiny_boxes(stored.boxes)
    seconds, record = stored.frame_seconds(), stored.record
    mean = record.seconds / record.frames if record.seconds and record.frames else None
    if seconds is not None and len(seconds) >= len(boxes):
        seconds = seconds[-len(boxes) :]
    else:  # at most the total time is known
        seconds = np.full(len(boxes), mean) if mean else None
    if toolkit == "got10k" and (skipped := sequence.skipped_rows):  # got10k scores Tiger1 from frame 1
        before = sequence.rows[:skipped] if len(sequence.rows) > len(sequence.truth) else boxes[[0] * skipped]
        boxes, seconds = np.vstack([before, boxes]), None if seconds is None else np.pad(seconds, (skipped, 0))
    shift = stored.trial.name if not stored.trial.name.isdecimal() else None
    return Foreign(boxes, mean and mean * len(boxes), seconds, trial=shift)


def _inverted_as_tiny_boxes(boxes: Floats) -> Floats:
    """Replace each lost row, such as a box of negative size, by a tiny box with the same centre.

    OTB's toolkit scores such a box unchanged in an affine result, but replaces it with the previous box in a 'rect'
    result, which is the type that we export. The tiny box is not replaced, and gets the original's score.
    """
    boxes, inverted = boxes.copy(), rules.lost_rows(boxes)
    boxes[inverted, :2] = np.nan_to_num(boxes[inverted, :2] + boxes[inverted, 2:] / 2, nan=-1e6)
    boxes[inverted, 2:] = _NO_AREA
    return boxes
