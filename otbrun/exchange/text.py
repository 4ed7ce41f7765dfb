"""The text files of got10k, pysot and pytracking: a box file for each sequence, and a file of per-frame times."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from otbrun.benchmarks.catalogue import Names
from otbrun.core.box import Floats
from otbrun.core.boxfile import format_box, read_boxes
from otbrun.core.files import write_text
from otbrun.core.numeric_table import TableFormat, read_matrix
from otbrun.exchange.foreign import Foreign, Trials

_TIMES_FORMAT = TableFormat(
    "a row is a frame's time in seconds for each repeat", range(1, 1000), allows_empty_cells=True
)


def read(path: Path, repeat: int | None, names: Names) -> Trials:
    """Read a box file, and its times if there are any.

    `repeat` is the number in a name such as got10k's <sequence>_002.txt. That repeat's times are in the second column
    of <sequence>_time.txt.
    """
    boxes = read_boxes(path)
    name = f"{path.stem if repeat is None else path.stem.rpartition('_')[0]}_time.txt"
    for times_path in (_times_beside(path.with_name(name), names), path.parent / "times" / name):
        if (seconds := _seconds(times_path, (repeat or 1) - 1)) is not None:
            total = float(np.nansum(seconds))
            return [[Foreign(boxes, total if 0 < total < np.inf else None, seconds)]]
    return [[Foreign(boxes)]]


def write_flat(folder: Path, name: str, result: Foreign, toolkit: str, names: Names) -> None:
    separator = "\t" if toolkit == "pytracking" else ","
    write_text(folder / f"{name}.txt", "".join(map(format_box, result.boxes.tolist())).replace(",", separator))
    if toolkit != "pysot":  # pysot stores no times for these benchmarks
        times = f"{name}_time.txt"
        _write_seconds(
            folder / "times" / times if toolkit == "got10k" else _times_beside(folder / times, names), [result]
        )


def write_nested(folder: Path, name: str, repeats: Sequence[Foreign], decimals: int | None) -> None:
    """Write GOT-10k's layout: a folder for the sequence, with a numbered file for each repeat."""
    for number, repeat in enumerate(repeats, 1):
        rows = repeat.boxes.tolist()
        lines = (format_box(row) if decimals is None else _line(row, decimals) for row in rows)
        write_text(folder / name / f"{name}_{number:03d}.txt", "".join(lines))
    _write_seconds(folder / name / f"{name}_time.txt", repeats)


def _times_beside(path: Path, names: Names) -> Path:
    """Return the path of a time file: `path`, or the same name in times/ if `path` is a sequence's box file.

    For example, with sequences named cat and cat_time, the file cat_time.txt holds boxes and not cat's times.
    """
    return path.parent / "times" / path.name if names.match(path.stem) else path


def _seconds(path: Path, column: int) -> Floats | None:
    """Return each frame's time, or None if the file is missing or empty. Times are optional, and only give the fps."""
    if not (path.is_file() and path.stat().st_size):
        return None
    table = read_matrix(path, _TIMES_FORMAT)
    # With decimal commas, 0,033 splits into two columns of whole numbers.
    if table.shape[1] == 2 and not np.nan_to_num(table % 1).any():
        table = read_matrix(path, _TIMES_FORMAT._replace(column_counts={1}, separators=";"))
    return table[:, column if column < table.shape[1] else 0]  # pytracking writes one column for all three repeats


def _write_seconds(path: Path, repeats: Sequence[Foreign]) -> None:
    columns = [repeat.frame_seconds for repeat in repeats if repeat.frame_seconds is not None]
    if len(columns) == len(repeats):
        write_text(path, "".join(_line(row, 8) for row in np.transpose(columns).tolist()))


def _line(values: Sequence[float], decimals: int) -> str:
    return ",".join(f"{value:.{decimals}f}" for value in values) + "\n"
