"""Reading a text table of numbers, as programs write it and as editors and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.files import read_text

LIMIT_MB = 64
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?nan", re.IGNORECASE)
_NUMBER_LIKE = re.compile(r"[-+]?([\d.,]*\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# A spreadsheet's #N/A among the values is not a comment.
_COMMENT = re.compile(r"(^|\s)#(\s.*|[^,;\t]*)$")
# Values in which the mark may group thousands. Three decimals after a point are common, so that pattern is narrower.
_GROUPED_NUMBERS = {",": re.compile(r"-?[1-9]\d{0,2},\d{3}"), ".": re.compile(r"-?[1-9]\.\d{3}")}
_CERTAIN_DECIMAL_POINT = re.compile(r"\.(?:(?<!\b[1-9]\.)|(?!\d{3}\b))")


class TableFormat(NamedTuple):
    description: str
    """The expected content of a row, which ends each error message."""
    column_counts: Collection[int]
    numeric_column_count: int | None = None
    """How many leading columns are read. The others may hold any text. If None, all are read."""
    allows_empty_cells: bool = False
    """If true, an empty cell is read as NaN."""
    separators: str = ";\t| ,"
    """They are tried in this order. With any but the comma, a comma is a decimal mark."""
    select_columns: Callable[[list[str]], list[int] | None] = lambda _headings: None
    """Returns the indices of the columns to read, or None if the headings are only a title. May raise ValueError."""


class Row(NamedTuple):
    line_number: int
    values: list[float]
    """Empty for a row of only separators, such as ",,,"."""


class Table(NamedTuple):
    rows: list[Row]
    """Blank lines and comments are not rows."""
    has_header: bool
    """Whether a line above the rows names the format's columns."""


def read_matrix(path: Path, table_format: TableFormat) -> Floats:
    """Read a table with no meaningful header as a 2-D array. An empty row or a missing cell is NaN."""
    text = read_text(path, LIMIT_MB)
    matrix = parse_plain_table(text, table_format)
    if matrix is None:
        rows = remove_trailing_empty_rows(parse_table(text, path, table_format).rows)
        if not rows:
            raise OtbrunError(f"{path}: holds no numbers; {table_format.description}")
        matrix = stack_rows(rows, max(len(row.values) for row in rows))
    return matrix


def parse_plain_table(text: str, table_format: TableFormat) -> Floats | None:
    """Parse a file of only numbers with numpy, ten times faster than `parse_table`. Return None for any other file."""
    if not text[:1].isdigit() or ";" in text:
        return None
    if "." in text and not _CERTAIN_DECIMAL_POINT.search(text):
        return None
    dtype = float if any(character in text for character in ".nN") else int  # integers are parsed twice as fast
    with suppress(ValueError):
        # With an explicit delimiter, numpy rejects empty cells, empty rows and decimal commas.
        delimiter = "\t" if "\t" in text else "," if "," in text else None
        column_count = len(text[:1000].splitlines()[0].split(delimiter))
        columns = range(min(column_count, table_format.numeric_column_count or column_count))
        used_columns = columns if len(columns) < column_count else None
        matrix = np.loadtxt(text.splitlines(), dtype, None, delimiter, usecols=used_columns, ndmin=2)
        if column_count in table_format.column_counts and not np.isinf(matrix).any():
            return matrix.astype(float, order="F")
    return None


def parse_table(text: str, source: Path | str, table_format: TableFormat) -> Table:
    """Parse a file that may have any separator, quotes, decimal commas, comments, a title or a header.

    `source` is the file's path, or the name of the option in which `text` was typed.
    """
    lines = text.splitlines()
    header_line_count, columns, table_format = _parse_headers(lines, source, table_format)
    rows: list[Row] = []
    marked_fields: dict[str, list[tuple[int, str]]] = {",": [], ".": []}
    for line_number, line in enumerate(lines[header_line_count:], header_line_count + 1):
        fields = _split_fields(line, table_format)
        if not fields and not _is_empty_row(line):
            continue
        try:
            if fields and len(fields) not in table_format.column_counts:
                raise ValueError(f"has {len(fields)} values; {table_format.description}")
            if fields and columns:
                fields = [fields[column] if column < len(fields) else "" for column in columns]
            fields = fields[: table_format.numeric_column_count]
            rows.append(Row(line_number, [_parse_number(field, table_format) for field in fields]))
        except ValueError as error:
            raise OtbrunError(f"{_format_location(source, line_number)}: {error}") from None
        for field in fields:
            for mark in marked_fields.keys() & field:
                marked_fields[mark].append((line_number, field))
    may_group_with_points = ";" in text or "\t" in text
    for line_number, problem in _find_ambiguous_marks(marked_fields, rows, may_group_with_points):
        raise OtbrunError(f"{_format_location(source, line_number)}: {problem}")
    return Table(rows, has_header=bool(columns))


