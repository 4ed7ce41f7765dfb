"""Runs on disk: their manifests and their names."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from otbrun.core.digests import OUTPUT
from otbrun.core.errors import OtbrunError, did_you_mean, some_of
from otbrun.core.files import visible
from otbrun.core.method import Method
from otbrun.store.json_files import check_keys, read_json, write_json
from otbrun.store.migration import up_to_date
from otbrun.store.transaction import recover_results
from otbrun.version import __version__

FORMAT = 1
RESERVED = ("demo", "plots", "reports", "renders", "slurm")
MANIFEST, SOURCES = "run.json", "sources.json"
IMPORTED = "imported"
SUCCESSOR = ".new-"
_METHOD_KEYS = ("config", "revision", "weights", "code", "opencv")
_MANIFEST_TYPES = {
    "format": int,
    "config": dict,
    "seed": int,
    "precision": dict | None,
    "revision": int,
    "weights": dict,
}


class Run:
    """A folder of tracks, with a manifest if otbrun made it. The manifest is read once, when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)
        self.videos = folder / "videos"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The contents of run.json, for display. Other code should use the properties below."""
        manifest = read_json(path := self.folder / MANIFEST)
        if isinstance(manifest.get("format"), int) and manifest["format"] > FORMAT:
            raise OtbrunError(f"{path}: format {manifest['format']} is from a newer version of otbrun; upgrade")
        check_keys(path, manifest, _MANIFEST_TYPES, required=("seed", "precision") if "config" in manifest else ())
        return up_to_date(manifest)

    @cached_property
    def method(self) -> Method | None:
        """None if otbrun did not track this run, as for an imported run."""
        if "config" not in self.manifest:
            return None
        recorded = {key: self.manifest[key] for key in _METHOD_KEYS if key in self.manifest}
        return Method(**recorded, sources=read_json(self.folder / SOURCES), title=self.title)

    @property
    def seed(self) -> int:
        return int(self.manifest.get("seed", 0))

    @property
    def precision(self) -> dict[str, str] | None:
        """The numeric precision of each network. It is None until the first device has been chosen for the run."""
        return self.manifest.get("precision")

    @property
    def title(self) -> str:
        """The source of the boxes, shown beside the run's name: a backbone, "OpenCV" or "imported"."""
        return str(self.manifest.get("method", ""))

    @property
    def successor(self) -> Run:
        """The hidden run that --force writes to when the method has changed. It replaces this run at the end."""
        return Run(self.folder.with_name(SUCCESSOR + self.name))

    @property
    def pending_directory(self) -> Path:
        """Where --force stages new tracks of the same method. See `PendingTracks`."""
        return self.folder.with_name(f".pending-{self.name}")

    @property
    def directories(self) -> list[Path]:
        """The run's folder and its hidden companions, which may not exist."""
        return [self.folder, self.pending_directory, self.successor.folder, self.successor.pending_directory]

    def begin(self, method: Method, seed: int) -> None:
        recorded = {key: value for key in _METHOD_KEYS if (value := getattr(method, key))}
        self._write(recorded | {"seed": seed, "precision": None} | ({"method": method.title} if method.title else {}))

    def begin_imported(self, source: str) -> None:
        self._write({"method": IMPORTED, "source": source})

    def fix_precision(self, precision: dict[str, str], device: str) -> None:
        self._write(self.manifest | {"precision": precision, "device": device.partition(":")[0]})

    def add_sources(self, digests: Mapping[str, str]) -> None:
        """Record the digests of a plug-in's source files. A file that is marked as its output keeps that mark."""
        known = read_json(self.folder / SOURCES)
        new = known | {path: digest for path, digest in digests.items() if known.get(path) != OUTPUT}
        if new != known:
            write_json(self.folder / SOURCES, dict(sorted(new.items())))

    def _write(self, values: dict[str, Any]) -> None:
        write_json(self.folder / MANIFEST, {"format": FORMAT, "otbrun": __version__} | values)


def all_runs(results: Path) -> list[Run]:
    recover_results(results)
    return [Run(folder) for folder in visible(results) if folder.is_dir() and folder.name not in RESERVED]


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """`pattern` itself if it is in `names`; otherwise the names that match it, ignoring case, with * and ?."""
    if pattern in names:
        return [pattern]
    folded = pattern.casefold().replace("[", "[[]")  # match a bracket literally, not as the start of a character class
    return [name for name in names if fnmatchcase(name.casefold(), folded)]


def find_runs(results: Path, patterns: Iterable[str]) -> list[Run]:
    """The runs that match `patterns`, or all runs if there are no patterns. A pattern may also be a folder's path."""
    stored = {run.name: run for run in all_runs(results)}
    found: dict[str, Run] = {}
    for pattern in patterns:
        for run in [stored[name] for name in matching(pattern, stored)] or [Run(Path(pattern))]:
            recover_results(run.folder.absolute().parent)
            if not run.folder.is_dir():
                raise OtbrunError(f"{results}: no run is named '{pattern}'; {did_you_mean(pattern, stored)}")
            if not found.setdefault(run.name, run).folder.samefile(run.folder):
                raise OtbrunError(f"{run.folder}: another chosen run has this name; copy one of them under a new name")
    if not found and not stored:
        raise OtbrunError(f"{results}: no runs here; make one with 'otbrun track' or 'otbrun import', or set --results")
    return list((found or stored).values())


def find_run(results: Path, pattern: str) -> Run:
    first, *others = runs = find_runs(results, [pattern])
    if others:
        raise OtbrunError(f"{results}: '{pattern}' matches {some_of([run.name for run in runs])}; name one of them")
    return first


def run_name(tracker: str, settings: Mapping[str, Any], seed: int | None) -> str:
    """A run's default name: the tracker, the given settings and the seed.

    If the settings would make a long or unsafe folder name, they are shortened and a hash is added.
    """
    shown = {key: str(value).lower() if isinstance(value, bool) else value for key, value in settings.items()}
    suffix = "".join(f"_{key}={shown[key]}" for key in sorted(shown))
    safe = re.sub(r"[^\w.=+-]+", "-", suffix)[:80]
    if safe != suffix:
        safe += "-" + hashlib.sha256(suffix.encode()).hexdigest()[:8]
    return tracker + safe + ("" if seed is None else f"_seed={seed}")


def new_run(results: Path, name: str, renamed: Run | None = None) -> Run:
    """Check that `name` is safe on every file system, and return the run of that name.

    `renamed` is a run that is being renamed to `name`, so its old name is not a clash.
    """
    unsafe = not name.isprintable() or "/" in name or "\\" in name or name.startswith((".", "__MACOSX"))
    if unsafe or not name.strip() or len(name.encode()) > 200 or name.casefold() in RESERVED:
        raise OtbrunError(
            f"{name!r} is not a valid run name; use up to 200 bytes, no slash or leading dot, "
            f"and none of {', '.join(RESERVED)}"
        )
    for run in all_runs(results):
        if run.name not in (name, renamed and renamed.name) and run.name.casefold() == name.casefold():
            raise OtbrunError(
                f"{run.folder}: differs from '{name}' only in case, which macOS ignores; choose another name"
            )
    return Run(results / name)
