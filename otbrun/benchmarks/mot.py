"""Ground truth in MOTChallenge's text format, which CVAT also exports."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from otbrun.benchmarks.annotations import FRAME_LIMIT, AnnotatedTrack, Annotations, Coordinates, parse_image_numbers
from otbrun.benchmarks.cvat import compute_cvat_pixels
from otbrun.core.box import Floats
from otbrun.core.column_names import select_mot_columns
from otbrun.core.errors import OtbrunError
from otbrun.core.files import read_text
from otbrun.core.numeric_table import LIMIT_MB, TableFormat, parse_plain_table, parse_table, stack_rows
from otbrun.data.footage import Footage, count_frames
from otbrun.data.images import Images

_TABLE_FORMAT = TableFormat(
    "a row is frame,id,x,y,w,h",
    range(6, 100),
    numeric_column_count=7,
    allows_empty_cells=True,
    select_columns=select_mot_columns,
)
_FROM_ONE_BASED_PIXELS = np.array([[1.0, 0, -1], [0, 1, -1], [0, 0, 1]])


class _MotTable(NamedTuple):
    values: Floats
    """N x 7: frame, id, x, y, w, h and a flag. An empty cell is NaN."""
    line_numbers: list[int]


class MotAnnotations(Annotations):
    def compute_coordinates(self, footage: Footage | None) -> Coordinates:
        is_from_cvat = self.path.with_name("labels.txt").is_file()
        matrix = compute_cvat_pixels(footage)[0] if is_from_cvat else _FROM_ONE_BASED_PIXELS
        declared_length = self._read_declared_length()
        if footage is None:
            first_number = 0 if is_from_cvat and self.annotated_frames[0] == 0 else 1
            return Coordinates(range(first_number, max(declared_length or 0, self.annotated_frames[-1]) + 1), matrix)
        frame_numbers = self._match_frame_numbers(footage, is_from_cvat)
        if declared_length not in (None, len(frame_numbers), frame_numbers[-1]):
            raise OtbrunError(
                f"{self.footage_path}: has {len(frame_numbers)} frames, but its seqinfo.ini says {declared_length}; "
                "restore the frames, or correct seqLength"
            )
        return Coordinates(frame_numbers, matrix)

    def _match_frame_numbers(self, footage: Footage, is_from_cvat: bool) -> list[int]:
        """Use the usual numbers if they include every annotated frame, and otherwise any other numbering that does."""
        usual_numbers = _number_frames(footage, first_valid_name=0 if is_from_cvat else 1)
        candidates = [usual_numbers]
        if len(set(np.diff(usual_numbers))) <= 1:  # an irregular gap means that an image is missing
            candidates.append(list(range(1, len(usual_numbers) + 1)))
        if isinstance(footage, Images):
            prefix = footage.names[0].rpartition(".")[0].rstrip("0123456789")
            candidates.append(parse_image_numbers(footage, prefix) or [])
        return next((numbers for numbers in candidates if np.isin(self.annotated_frames, numbers).all()), usual_numbers)

    def _read_declared_length(self) -> int | None:
        info_path = self.path.parents[1] / "seqinfo.ini"
        text = read_text(info_path, 1) if info_path.is_file() else ""
        match = re.search(r"seqLength\s*=\s*(\d{1,7})", text, re.IGNORECASE)
        return int(match[1]) if match else None


def read_mot(path: Path, sequence_directory: Path) -> list[Annotations]:
    """Each id is a target. A box whose flag is 0 is ignored."""
    table, line_numbers = _read_table(path)
    frames, ids = table[:, :2].T
    empty_cell_counts = np.isnan(table[:, 2:6]).sum(1)
    is_repeated = np.ones(len(table), bool)
    is_repeated[np.unique(frames + 1j * ids, return_index=True)[1]] = False
    problems = {
        "the frame is not a whole number from 1": ~((frames >= 0) & (frames <= FRAME_LIMIT) & (frames % 1 == 0)),
        "the id is not a whole number from 0": ~((ids >= 0) & (ids % 1 == 0)),
        "only a part of the box is given": empty_cell_counts % 4 > 0,
        "a second box for this frame and id": is_repeated,
    }
    for problem, is_affected in problems.items():
        if is_affected.any():
            line_number = line_numbers[is_affected.argmax()]
            raise OtbrunError(f"{path}, line {line_number}: {problem}; {_TABLE_FORMAT.description}")

    table = table[(empty_cell_counts == 0) & (table[:, 6] != 0)]
    table = table[np.argsort(table[:, 1], kind="stable")]
    unique_ids, starts = np.unique(table[:, 1], return_index=True)
    tracks = {
        f"-{int(track_id)}": AnnotatedTrack(rows[:, 0].astype(np.int64), rows[:, 2:6])
        for track_id, rows in zip(unique_ids, np.split(table, starts)[1:], strict=True)
    }
    if not tracks:
        raise OtbrunError(f"{path}: holds no boxes whose flag is not 0; {_TABLE_FORMAT.description}")
    return [MotAnnotations(path, sequence_directory, tracks)]


def compute_mot_coordinates(footage: Footage) -> Coordinates:
    """Return the coordinates of MOTChallenge's own files, in which pixels count from 1."""
    return Coordinates(_number_frames(footage, first_valid_name=1), _FROM_ONE_BASED_PIXELS)


def _number_frames(footage: Footage, first_valid_name: int) -> list[int]:
    """A frame's number is its image's name if that is a number, and otherwise its position from 1."""
    numbers = parse_image_numbers(footage, prefix="")
    return numbers if numbers and numbers[0] >= first_valid_name else list(range(1, count_frames(footage) + 1))


def _read_table(path: Path) -> _MotTable:
    text = read_text(path, LIMIT_MB)
    table = parse_plain_table(text, _TABLE_FORMAT)
    if table is not None:
        padded = np.pad(table, [(0, 0), (0, 7 - table.shape[1])], constant_values=np.nan)
        return _MotTable(padded, [number for number, line in enumerate(text.splitlines(), 1) if line.strip()])
    rows = [row for row in parse_table(text, path, _TABLE_FORMAT).rows if row.values]
    return _MotTable(stack_rows(rows, 7).reshape(-1, 7), [row.line_number for row in rows])