def _parse_headers(
    lines: list[str], source: Path | str, table_format: TableFormat
) -> tuple[int, list[int] | None, TableFormat]:
    """Return the number of lines above the rows, the columns that a header selects, and the format of the rows."""
    line_count = 0
    columns = None
    for line_number, line in enumerate(lines, 1):
        fields = _split_fields(line, table_format)
        if not fields:
            continue
        if _is_data(fields, columns):
            # A single empty row separates a title from the table.
            if line_count and not columns and sum(map(_is_empty_row, lines[line_count : line_number - 1])) == 1:
                line_count = line_number - 1
            break
        line_count = line_number
        try:
            selected_columns = table_format.select_columns(fields)
        except ValueError as error:
            raise OtbrunError(f"{_format_location(source, line_number)}: {error}") from None
        if selected_columns:
            columns = selected_columns
            # Empty cells at the end of a row are not counted.
            table_format = table_format._replace(column_counts=range(min(table_format.column_counts), len(fields) + 1))
    return line_count, columns, table_format


def _is_empty_row(line_without_values: str) -> bool:
    return re.search(r"[,;|\t]", _COMMENT.sub("", line_without_values)) is not None


def _split_fields(line: str, table_format: TableFormat) -> list[str]:
    """Split a line into fields, without quotes, brackets, a comment or trailing empty cells."""
    line = re.sub(r"['\[\]]", "", _COMMENT.sub("", line)).replace("\N{MINUS SIGN}", "-").strip(" ")
    for separator in (separator for separator in table_format.separators if separator in line):
        fields = [field.strip() for field in _split_at(line, separator)]
        while fields and not fields[-1]:
            fields.pop()
        has_other_separator = any(field.endswith(",") or ";" in field for field in fields)
        if len(fields) > 1 and len(fields) in table_format.column_counts and not has_other_separator:
            return fields
    line = line.replace('"', "").strip().rstrip(",;| \t")
    if "," not in table_format.separators and _NUMBER.fullmatch(line):
        return [line]
    return re.split(r"\s*[,;|]\s*|\s+", line) if line else []


def _parse_number(field: str, table_format: TableFormat) -> float:
    if not field and table_format.allows_empty_cells:
        return math.nan
    value = float(field.replace(",", ".")) if _NUMBER.fullmatch(field) else math.inf
    if math.isinf(value):
        raise ValueError(f"'{field:.30}' is not a finite number; {table_format.description}")
    return value


def remove_trailing_empty_rows(rows: list[Row]) -> list[Row]:
    return rows[: max((index + 1 for index, row in enumerate(rows) if row.values), default=0)]


def stack_rows(rows: list[Row], column_count: int) -> Floats:
    """Return an array of `column_count` columns. Shorter rows are padded with NaN."""
    return np.array([row.values + [math.nan] * (column_count - len(row.values)) for row in rows], float, order="F")


def _format_location(source: Path | str, line_number: int) -> str:
    return f"{source}, line {line_number}" if isinstance(source, Path) else source


def _split_at(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(None if separator == " " else separator)


def _is_data(fields: list[str], columns: list[int] | None) -> bool:
    """Whether a line is meant as a row. A title may contain a number, and a row may begin with a mistyped one."""
    if columns and len(fields) > columns[0] and _NUMBER_LIKE.fullmatch(fields[columns[0]]):
        return True
    number_count = sum(bool(_NUMBER_LIKE.fullmatch(field)) for field in fields)
    return bool(_NUMBER_LIKE.fullmatch(fields[0])) or (len(fields) >= 4 and 2 * number_count >= len(fields))


def _find_ambiguous_marks(
    marked_fields: dict[str, list[tuple[int, str]]], rows: list[Row], may_group_with_points: bool
) -> Iterator[tuple[int, str]]:
    """Yield a line number and a message if the file's points or commas could be either decimal or grouping marks.

    `marked_fields` has the line number and the text of each field that contains each mark.
    """
    if all(marked_fields.values()):
        line_number = max(fields[0][0] for fields in marked_fields.values())
        yield line_number, "numbers hold both points and commas; use decimal points, and no digit grouping"
    for mark, fields in marked_fields.items():
        if not fields or not all(_GROUPED_NUMBERS[mark].fullmatch(field) for _, field in fields):
            continue
        line_number, field = fields[0]
        if mark == ",":
            yield line_number, f"the comma in '{field}' could mark decimals or thousands; use a decimal point"
        elif may_group_with_points and len(fields) < sum(len(row.values) for row in rows):
            yield line_number, f"the point in '{field}' could mark decimals or thousands; separate columns by commas"
