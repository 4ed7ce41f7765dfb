"""Finding ablations (runs of one tracker that differ in a few settings), and giving their runs short names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from otbrun.evaluation.scoring import ScoredRun
from otbrun.evaluation.seeds import without_seed

# A run joins an ablation if it differs from one of its runs in at most this many settings. The limit keeps apart
# built-in trackers that share their code, since those differ in more.
_MOST_CHANGES = 5


class Variant(NamedTuple):
    settings: dict[str, Any]
    """The keys are those that --set takes. A plug-in's run omits the settings that it left at their defaults."""
    run: ScoredRun

    @property
    def base_name(self) -> str:
        """The run's name without its seed and its `_key=value` parts."""
        name = without_seed(self.run.name)
        return name[: min((name.index(f"_{key}=") for key in self.settings if f"_{key}=" in name), default=None)]


class Ablation:
    def __init__(self, variants: list[Variant]) -> None:
        self.variants = variants
        keys = sorted({key for each in variants for key in _changes(variants[0], each)})
        self.headings = _headings(keys)
        """A short name for each setting that differs."""
        self._files = {
            key: _file_names([each.settings[key] for each in variants if key in each.settings]) for key in keys
        }

    def shown(self, key: str, variant: Variant) -> bool | str:
        """Return a setting's value for display: a bool as it is, and any other value as short text."""
        value = variant.settings.get(key, "default")
        if isinstance(value, bool):
            return value
        return "none" if value is None else self._files[key].get(str(value), str(value))

    def short_name(self, variant: Variant) -> str:
        """Return a name such as "PT (ep40, no use_scale)" if the run's name lists its settings.

        A name that the user chose is kept.
        """
        if variant.base_name == without_seed(variant.run.name):
            return variant.base_name
        changes = []
        for key, heading in self.headings.items():
            value = self.shown(key, variant)
            if key not in variant.settings:
                continue
            if isinstance(value, str):
                changes.append(value if self._files[key] else f"{heading}={value}")
            elif not value:
                changes.append(f"no {heading}")
            elif not all(key in each.settings for each in self.variants):
                changes.append(heading)
        return f"{variant.base_name} ({', '.join(changes)})" if changes else variant.base_name


def by_code(runs: Iterable[ScoredRun]) -> Iterable[list[Variant]]:
    """Group the runs that differ only in their settings. Weights may differ too, since settings select them."""
    groups: dict[object, list[Variant]] = defaultdict(list)
    for run in runs:
        if method := run.stored and run.stored.method:
            settings = {key.removeprefix("params."): value for key, value in method.settings.items()}
            groups[method.tracker, method.revision, method.code, method.opencv].append(Variant(settings, run))
    return groups.values()


def find_ablations(runs: Iterable[ScoredRun]) -> list[Ablation]:
    ablations = (Ablation(family) for variants in by_code(runs) for family in _families(variants))
    return [ablation for ablation in ablations if ablation.headings]


def short_names(runs: Collection[ScoredRun]) -> dict[str, str]:
    """Map each run's name, without its seed, to its short name. Runs whose short names would clash are omitted."""
    names = {without_seed(run.name): without_seed(run.name) for run in runs}
    for ablation in find_ablations(runs):
        names |= {without_seed(each.run.name): ablation.short_name(each) for each in ablation.variants}
    uses = Counter(names.values())
    return {name: short for name, short in names.items() if uses[short] == 1 and short != name}


def _families(variants: list[Variant]) -> Iterator[list[Variant]]:
    others = list(variants)
    while others:
        family = [others.pop(0)]
        for member in family:  # the list grows during the loop, as related runs are found
            is_relative = [len(_changes(member, other)) <= _MOST_CHANGES for other in others]
            family += [other for other, is_near in zip(others, is_relative, strict=True) if is_near]
            others = [other for other, is_near in zip(others, is_relative, strict=True) if not is_near]
        yield family


def _changes(one: Variant, other: Variant) -> list[str]:
    return [key for key in one.settings | other.settings if one.settings.get(key, ...) != other.settings.get(key, ...)]


def _headings(keys: list[str]) -> dict[str, str]:
    """Shorten keys such as "sizing.enabled" to "sizing", unless two headings would then be the same."""
    headings = {key: key.removesuffix(".enabled") for key in keys}
    return headings if len(set(headings.values())) == len(keys) else dict(zip(keys, keys, strict=True))


def _file_names(values: list[Any]) -> dict[str, str]:
    """If all values are file paths, map each to a short form without the folders and suffix that they all share."""
    if not all(isinstance(value, str) and Path(value).suffix[1:2].isalpha() for value in values):
        return {}
    paths = {value: Path(value) for value in values}
    parts = zip(*(path.parent.parts for path in paths.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, parts)))
    if len({path.suffix for path in paths.values()}) == 1:
        paths = {value: path.with_suffix("") for value, path in paths.items()}
    return {value: "/".join(path.parts[shared:]) for value, path in paths.items()}
