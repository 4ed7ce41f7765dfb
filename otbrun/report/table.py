"""The contents of a table, independent of its output format."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, TypeGuard

type Cell = str | float | bool | None
"""True is printed as a tick, False as a blank, and None as a dash."""
TICK, REPORTED_MARK = "\N{CHECK MARK}", "\N{DAGGER}"


class Reported(float):
    """A score that was quoted and not computed from boxes. It is printed with a dagger."""


class Latex(str):
    """LaTeX code from the user, which must not be escaped."""


class Column(NamedTuple):
    heading: str
    format: str = ""
    """The format spec for numbers. It is empty for a left-aligned column of text."""
    best: Literal["high", "low", None] = None
    remark: str = ""
    """A second line of the heading, shown only in LaTeX."""
    group: str = ""
    """A heading that spans this column and its neighbours, such as a benchmark's name."""
    meaning: str = ""
    """The heading in full, if it is an abbreviation."""

    @property
    def full_heading(self) -> str:
        return f"{self.group} {self.heading}" if self.group else self.heading


class Table(NamedTuple):
    name: str
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    best_in_row: bool = False
    """Whether the runs are the columns, so that the best score is marked in each row."""
    footer_rows: int = 0
    """The number of rows at the end that summarise the others."""
    notes: Sequence[str] = ()
    """Sentences to print below the table."""

    def text(self) -> list[list[str]]:
        return [list(map(_printed, row, self.columns, strict=True)) for row in self.rows]

    def groups(self) -> list[tuple[str, list[int]]]:
        """Each group's name and columns. Columns outside any group form groups without a name."""
        groups = groupby(range(len(self.columns)), lambda index: self.columns[index].group)
        return [(name, list(indices)) for name, indices in groups]

    def places(self) -> dict[tuple[int, int], int]:
        """Map (row, column) to 1 for a best cell and 2 for a second best. Cells that print the same are tied."""
        ranked = [index for index, column in enumerate(self.columns) if column.best]
        grid = [[(row, column) for column in ranked] for row in range(len(self.rows))]
        places: dict[tuple[int, int], int] = {}
        for line in grid if self.best_in_row else zip(*grid, strict=True):
            values = {(r, c): float(value) for r, c in line if is_known(value := self.rows[r][c])}
            if len(values) < 2:
                continue
            best_first = sorted(values, key=values.__getitem__, reverse=self.columns[line[0][1]].best == "high")
            text = {(r, c): format(values[r, c], self.columns[c].format) for r, c in best_first}
            printed = list(dict.fromkeys(text.values()))
            for place, best in enumerate(printed[: min(len(values) - 1, 2)], 1):  # with two values, mark no second best
                places |= {(r, c): place for r, c in values if text[r, c] == best}
        return places

    def with_columns(self, indices: Iterable[int]) -> Table:
        kept = list(indices)
        return self._replace(
            columns=[self.columns[i] for i in kept], rows=[[row[i] for i in kept] for row in self.rows]
        )


def is_known(cell: Cell) -> TypeGuard[str | float]:
    return cell is not None and (isinstance(cell, str) or math.isfinite(cell))


def _printed(cell: Cell, column: Column) -> str:
    if not is_known(cell):
        return "-"
    if isinstance(cell, bool):
        return TICK if cell else ""
    return cell if isinstance(cell, str) else format(cell, column.format) + REPORTED_MARK * isinstance(cell, Reported)
