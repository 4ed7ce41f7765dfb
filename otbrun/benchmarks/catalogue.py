"""The lists of each benchmark's targets, stored in catalogues/, and finding a target by name."""

import csv
import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from otbrun.core.errors import OtbrunError, did_you_mean


class Target(NamedTuple):
    name: str
    folder: str
    """The folder of the target's video, which several targets may share."""
    truth_file: str = ""
    numbers: range | None = None
    """The image numbers that are tracked. If None, all images are tracked, in natural order."""
    skipped_rows: int = 0
    """The number of ground-truth rows before the first tracked frame."""
    tags: frozenset[str] = frozenset()
    no_start: tuple[range, ...] = ()
    """Image numbers that TRE may not start from."""

    def fits(self, rows: int) -> bool:
        """Whether ground truth with this many rows can be this target's. Some copies omit Tiger1's skipped rows."""
        return self.numbers is None or rows - len(self.numbers) in (0, self.skipped_rows)


@cache
def catalogue(benchmark: str) -> tuple[Target, ...]:
    with (Path(__file__).parent / "catalogues" / f"{benchmark}.csv").open(encoding="utf-8") as file:
        return tuple(
            Target(
                row["name"],
                row.get("folder", row["name"]),
                row.get("truth_file", ""),
                _span(row["first_frame"], row["last_frame"]) if row["last_frame"] else None,
                int(row.get("skipped_rows", 0)),
                frozenset(row.get("tags", "").split()),
                tuple(_span(*span.split("-")) for span in row.get("no_start", "").split()),
            )
            for row in csv.DictReader(file)
        )


def _span(first: str, last: str) -> range:
    return range(int(first), int(last) + 1)


_BETWEEN_DIGITS, _SEPARATORS = re.compile(r"(?<=\d)[-_.\s(]+(?=\d)"), re.compile(r"[-_.\s()]")


@cache
def plain(name: str) -> str:
    """Normalise a name: ignore case and separators. A separator between digits is kept, so Car24 is not car2_4."""
    return _SEPARATORS.sub("", _BETWEEN_DIGITS.sub("/", name.casefold()))


class Names:
    """Finds targets by any toolkit's spelling: Jogging-1, jogging_1 or Jogging.1. Jogging matches both its targets."""

    def __init__(self, targets: Iterable[Target], prefixes: Collection[str] = ()) -> None:
        """`prefixes` are the benchmark's names, normalised by `plain`. A name may start with one, as in nfs_car."""
        self._exact, self._prefixes = {target.name: target for target in targets}, prefixes
        self._loose: dict[str, list[Target]] = {}
        for target in self._exact.values():
            for key in {plain(target.name), plain(target.folder)}:
                self._loose.setdefault(key, []).append(target)

    def match(self, name: str) -> list[Target]:
        if name in self._exact:
            return [self._exact[name]]
        if (found := self._loose.get(plain(name), [])) or (rest := self.without_prefix(name)) == name:
            return found
        return self.match(rest)

    def without_prefix(self, name: str) -> str:
        """Remove the longest of the prefixes, so that LaSOT_ext_atv-1 becomes atv-1."""
        ends = (match.end() for match in _SEPARATORS.finditer(name) if plain(name[: match.start()]) in self._prefixes)
        return name[max(ends, default=0) :]

    def one(self, name: str) -> Target | None:
        found = self.match(name)
        return found[0] if len(found) == 1 else None

    def require(self, name: str) -> list[Target]:
        if found := self.match(name):
            return found
        raise OtbrunError(f"no sequence is named '{name}'; {did_you_mean(name, self._exact)}")
