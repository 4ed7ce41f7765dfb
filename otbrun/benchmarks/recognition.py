"""Opening a data set from --data and --benchmark, by recognising the benchmark in a folder or its subfolders."""

import importlib
import runpy
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from itertools import combinations
from pathlib import Path

from otbrun.benchmarks import REGISTRY
from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.catalogue import plain
from otbrun.benchmarks.dataset import Dataset
from otbrun.benchmarks.own import list_truth_files
from otbrun.core.errors import OtbrunError, describe, did_you_mean, some_of
from otbrun.core.files import visible, visible_names

_FOLDER_LIMIT = 200  # the most subfolders that are searched


@cache
def benchmark_named(name: str) -> Benchmark:
    """A registered benchmark, by its key or its title, or the user's own as file.py:Class."""
    file, _, class_name = name.rpartition(":")
    if file.endswith(".py"):
        return _load(Path(file).expanduser(), class_name)
    if name in REGISTRY:
        module, class_name = REGISTRY[name].split(":")
        return getattr(importlib.import_module(f"otbrun.benchmarks.{module}"), class_name)()
    for key in REGISTRY:
        if plain(name) in (plain(key), plain(benchmark_named(key).title)):
            return benchmark_named(key)
    raise OtbrunError(f"no benchmark is named '{name}'; {did_you_mean(name, REGISTRY)}")


def registered() -> list[Benchmark]:
    return list(map(benchmark_named, REGISTRY))


def open_dataset(root: Path, benchmark: str | None = None, wanted: Collection[str] = ()) -> Dataset:
    """`wanted` are the sequences that the user has named, if any."""
    chosen = benchmark_named(benchmark) if benchmark else None
    found = _datasets_in(root, chosen)
    if not found:
        folders = [path for path in visible(root) if path.is_dir()][:_FOLDER_LIMIT]
        found = [dataset for folder in folders for dataset in _datasets_in(folder, chosen)]
    if len(found) > 1 and chosen:  # another benchmark's folder may have some of the same names
        found = [dataset for dataset in found if chosen.recognises(dataset.sequences.values())] or found
    if len(found) > 1:
        fix = "choose one with --data" + ("" if chosen else " or --benchmark")
        listed = some_of([f"{dataset.benchmark.key} in {dataset.root}" for dataset in found])
        raise OtbrunError(f"{root}: holds several data sets ({listed}); {fix}")
    if not found:
        return _without_sequences(root, chosen)
    return found[0] if chosen else _with_extra_sequences(found[0], wanted)


def open_datasets(roots: Sequence[Path], benchmarks: Sequence[str], wanted: Collection[str] = ()) -> list[Dataset]:
    """Search every folder for each of `benchmarks`. In a folder with none of them, detect the benchmark as usual."""
    if len(roots) == 1:
        datasets = [open_dataset(roots[0], name, wanted) for name in benchmarks or [""]]
    else:
        datasets = [each for root in roots for each in _held_in(root, benchmarks) or [open_dataset(root, None, wanted)]]
    for benchmark in map(benchmark_named, benchmarks):
        if not any(dataset.benchmark is benchmark for dataset in datasets):
            raise OtbrunError(
                f"no {benchmark.title} sequences are in {some_of(list(map(str, roots)))}; add its folder with --data"
            )
    for one, other in combinations(datasets, 2):
        if one.key.casefold() == other.key.casefold():
            raise OtbrunError(f"{other.root}: has the same name ({one.name}) as {one.root}; omit or rename one")
    return datasets


def _held_in(root: Path, benchmarks: Sequence[str]) -> list[Dataset]:
    held = []
    for name in benchmarks:
        with suppress(OtbrunError):
            dataset = open_dataset(root, name)
            held += [dataset] if dataset.benchmark.recognises(dataset.sequences.values()) else []
    return [dataset for dataset in held if dataset.benchmark.targets] or held


def _datasets_in(root: Path, chosen: Benchmark | None) -> list[Dataset]:
    """The data sets directly in `root`. It is read as the user's own data only if no public benchmark matches."""
    if chosen:
        return [Dataset(chosen, root, sequences)] if (sequences := chosen.find(root)) else []
    candidates = [Dataset(each, root, each.find(root)) for each in registered() if each.targets]
    found = [dataset for dataset in candidates if dataset.benchmark.recognises(dataset.sequences.values())]
    keys = {dataset.benchmark.key for dataset in found}
    found = [d for d in found if d.benchmark.comes_with not in keys and not any(_explains(o, d) for o in found)]
    return found or _datasets_in(root, benchmark_named("own"))


