"""Finding and reading a run's tracks for a data set, with one box for each frame of each trial."""

from collections import defaultdict
from pathlib import Path

from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.protocols import Trial
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible
from otbrun.evaluation import first_row
from otbrun.store import dataset_folders
from otbrun.store.migration import is_before_0_7
from otbrun.store.runs import Run
from otbrun.store.tracks import Track, repeat_path, track_path


class WrongLength(OtbrunError):
    pass


class WrongFormat(OtbrunError):
    """The rows are not x, y, w, h of this target."""


def align(boxes: Floats, sequence: Sequence, trial: Trial, is_foreign: bool) -> tuple[Floats, str | None]:
    """Return `boxes` fitted to the trial's length, and any warning about them.

    `is_foreign` means that otbrun did not track them, so their format is also checked by their first row.
    """
    if not sequence.can_be_scored:
        return boxes, None
    truth, skipped = sequence.truth[trial.start :], sequence.skipped_rows
    if skipped and not trial.start and len(boxes) == len(truth) + skipped:
        whole = sequence.rows  # starts at frame 1, unless the skipped rows were removed from this file
        if len(whole) == len(boxes) and (cause := first_row.wrong_format(boxes, whole, tuple(whole[0]), sequence)):
            raise WrongFormat(cause)
        return boxes[skipped:], f"tracked from frame 1, and scored from frame {sequence.first_number}"
    fitted = sequence.benchmark.fitted(boxes, truth)
    if is_foreign and fitted is not None and (cause := first_row.wrong_format(fitted, truth, trial.box, sequence)):
        raise WrongFormat(cause)
    if is_foreign and not trial.start and len(boxes) != len(truth) and not first_row.likeness(boxes, sequence):
        raise WrongFormat(
            f"has {len(boxes)} rows for {len(truth)} frames and starts elsewhere, so it is for another sequence"
        )
    if fitted is None:
        raise WrongLength(f"has {len(boxes)} rows for {len(truth)} frames")
    return fitted, first_row.remark(fitted, trial) if is_foreign else None


def find_tracks(run: Run, dataset: Dataset, protocol: str) -> dict[str, Path]:
    """Map each target that the run has to its box file without the suffix (OPE), or to its folder of trials."""
    _ = run.manifest  # raises an error if this version of otbrun cannot read the run's format
    folder = dataset_folders.find(run, dataset)
    paths: dict[str, list[Path]] = defaultdict(list)
    for path in visible(dataset_folders.for_protocol(folder, protocol)) if folder else ():
        spelt = path.name if protocol != "ope" else path.stem if path.suffix == ".txt" else ""
        if target := dataset.names.one(spelt):
            paths[target.name].append(path)
    chosen = {name: _likeliest(each, dataset, name) for name, each in paths.items()}
    return {name: path.with_suffix("") if protocol == "ope" else path for name, path in chosen.items()}


def _likeliest(paths: list[Path], dataset: Dataset, name: str) -> Path:
    """Choose the file that fits the sequence best.

    One folder may hold several benchmarks' results, such as OTB's Bird2.txt and LaSOT's bird-2.txt.
    """
    if len(paths) > 1 and name in dataset.sequences and all(path.is_file() for path in paths):
        merits = {path: merit(path.stem, read_boxes(path), dataset.sequences[name]) for path in paths}
        paths = [path for path in paths if merits[path] == max(merits.values())]
    if len(paths) > 1:
        raise OtbrunError(f"{paths[1]}: {paths[0].name} beside it is also {name}; remove one of them")
    return paths[0]


def merit(spelt: str, boxes: Floats, sequence: Sequence) -> tuple[int, bool]:
    """Rate how well a file named `spelt` fits a sequence. The file with the highest rating is the sequence's result.

    Some videos are in two benchmarks. Then only the name tells them apart: tpl_Deer is TC-128's, and Deer is OTB's.
    """
    return first_row.likeness(boxes, sequence), sequence.dataset.names.without_prefix(spelt) != spelt


def read_tracks(place: Path, sequence: Sequence, protocol: str = "ope", repair: bool = True) -> list[Track]:
    """Return every repeat of every trial, or an empty list if any trial is missing.

    With `repair`, rows without a box are filled in as the benchmark's toolkit does.
    """
    for trials in sequence.benchmark.trials_as_stored(sequence, protocol):
        paths = {track_path(place.parent, place.name, trial.name): trial for trial in trials}
        if all(path.exists() for path in paths):
            tracks = []
            for path, trial in paths.items():
                tracks.append(first := _read(path, sequence, trial, 1, repair))
                repeats = range(2, first.record.repeats + 1)
                tracks += [_read(path, sequence, trial, repeat, repair) for repeat in repeats]
            return tracks
    return []


def first_track(run: Run, sequence: Sequence) -> Track:
    if not (place := find_tracks(run, sequence.dataset, "ope").get(sequence.name)):
        raise OtbrunError(f"{run.folder}: has no result for {sequence.name}; track it first")
    return read_tracks(place, sequence)[0]


def _read(path: Path, sequence: Sequence, trial: Trial, repeat: int, repair: bool) -> Track:
    """Read a track with one box for each frame of the trial."""
    dataset = sequence.dataset
    frame_count = len(sequence.truth) - trial.start if sequence.can_be_scored else None
    track = Track.read(repeat_path(path, repeat), frame_count)
    if track.record.corrections:
        raise WrongFormat(f"{track.path}: was corrected by hand, so it is not a benchmark result")
    input_remark = _check_input(track, sequence, trial)
    is_foreign = track.record.input is None
    # Without the frames, it is unknown how far they continue after the last annotation.
    is_open_ended = sequence.has_converted_truth and not (is_foreign or sequence.has_frames)
    try:
        boxes, remark = align(track.boxes[:frame_count] if is_open_ended else track.boxes, sequence, trial, is_foreign)
    except WrongLength as error:
        raise OtbrunError(f"{track.path}: {error}; track it again, or move it out to score the rest") from None
    except WrongFormat as error:
        raise WrongFormat(f"{track.path}: {error}") from None
    if repair and track.record.repair and sequence.can_be_scored:
        boxes = dataset.benchmark.repaired(boxes, sequence.truth[trial.start :])
    return Track(track.path, track.record, boxes, trial, remark or input_remark, repeat)


def _check_input(track: Track, sequence: Sequence, trial: Trial) -> str | None:
    """Raise an error if the track was made from other frames or another first box. Otherwise return any warning."""
    recorded = track.record.input
    first_number = sequence.first_number + trial.start
    difference = recorded and recorded.difference(sequence.frames_if_any, first_number, trial.box)
    if not (recorded and difference):
        return None
    advice = "run 'otbrun track --force' to track it again"
    is_old_conversion = sequence.has_converted_truth and is_before_0_7(track.record.otbrun)
    if is_old_conversion and not recorded.difference(sequence.frames_if_any, first_number, recorded.box):
        return f"otbrun {track.record.otbrun} read another first box from these annotations; {advice}"
    raise OtbrunError(f"{track.path}: {difference} than {sequence.dataset.root} has now; check --data, or {advice}")
