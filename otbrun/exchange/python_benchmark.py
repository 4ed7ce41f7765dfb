"""The JSON of tracker_benchmark, the Python port of OTB's toolkit: <sequence>.json, with an object for each trial."""

from pathlib import Path

from otbrun.core.errors import OtbrunError
from otbrun.core.files import parse_json
from otbrun.core.numeric_table import LIMIT_MB
from otbrun.exchange.foreign import Trials, from_toolkit


def read(path: Path) -> Trials:
    found = parse_json(path, LIMIT_MB)
    try:
        return [
            from_toolkit(
                path, each.get("resType", "rect"), each["res"], *map(each.get, ("tmplsize", "fps", "shiftType"))
            )
            for each in (found if isinstance(found, list) else [found])
        ]
    except AttributeError, KeyError, TypeError, ValueError:
        raise OtbrunError(
            f"{path}: not tracker_benchmark's JSON, with rows of numbers in 'res'; save it as text"
        ) from None