def _explains(one: Dataset, other: Dataset) -> bool:
    """Whether `one` has all of `other`'s files and more. Then `other` matched only by shared sequence names.

    OTB and DTB70, for instance, share five names.
    """
    ours, theirs = ({sequence.truth_path for sequence in dataset.sequences.values()} for dataset in (one, other))
    return ours > theirs


def _with_extra_sequences(dataset: Dataset, wanted: Collection[str]) -> Dataset:
    """Record the user's own sequences in a benchmark's folder, which still counts as that benchmark.

    If `wanted` names only such sequences, the folder is opened as the user's own data instead.
    """
    if not dataset.benchmark.targets:
        return dataset
    root = dataset.root
    others = (root / name for name in visible_names(root) if not dataset.names.match(name))
    dataset.extra_sequences = [name for folder in others for name, _ in list_truth_files(folder)]
    if wanted and set(map(plain, wanted)) <= set(map(plain, dataset.extra_sequences)):
        return open_dataset(root, "own")
    found, extra = len(dataset.sequences), len(dataset.extra_sequences)
    if found < len(dataset.targets) and extra > found + 1:
        raise OtbrunError(
            f"{root}: holds {dataset.name}'s {some_of(list(dataset.sequences))} among {extra} other sequences; "
            f"choose with --benchmark {dataset.benchmark.key} or --benchmark own"
        )
    return dataset


def _without_sequences(root: Path, chosen: Benchmark | None) -> Dataset:
    """An empty OTB data set if `root` is empty or has only OTB's zips or frames. Any other folder is an error."""
    benchmark = chosen or benchmark_named("otb2015")
    if benchmark.download_advice(root) and all(
        benchmark.names.match(name.removesuffix(".zip")) for name in visible_names(root)
    ):
        return Dataset(benchmark, root, {})
    if any(list_truth_files(root)):
        raise OtbrunError(f"{root}: is a single sequence; give --data the folder that holds it")
    if chosen:
        raise OtbrunError(f"{root}: no {chosen.title} sequences here or one level down; expected {chosen.layout}")
    expected = "; ".join(f"{each.title}: {each.layout}" for each in registered())
    raise OtbrunError(f"{root}: unknown layout, here and one level down; check --data. Expected one of: {expected}")


def _load(path: Path, class_name: str) -> Benchmark:
    try:
        kind = runpy.run_path(str(path), run_name=path.stem).get(class_name)
    except (Exception, SystemExit) as error:
        raise OtbrunError(f"{path}: cannot load it ({describe(error)}); correct the file or its path") from None
    if not (isinstance(kind, type) and issubclass(kind, Benchmark)):
        raise OtbrunError(f"{path}: has no subclass of Benchmark named '{class_name}'; check --benchmark")
    benchmark = kind()
    for instance in (benchmark, *benchmark.metrics):
        _check_class_settings(type(instance), path)
    if unknown := {*benchmark.columns, *benchmark.headline} - benchmark.measures.keys():
        raise OtbrunError(f"{path}: no metric of {class_name} has the measure '{min(unknown)}'; add it to 'metrics'")
    return benchmark


def _check_class_settings(user_class: type, path: Path) -> None:
    """Raise an error for a member that otbrun would ignore, because it is misspelt or belongs to another class."""
    from difflib import get_close_matches

    own_bases = [base for base in user_class.__mro__ if base.__module__.startswith("otbrun.")]
    known_names = {name for base in own_bases for name in (*vars(base), *base.__annotations__)}
    misplaced_names = {"pool_frames": "a metric", "origin": "the benchmark's sequence_type"}
    for name in sorted(name for name in set(dir(user_class)) - known_names if not name.startswith("_")):
        matches = get_close_matches(name, known_names, n=1, cutoff=0.9)
        if matches or name in misplaced_names:
            advice = f"did you mean '{matches[0]}'?" if matches else f"set it on {misplaced_names[name]}"
            raise OtbrunError(f"{path}: otbrun does not read {user_class.__name__}.{name}; {advice}")
