"""A table as plain text that fits the terminal."""

import shutil
import textwrap
import unicodedata
from itertools import groupby, zip_longest

from otbrun.report.table import Table

_GAP = "  "
_NARROWEST_TEXT = 24  # wrapping tries not to make a text column narrower than this many characters


def as_text(table: Table) -> str:
    """Format a table. Long text is wrapped, and columns that still do not fit continue below.

    Output to a pipe has no width limit, unless $COLUMNS is set.
    """
    limit = shutil.get_terminal_size(fallback=(10**6, 24)).columns
    body = table.text()
    headings = [column.heading for column in table.columns]
    widths = [max(map(_width, column)) for column in zip(headings, *body, strict=True)]
    if _total(widths) > limit or table.name.startswith("attributes"):  # wrap the headings before any cells
        words = [max(heading.split(), key=_width, default="") for heading in headings]
        widths = [max(map(_width, column)) for column in zip(words, *body, strict=True)]
    texts = [index for index, column in enumerate(table.columns) if not column.format]
    groups = [(name, indices) for name, indices in table.groups() if name]
    for name, indices in groups:  # a group is at least as wide as its name
        widths[indices[0]] += max(_width(name) - _total([widths[index] for index in indices]), 0)
    widths = _narrowed(widths, texts, limit)

    parts = []
    for indices in _side_by_side(table, widths, limit):
        lines = [_group_headings(table, indices, widths)] if any(table.columns[i].group for i in indices) else []
        for row in (headings, *body):
            for pieces in zip_longest(*(_wrapped(row[index], widths[index]) for index in indices), fillvalue=""):
                padded = (_padded(piece, widths[i], i in texts) for piece, i in zip(pieces, indices, strict=True))
                lines.append(_GAP.join(padded).rstrip())
        parts.append("\n".join(lines))
    return "\n".join([*textwrap.wrap(table.title, limit), "\n\n".join(parts), *table.notes])


def _group_headings(table: Table, indices: list[int], widths: list[int]) -> str:
    groups = groupby(indices, lambda index: table.columns[index].group)
    return _GAP.join(_padded(name, _total([widths[i] for i in each]), False) for name, each in groups).rstrip()


def _narrowed(widths: list[int], texts: list[int], limit: int) -> list[int]:
    """Narrow the widest text columns until the table fits. If it cannot fit, limit each column to half the line."""
    longest = max((widths[index] for index in texts), default=0)
    for most in range(min(longest, limit), _NARROWEST_TEXT - 1, -1):
        narrowed = [min(width, most) if index in texts else width for index, width in enumerate(widths)]
        if _total(narrowed) <= limit:
            return narrowed
    return widths if _total(widths) <= limit else [min(width, max(limit // 2 - 1, 8)) for width in widths]


def _side_by_side(table: Table, widths: list[int], limit: int) -> list[list[int]]:
    """Split the columns into parts that fit the line. Every part repeats the first column, which names the rows."""
    parts = [[0]]
    for name, indices in table.groups():
        for together in [indices] if name else [[index] for index in indices if index]:
            if len(parts[-1]) > 1 and _total([widths[each] for each in (*parts[-1], *together)]) > limit:
                parts.append([0])
            parts[-1] += together
    return parts


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _width(text: str) -> int:
    """Return the width in terminal cells. Wide characters, such as Chinese ones, take two."""
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _wrapped(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    return textwrap.wrap(text, width if _width(text) == len(text) else width // 2, break_on_hyphens=False)


def _padded(text: str, width: int, on_the_left: bool) -> str:
    space = " " * (width - _width(text))
    return text + space if on_the_left else space + text
