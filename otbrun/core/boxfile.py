"""Reading and writing box files, which have a row of x, y, w, h for each frame. Coordinates are not converted."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from otbrun.core.box import Floats
from otbrun.core.column_names import select_box_columns
from otbrun.core.errors import OtbrunError
from otbrun.core.files import read_text, write_text
from otbrun.core.numeric_table import (
    LIMIT_MB,
    Row,
    TableFormat,
    parse_plain_table,
    parse_table,
    remove_trailing_empty_rows,
    stack_rows,
)

# A space is not among the separators, because "1,5 2,5 3,5 4,5" may be a box with decimal commas or four points.
_BOXES = TableFormat("a box is four numbers, x,y,w,h", {4}, separators=";\t|,", select_columns=select_box_columns)
_BOXES_OR_POLYGONS = _BOXES._replace(column_counts={4, 8})
_MAX_LEADING_BLANK_LINES = 3


def read_boxes(path: Path, polygons: bool = False, count_frames: Callable[[], int | None] = lambda: None) -> Floats:
    """Return an N x 4 array. A row may contain NaN, where the target is lost or absent.

    With `polygons`, a row may also be VOT's four corners, x1, y1, ... x4, y4. It is read as their bounding box.
    `count_frames` returns the expected N, if it is known. It is called only if the file has empty rows.
    """
    text = read_text(path, LIMIT_MB)
    boxes = parse_plain_table(text, _BOXES)
    if boxes is not None:
        return boxes
    if mask := re.search(r"^m\d+,", text, re.MULTILINE):
        line_number = text.count("\n", 0, mask.start()) + 1
        raise OtbrunError(f"{path}, line {line_number}: holds one of VOT's masks; convert it to a box, x,y,w,h")
    has_point_pairs = re.search(r"\d,\d+ \d+,\d+ \d+,\d+ \d+,\d", text)
    rows = parse_table(text, path, _BOXES_OR_POLYGONS if polygons and not has_point_pairs else _BOXES).rows
    if not any(row.values for row in rows):
        raise OtbrunError(f"{path}: holds no boxes; it needs a row of x,y,w,h for each frame")
    _check_leading_blank_lines(text, len(rows), path)
    rows = [row._replace(values=_convert_to_box(row.values)) for row in rows]
    return stack_rows(_resolve_empty_rows(rows, count_frames), 4)


def has_header(path: Path) -> bool:
    """Whether the file has a line that names the four columns, such as x,y,w,h."""
    return parse_table(read_text(path, LIMIT_MB), path, _BOXES_OR_POLYGONS).has_header


def boxes_from_json(rows: object, source: str) -> Floats:
    try:
        boxes = np.array(rows, dtype=float, ndmin=2, order="F")
        if boxes.shape[1:] == (4,) and not np.isinf(boxes).any():
            return boxes
    except TypeError, ValueError:
        pass
    raise OtbrunError(f"{source}: the boxes are not rows of four finite numbers, x,y,w,h; correct them")


def parse_box(text: str, source: str) -> tuple[float, ...]:
    """Parse one box that the user typed, such as "10,20,30,40". `source` names the input in error messages."""
    rows = parse_table(text.strip("()"), source, _BOXES).rows
    if len(rows) != 1 or not rows[0].values:
        raise OtbrunError(f"{source}: {_BOXES.description}")
    return tuple(rows[0].values)


def format_box(box: Iterable[float]) -> str:
    return ",".join([repr(value).removesuffix(".0") for value in box]) + "\n"


def write_boxes(path: Path, boxes: Floats) -> None:
    write_text(path, "".join(map(format_box, boxes.tolist())))


def _check_leading_blank_lines(text: str, row_count: int, path: Path) -> None:
    """Blank lines are skipped, but many of them above a few boxes were probably meant as frames."""
    blank_count = len(text.splitlines()) - len(text.lstrip(" \r\n").splitlines())
    if blank_count > max(_MAX_LEADING_BLANK_LINES, row_count):
        raise OtbrunError(
            f"{path}: begins with {blank_count} blank lines; delete them, or write ,,, for each frame without a box"
        )


def _resolve_empty_rows(rows: list[Row], count_frames: Callable[[], int | None]) -> list[Row]:
    """An empty row is a frame without a box, unless it follows the last box or the frame count shows otherwise."""
    box_rows = [row for row in rows if row.values]
    if len(box_rows) == len(rows):
        return rows
    trimmed_rows = remove_trailing_empty_rows(rows)
    frame_count = count_frames()
    if frame_count is not None and len(trimmed_rows) <= frame_count <= len(rows):
        return rows[:frame_count]
    return box_rows if frame_count == len(box_rows) else trimmed_rows


def _convert_to_box(values: list[float]) -> list[float]:
    if len(values) == 8:
        points = np.reshape(values, (4, 2))
        return [*points.min(axis=0), *np.ptp(points, axis=0)]
    return values
