"""Turning the value of --tracker into a validated config."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from otbrun.core.config import SHIPPED, is_yaml, merged, read_yaml, validate
from otbrun.core.errors import OtbrunError, did_you_mean
from otbrun.core.method import Method, flattened
from otbrun.trackers.base import TrackerConfig
from otbrun.trackers.block_hcf.config import BlockHcfConfig
from otbrun.trackers.block_hcf_plus.config import BlockHcfPlusConfig
from otbrun.trackers.opencv import OpenCvConfig
from otbrun.trackers.plugin.config import PluginConfig
from otbrun.trackers.sam_cf.config import SamCfConfig
from otbrun.trackers.sp_bof.config import SpBofConfig, SpBofPaperConfig

IMPLEMENTATIONS: dict[str, type[TrackerConfig]] = {
    "block-hcf": BlockHcfConfig,
    "block-hcf-plus": BlockHcfPlusConfig,
    "sam-cf": SamCfConfig,
    "sp-bof": SpBofConfig,
    "sp-bof-paper": SpBofPaperConfig,
    "opencv": OpenCvConfig,
}


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"), key=lambda path: path.stem)}


def tracker_name(spec: str) -> str:
    return Path(spec).stem if is_yaml(spec) else spec.rpartition(":")[2] if ":" in spec else spec.lower()


def load_config(spec: str, settings: Mapping[str, Any] | None = None, folder: Path = Path()) -> TrackerConfig:
    """Load the config that `spec` names: a shipped tracker, a YAML file or module:Class.

    `settings` override the config's values. Paths are relative to `folder`.
    """
    values = _values(spec, folder, ())
    source = f"{spec} with your settings" if settings else spec
    kind = values.get("tracker")
    if not isinstance(kind, str):
        raise OtbrunError(f"{spec}: names no tracker; add 'extends: block-hcf' or 'tracker: my_module:MyTracker'")
    if ":" in kind:  # for a plug-in, every --set key belongs under `params`
        own = {key if key.split(".")[0] == "params" else f"params.{key}": v for key, v in (settings or {}).items()}
        return validate(PluginConfig, merged(values, own), source)
    if kind not in IMPLEMENTATIONS:
        raise OtbrunError(
            f"{spec}: unknown tracker '{kind}'; give module:Class, or name a shipped config with 'extends:'"
        )
    return validate(IMPLEMENTATIONS[kind], merged(values, settings or {}), source)


def recorded_config(method: Method, source: str, option: str) -> TrackerConfig:
    """The config that a stored run was made with.

    The run may come from someone else, so a plug-in that it names is never imported here. The error tells the user to
    name the plug-in with the command-line `option`.
    """
    if method.tracker not in IMPLEMENTATIONS:
        raise OtbrunError(
            f"a plug-in made this run; if you trust that code, add {option} {shlex.quote(method.tracker)}"
        )
    implementation = IMPLEMENTATIONS[method.tracker]
    if method.revision != implementation.model_construct().revision:
        raise OtbrunError(
            f"this run was made by revision {method.revision} of the tracker, whose code has since changed; "
            "run 'otbrun track' again to make a new run"
        )
    return validate(implementation, method.config, source)


def changed_settings(method: Method) -> dict[str, Any]:
    """The settings that differ from the tracker's shipped config, by their dotted keys."""
    usual = dict(flattened(_values(method.tracker, Path(), ()))) if method.tracker in shipped() else {}
    return {key: value for key, value in method.settings.items() if (key, value) not in usual.items()}


def _values(spec: str, folder: Path, parents: tuple[Path, ...]) -> dict[str, Any]:
    if is_yaml(spec):
        path = folder / Path(spec).expanduser()
    elif ":" in spec:
        return {"tracker": spec, "folder": str(folder.resolve())}
    elif spec.lower() in shipped():
        path = shipped()[spec.lower()]
    else:
        hint = did_you_mean(spec, shipped())
        raise OtbrunError(f"no tracker is named '{spec}'; {hint} (for your own, give module:Class or a YAML file)")
    if path.resolve() in parents:
        raise OtbrunError(f"{path}: extends itself, directly or through another file; correct 'extends'")
    values = read_yaml(path)
    kind, parent = str(values.get("tracker")), values.pop("extends", None)
    if ":" in kind:
        values["folder"] = str(path.parent.resolve())
    elif parent is None and kind in shipped() and path != shipped()[kind]:
        parent = values.pop("tracker")  # naming a shipped tracker takes its settings as the defaults
    return merged({} if parent is None else _values(str(parent), path.parent, (*parents, path.resolve())), values)
