"""The store's JSON files. They are checked when read, since a crash or a manual edit may have damaged them."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from types import UnionType
from typing import Any

from otbrun.core.errors import OtbrunError
from otbrun.core.files import parse_json, write_text

_LIMIT_MB = 64


class Damaged(OtbrunError):
    """A stored file is not in the form in which otbrun writes it."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"{path}: damaged ({cause}); restore it, or run 'otbrun track --force' or 'otbrun import --force'"
        )
        self.path, self.cause = path, cause


def read_json(path: Path) -> dict[str, Any]:
    """The object in `path`, or an empty one if there is no such file."""
    if not path.exists():
        return {}
    try:
        values = parse_json(path, _LIMIT_MB)
    except OtbrunError:
        values = None
    if not isinstance(values, dict):
        raise Damaged(path, "not a readable JSON object")
    return values


def check_keys(
    path: Path, values: Mapping[str, Any], types: Mapping[str, type | UnionType], required: Collection[str] = ()
) -> None:
    """Raise `Damaged` if a `required` key is missing, or if a value does not have the type given in `types`."""
    for key, kind in types.items():
        if key in required and key not in values:
            raise Damaged(path, f"it has no '{key}'")
        if key in values and not isinstance(values[key], kind):
            raise Damaged(path, f"'{key}' cannot be {values[key]!r:.30}")


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(values, indent=2) + "\n")
