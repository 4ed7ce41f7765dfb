"""Typed, frozen settings, filled from YAML and `--set key=value`."""

import io
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticCustomError
from ruamel.yaml import YAML, MappingNode, Node, ScalarNode
from ruamel.yaml.error import YAMLError

from otbrun.core.errors import OtbrunError, did_you_mean, first_line
from otbrun.core.files import read_text

_PACKAGE = Path(__file__).parents[1]
# configs/ is inside the package in a wheel, and beside the package in a checkout.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
LIMIT_MB = 1

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
NonNegative = Annotated[float, Field(ge=0, le=1e6)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="wrap")
    @classmethod
    def _reject_bool_as_number(cls, value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        result = handler(value)
        if isinstance(value, bool) and not isinstance(result, bool):
            raise PydanticCustomError("number", "Input should be a number")
        return result


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def parse_yaml(text: str, source: str) -> Any:
    try:
        if "*" in text and _outgrows_limit(YAML(typ="safe", pure=True).compose(text)):
            raise OtbrunError(f"{source}: its aliases make it larger than the limit of {LIMIT_MB} MB; use fewer")
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        raise OtbrunError(
            f"{where}: {getattr(error, 'problem', None) or first_line(error)}; correct the YAML"
        ) from None


def _outgrows_limit(document: Node | None) -> bool:
    """Whether the document exceeds the size limit with its aliases expanded. Nested ones can expand to gigabytes."""
    size, waiting = 0, [document] if document else []
    while waiting and size <= LIMIT_MB << 20:
        node = waiting.pop()
        size += 1 + len(node.value)
        if not isinstance(node, ScalarNode):
            waiting += chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
    return size > LIMIT_MB << 20


def read_yaml(path: Path) -> dict[str, Any]:
    values = parse_yaml(read_text(path, LIMIT_MB), str(path))
    if not isinstance(values, dict):
        raise OtbrunError(f"{path}: holds no settings; write one 'key: value' on each line")
    return values


def as_yaml(values: Mapping[str, Any]) -> str:
    writer, text = YAML(), io.StringIO()
    writer.dump(values, text)
    return text.getvalue()


def parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise OtbrunError(f"--set {text}: write it as KEY=VALUE")
    return key.strip(), parse_yaml(value, f"--set {text}")


def merged(base: Mapping[str, Any], changes: Mapping[str, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return `base` updated with `changes`, whose keys may be nested or dotted.

    `path` is the position of both mappings in the whole config, such as ("params",).
    """
    result = dict(base)
    for dotted, value in changes.items():
        key, _, rest = str(dotted).partition(".")
        inner = result[key] if isinstance(result.get(key), dict) else {}
        if rest:
            value = merged(inner, {rest: value}, (*path, key))
        elif isinstance(value, dict):
            # A plug-in's own mappings may have dots in their keys, such as the names of a network's layers.
            value = _merged_as_written(inner, value) if path[:1] == ("params",) else merged(inner, value, (*path, key))
        result[key] = value
    return result


def _merged_as_written(base: Mapping[str, Any], changes: Mapping[Any, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        inner = result.get(str(key))
        result[str(key)] = (
            _merged_as_written(inner if isinstance(inner, dict) else {}, value) if isinstance(value, dict) else value
        )
    return result


def validate[S: Settings](model: type[S], values: Mapping[str, Any], source: str) -> S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key is reported both as unknown and as missing. Show the unknown key, which is the cause.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    # pydantic's location includes the member of a union that it tried, which is not part of the key.
    key = ".".join(
        str(part) for part in problem["loc"] if not str(part).startswith(("constrained-", "literal[", "[key]"))
    )
    if problem["type"] == "extra_forbidden":
        message = f"unknown setting '{key}'; {did_you_mean(key, _keys(model))}"
    elif problem["type"] == "missing":
        message = f"the setting '{key}' is missing; add it"
    elif problem["type"] == "value_error":
        message = f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"])
    else:
        message = f"{key} is {problem['input']!r:.60}, but {problem['msg'].replace('Input', 'it', 1)}"
    raise OtbrunError(f"{source}: {message}")


def _keys(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        for kind in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{key}" for key in _keys(kind))
