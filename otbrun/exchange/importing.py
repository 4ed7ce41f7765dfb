"""Turning other toolkits' results into runs."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.errors import OtbrunError, did_you_mean, say
from otbrun.core.files import scratch_in
from otbrun.evaluation.first_row import without_rounding_remarks
from otbrun.evaluation.reading import WrongFormat, WrongLength, align, find_tracks
from otbrun.exchange.finding import ResultFile, TrackerFiles
from otbrun.exchange.foreign import Trials
from otbrun.store import dataset_folders, inventory, locks
from otbrun.store.json_files import Damaged
from otbrun.store.recorder import write_imported
from otbrun.store.records import Record, Timing
from otbrun.store.replacing import backup_in, plan_replacement
from otbrun.store.runs import IMPORTED, Run, new_run
from otbrun.store.tracks import repeat_path, track_path
from otbrun.store.transaction import apply_journaled_moves, apply_moves


class Imported(NamedTuple):
    run: Run
    protocol: str
    repeats: dict[str, int]
    """The number of repeats of each imported sequence."""
    remarks: dict[str, str]
    left_out: dict[str, str]
    """The sequences that have a file but were not imported, each with the reason."""
    missing: list[str]


def choose_trackers(found: list[TrackerFiles], name: str | None, source: Path) -> list[TrackerFiles]:
    """Apply --name, which renames the tracker if there is only one, and otherwise selects one."""
    if name is None:
        return found
    if len({tracker.name for tracker in found}) <= 1:
        return [tracker._replace(name=name) for tracker in found]
    if chosen := [tracker for tracker in found if tracker.name == name]:
        return chosen
    hint = did_you_mean(name, (tracker.name for tracker in found))
    raise OtbrunError(f"{source}: holds {len(found)} trackers, and none is named '{name}'; {hint}")


def import_tracker(tracker: TrackerFiles, source: Path, results: Path, protocol: str | None, force: bool) -> Imported:
    """Store one tracker's results as a run. An interrupted import leaves no partial results.

    If `protocol` is None, it is detected from the files.
    """
    run, dataset = new_run(results, tracker.name), tracker.dataset
    first_file = next(iter(tracker.files.values()))[0]
    if any(path.resolve().is_relative_to(run.folder.resolve()) for path in (source, first_file.path)):
        raise OtbrunError(
            f"{source / first_file.place.parent}: lies inside the run it would become; import it under another --name"
        )
    protocol = protocol or _protocol_of(tracker, dataset)
    dataset.benchmark.check_protocol(protocol)
    done = Imported(run, protocol, {}, {}, {}, [t.name for t in dataset.targets if t.name not in tracker.files])
    with backup_in(results) as backup, scratch_in(results) as staged:
        for name, files in tracker.files.items():
            try:
                if name not in dataset.sequences:
                    raise OtbrunError(f"{files[0].path}: no ground truth")
                _stage(files, dataset, dataset.sequences[name], staged, done)
            except OtbrunError as error:
                done.left_out[name] = str(error).removeprefix(f"{files[0].path.parent}/")
        if not done.repeats:
            raise OtbrunError(f"{source}: nothing to import for {tracker.name}; {next(iter(done.left_out.values()))}")
        marker = dataset_folders.Marker.of(dataset, done.repeats)
        with locks.locked(results):
            if _can_add_to(Run(run.folder), dataset, protocol, force):
                folder = dataset_folders.for_protocol(dataset_folders.claim(Run(run.folder), dataset, marker), protocol)
                outdated = inventory.list_track_entries(folder, protocol) if force else []
                moves = plan_replacement(staged, folder, backup / folder.relative_to(results), outdated)
                apply_journaled_moves(moves, results)
            else:
                with scratch_in(results) as scratch:
                    Run(scratch / "run").begin_imported(source.resolve().name)
                    folder = dataset_folders.claim(Run(scratch / "run"), dataset, marker)
                    apply_moves(plan_replacement(staged, dataset_folders.for_protocol(folder, protocol), backup))
                    was_present = run.folder.exists()
                    inventory.replace_run(run, scratch / "run", backup)
                if was_present:
                    say(f"{run.folder}: was not an imported run, so the whole run is replaced")
    return done._replace(remarks=without_rounding_remarks(done.remarks, len(done.repeats)))


def _protocol_of(tracker: TrackerFiles, dataset: Dataset) -> str:
    """Detect the protocol from the first readable file.

    OPE has one trial. TRE's trials get shorter, and SRE's all have the same length.
    """
    for files in tracker.files.values():
        with suppress(OtbrunError):  # an unreadable file is reported later, when it is imported
            trials = files[0].read(dataset.names)
            return "ope" if len(trials) <= 1 else "tre" if _grow_shorter(trials) else "sre"
    return "ope"


def _grow_shorter(trials: Trials) -> bool:
    return len(trials) > 1 and len(trials[0][0].boxes) > len(trials[-1][0].boxes)


def _stage(files: list[ResultFile], dataset: Dataset, sequence: Sequence, dataset_folder: Path, done: Imported) -> None:
    """Check all of a sequence's trials and repeats, and then write them."""
    path, planned = files[0].path, dataset.benchmark.trials(sequence, done.protocol)
    if len({(file.path.parent, file.repeat) for file in files}) < len(files):
        raise OtbrunError(f"{path}: {files[1].path.name} is also a result for {sequence.name}; remove one of them")
    if any(Record.read(file.path).corrections for file in files):
        raise OtbrunError(f"{path}: was corrected by hand, so it is not a benchmark result")
    by_file = [
        _in_order(file.read(dataset.names), [trial.name for trial in planned], done.protocol, file.path)
        for file in files
    ]
    by_trial = [[repeat for repeats in each_file for repeat in repeats] for each_file in zip(*by_file, strict=True)]
    remarks = []
    for trial, repeats in zip(planned, by_trial, strict=True):
        try:
            remarks += [align(repeat.boxes, sequence, trial, is_foreign=True)[1] for repeat in repeats]
        except (WrongLength, WrongFormat) as error:
            raise OtbrunError(f"{path}: {error}") from None
    for trial, repeats in zip(planned, by_trial, strict=True):
        first = track_path(dataset_folder, sequence.name, trial.name)
        for number, repeat in enumerate(repeats, 1):
            count = len(repeats) if number == 1 else 1
            record = Record(timing=Timing(IMPORTED), seconds=repeat.seconds, repair=repeat.repair, repeats=count)
            write_imported(
                repeat_path(first, number),
                repeat.boxes,
                record,
                repeat.frame_seconds,
                sequence.first_number + trial.start,
            )
    done.repeats[sequence.name] = len(by_trial[0])
    if remark := next(filter(None, remarks), None):
        done.remarks[sequence.name] = remark


