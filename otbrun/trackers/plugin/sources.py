"""Sources are the user's files that a plug-in's results depend on. This module names them and computes their digests.

A run records each source by its path. `./x` is relative to the current folder, and `x` to the plug-in's folder, so that
a project can be moved. Other paths are absolute. `x/` stands for all files in a folder, and `x/*` for the list of
checkpoint names in a folder.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from otbrun.core.digests import file_digest, files_digest
from otbrun.core.files import visible, visible_names

# Libraries open these formats in compiled code, which raises no Python audit event.
NATIVE_MODELS = (".safetensors", ".onnx", ".pb", ".tflite", ".engine", ".trt", ".plan", ".caffemodel", ".h5", ".gguf")
CHECKPOINTS = (*NATIVE_MODELS, ".pt", ".pth", ".ckpt", ".tar", ".bin", ".weights", ".keras", ".npz", ".pkl", ".model")
FILE_LIMIT = 10_000


def is_checkpoint(path: str | Path) -> bool:
    return str(path).lower().endswith(CHECKPOINTS)


class Sources:
    def __init__(self, root: Path, ignored: Iterable[str]) -> None:
        """`root` is the folder that the plug-in's top-level module is in."""
        self.root, self.current = root, Path.cwd()
        self._ignored = [_absolute(base / Path(path).expanduser()) for path in ignored for base in (self.current, root)]

    def name(self, path: Path) -> str | None:
        """The name under which a run records `path`, or None if the setting `ignore` covers it."""
        absolute = _absolute(path)
        if any(map(absolute.is_relative_to, self._ignored)):
            return None
        from_current = not path.is_absolute() and Path.cwd() == self.current
        if absolute.is_relative_to(self.root) and not from_current:
            return absolute.relative_to(self.root).as_posix()
        if absolute.is_relative_to(self.current) or from_current:
            return "./" + Path(os.path.relpath(absolute, self.current)).as_posix()
        return absolute.as_posix()

    def digests(self, names: Iterable[str]) -> dict[str, str]:
        """The current digest of each source.

        A missing file is left out. If the tracker downloads it again, it is checked when it is read.
        """
        found = {}
        for name in names:
            path = (self.current if name.startswith("./") else self.root) / name.removesuffix("*")
            with suppress(OSError):
                if self.name(path) is None:
                    continue
                if name.endswith("/*") and path.is_dir():
                    found[name] = _names_digest(filter(is_checkpoint, visible_names(path)))
                elif name.endswith("/") and path.is_dir():
                    files = self._files_in(path)
                    contents = files_digest([str(file) for file in files])
                    found[name] = _names_digest([contents, *(file.relative_to(path).as_posix() for file in files)])
                elif path.is_file():
                    found[name] = file_digest(path)
        return found

    def named_in(self, settings: Any) -> Iterator[str]:
        """The files and folders that the settings' values name."""
        for text in _texts_in(settings):
            for path, name in self._existing(text):
                if path.is_dir():
                    yield from filter(None, map(self.name, filter(is_checkpoint, self._files_in(path))))
                    yield from (f"{name}/*", f"{name}/")
                else:
                    yield name

    def checkpoints_named_in(self, settings: Any) -> Iterator[str]:
        """The checkpoints that the settings name, including missing ones, which may be created later."""
        return filter(None, (self.name(Path(text)) for text in _texts_in(settings) if is_checkpoint(text)))

    def models_named_by(self, text: str, beside: Path) -> Iterator[str]:
        """The checkpoints that a string in the code names, or the `NATIVE_MODELS` in a folder that it names."""
        for path, name in self._existing(text, beside):
            if path.is_dir():
                yield from filter(None, (self.name(file) for file in visible(path) if file.suffix in NATIVE_MODELS))
            elif is_checkpoint(path):
                yield name

    def _existing(self, text: str, beside: Path | None = None) -> Iterator[tuple[Path, str]]:
        """The existing paths that `text` may mean, relative to the current folder, the plug-in's or `beside`."""
        if not any(map(str.isalnum, text)):  # "." and "/" are more often separators than paths
            return
        with suppress(OSError, ValueError, RuntimeError):  # most strings are not paths, and some are invalid as paths
            given = Path(text).expanduser()
            meanings = {_absolute(path): path for path in (self.root / given, (beside or self.root) / given, given)}
            for path in meanings.values():
                if (path.is_file() or path.is_dir()) and (name := self.name(path)):
                    yield path, name

    def _files_in(self, folder: Path) -> list[Path]:
        """Up to FILE_LIMIT files under `folder`, shallowest first. Caches and otbrun's own results are skipped."""

        def breadth_first() -> Iterator[Path]:
            folders = [folder]
            for parent in islice(folders, FILE_LIMIT):
                for path in filter(self.name, visible(parent)):
                    if path.is_file():
                        yield path
                    elif path.name != "__pycache__" and not (path / ".writers").exists():
                        folders.append(path)

        return list(islice(breadth_first(), FILE_LIMIT))


def _texts_in(setting: Any) -> Iterator[str]:
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, dict | list):
        for value in setting.values() if isinstance(setting, dict) else setting:
            yield from _texts_in(value)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (links stay unresolved, so a new target is seen as a change)


def _names_digest(names: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()
