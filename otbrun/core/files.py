"""Reading text, and writing files atomically, so that a killed process never leaves a partly written file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from otbrun.core.errors import DISK_FULL, OtbrunError, first_line


def check_size(path: Path, limit_mb: int) -> None:
    if path.stat().st_size > limit_mb << 20:
        raise OtbrunError(f"{path}: larger than the limit of {limit_mb} MB; check that it is the right file")


def read_text(path: Path, limit_mb: int) -> str:
    """Read UTF-8 text, or the UTF-16 that PowerShell and Excel write. Line endings are not converted."""
    try:
        check_size(path, limit_mb)
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise OtbrunError(f"{path}: neither UTF-8 nor UTF-16 text; save it as UTF-8") from None
    except OSError as error:
        raise OtbrunError(f"{path}: {error.strerror}; check the path") from None


def parse_json(path: Path, limit_mb: int) -> Any:
    try:
        return json.loads(read_text(path, limit_mb))
    except (ValueError, RecursionError) as error:
        raise OtbrunError(f"{path}: not JSON ({first_line(error)}); check that the file is complete") from None


def cache_folder() -> Path:
    from platformdirs import user_cache_path  # most commands need no cache

    return Path(os.environ.get("OTBRUN_CACHE") or user_cache_path("otbrun"))


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Add `folder` to a "disk full" error raised in the block, because a failed write does not name a path."""
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL:
            raise OSError(error.errno, os.strerror(error.errno), str(folder)) from None
        raise


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a hidden temporary folder in `folder`. Both are on one disk, so files move between them atomically."""
    with writing_in(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", suffix=".part", dir=folder) as scratch:
            yield folder / Path(scratch).name


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. That file replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with writing_in(path.parent):
            yield scratch
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def as_csv_text(text: str) -> str:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would otherwise evaluate."""
    return f"'{text}" if text.startswith(tuple("=+-@")) else text


def visible_names(folder: Path) -> list[str]:
    """The sorted names in a folder, without the hidden files that operating systems and editors leave."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (names are far faster than paths)
    return sorted(name for name in names if not name.startswith((".", "__MACOSX")))


def visible(folder: Path) -> list[Path]:
    return [folder / name for name in visible_names(folder)]