def _in_order(trials: Trials, names: list[str], protocol: str, path: Path) -> Trials:
    """Return a file's trials in the protocol's order, which `names` gives."""
    if protocol == "ope" and _grow_shorter(trials):
        return trials[:1]  # TRE's first trial is the OPE run, and the official toolkit uses it as such
    if len(trials) != len(names):
        raise OtbrunError(
            f"{path}: holds {len(trials)} trials, where {protocol.upper()} has {len(names)}; check --protocol"
        )
    by_name = {repeats[0].trial: repeats for repeats in trials}
    return [by_name[name] for name in names] if by_name.keys() == set(names) else trials


def _can_add_to(run: Run, dataset: Dataset, protocol: str, force: bool) -> bool:
    """Whether `run` is an imported run. If not, it is created or replaced whole. Raises an error if it must not be.

    New protocols and data sets can be added to an imported run. Any other change to an existing run needs `force`.
    """
    if not run.folder.exists():
        return False
    locks.require_idle(run)
    if not inventory.has_no_tracks(run):
        inventory.require_run(run)
    is_imported = False
    with suppress(Damaged):
        is_imported = run.title == IMPORTED
    if not force and (not is_imported or find_tracks(run, dataset, protocol)):
        raise OtbrunError(f"{run.folder}: already holds results; use another --name, or --force to replace them")
    return is_imported
