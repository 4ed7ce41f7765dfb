"""Finding sweeps: runs that cover every combination of some settings' values, and are otherwise the same."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

from otbrun.evaluation.ablations import Variant, by_code
from otbrun.evaluation.scoring import ScoredRun


class Sweep(NamedTuple):
    values: dict[str, list[Any]]
    """The values of each swept setting. The setting with the most values comes first."""
    runs: list[Variant]

    @property
    def name(self) -> str:
        return self.runs[0].base_name


def find_sweeps(runs: list[ScoredRun]) -> list[Sweep]:
    """Return the sweeps among `runs`, largest first. A sweep that is part of a larger one is left out."""
    found: dict[frozenset[str], Sweep] = {}
    for sweep in sorted((each for points in by_code(runs) for each in _grids(points)), key=lambda s: -len(s.runs)):
        names = frozenset(run.name for _, run in sweep.runs)
        if not any(names <= larger for larger in found):
            found[names] = sweep
    return list(found.values())


def _grids(points: list[Variant]) -> Iterator[Sweep]:
    """Yield each full grid of settings among these runs.

    Opposite corners of a grid differ in all of its settings. So the settings in which any two runs differ are tried as
    the axes of a grid.
    """
    assignments = [{(key, repr(value)) for key, value in settings.items()} for settings, _ in points]
    common = set.intersection(*assignments)
    distinct = {frozenset(own - common): point for own, point in zip(assignments, points, strict=True)}
    for keys in sorted({tuple(sorted({key for key, _ in one ^ other})) for one, other in combinations(distinct, 2)}):
        alike_otherwise = defaultdict(list)
        for own, point in distinct.items():
            if all(key in point[0] for key in keys):
                alike_otherwise[frozenset(pair for pair in own if pair[0] not in keys)].append(point)
        for group in alike_otherwise.values():
            values = {key: list({repr(each[key]): each[key] for each, _ in group}.values()) for key in keys}
            sizes = list(map(len, values.values()))
            if min(sizes) > 1 and math.prod(sizes) == len(group):
                yield Sweep(dict(sorted(values.items(), key=lambda item: -len(item[1]))), group)
