"""Files that hold one digit for each frame, such as LaSOT's flags and GOT-10k's cover.label."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from otbrun.core.errors import OtbrunError
from otbrun.core.files import read_text
from otbrun.core.numeric_table import LIMIT_MB, TableFormat, read_matrix

_TABLE_FORMAT = TableFormat("it needs a digit for each frame", range(1, 10_000_000))


def read_digits(path: Path) -> NDArray[np.uint8]:
    digits = read_text(path, LIMIT_MB).encode().translate(None, b",; \t\r\n")
    if digits.isdigit():  # as downloaded; this is much faster than parsing numbers
        return np.frombuffer(digits, np.uint8) - ord("0")
    values = read_matrix(path, _TABLE_FORMAT).ravel(order="C")
    if not np.isin(values, range(10)).all():
        raise OtbrunError(f"{path}: does not hold a digit for each frame; restore it from the benchmark's download")
    return values.astype(np.uint8)
