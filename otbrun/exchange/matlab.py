"""The .mat files of OTB's MATLAB toolkit.

Each <sequence>_<tracker>.mat holds `results`, a cell array with a struct for each trial.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, savemat
from scipy.io.matlab import matfile_version

from otbrun.core.errors import OtbrunError, first_sentence
from otbrun.core.files import check_size
from otbrun.core.numeric_table import LIMIT_MB
from otbrun.exchange.foreign import Foreign, Trials, from_toolkit

_FIELDS = ("type", "res", "tmplsize", "fps", "shiftType")


def read(path: Path) -> Trials:
    check_size(path, LIMIT_MB)
    try:
        structs = _structs_from_hdf5(path) if matfile_version(path)[0] == 2 else _structs(path)
        return [from_toolkit(path, *(struct.get(field) for field in _FIELDS)) for struct in structs]
    except OtbrunError:
        raise
    except Exception as error:  # the libraries report a damaged file in many ways
        raise OtbrunError(
            f"{path}: not the official toolkit's 'results' with the fields 'res' and 'type' ({first_sentence(error)}); "
            "save it from MATLAB again, or as text"
        ) from None


def write(path: Path, trials: Sequence[Foreign], first_numbers: Sequence[int], annotated_from: int) -> None:
    cell = np.empty((1, len(trials)), dtype=object)
    for index, (trial, first_number) in enumerate(zip(trials, first_numbers, strict=True)):
        struct = {"type": "rect", "res": trial.boxes, "len": float(len(trial.boxes))}
        struct |= {"annoBegin": float(annotated_from), "startFrame": float(first_number)}
        if trial.seconds:
            struct["fps"] = len(trial.boxes) / trial.seconds
        if trial.trial:
            struct["shiftType"] = trial.trial
        cell[0, index] = struct
    savemat(path, {"results": cell}, do_compression=True)


def _structs(path: Path) -> Sequence[Any]:
    # Load only `results`, because some authors saved their whole workspace.
    results = loadmat(path, simplify_cells=True, variable_names=["results"])["results"]
    return [results] if isinstance(results, dict) else results


def _structs_from_hdf5(path: Path) -> Sequence[Any]:
    """Read MATLAB 7.3's HDF5 format, where a cell holds references, arrays are transposed, and text is uint16."""
    try:
        import h5py
    except ImportError:
        raise OtbrunError(
            f"{path}: MATLAB 7.3 files need h5py, which has no build for Python 3.15; "
            "import it with otbrun on Python 3.14, or save it in MATLAB with save(FILE, 'results', '-v7')"
        ) from None

    def value(field: Any) -> Any:
        if field.attrs.get("MATLAB_empty"):
            return None
        is_text = field.attrs.get("MATLAB_class") == b"char"
        return "".join(map(chr, field[()].ravel())) if is_text else field[()].T

    with h5py.File(path, "r") as file:
        results = file["results"]
        groups = [results] if isinstance(results, h5py.Group) else [file[each] for each in results[()].ravel()]
        return [{name: value(group[name]) for name in _FIELDS if name in group} for group in groups]
