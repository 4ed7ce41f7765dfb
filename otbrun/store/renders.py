"""Choosing a default path in results/renders that holds no render of other footage."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from otbrun.core.files import write_text
from otbrun.data.footage import Footage

_SOURCES_DIRECTORY = ".sources"


def claim_render_path(path: Path, footages: Sequence[Footage]) -> Path:
    """Return `path` if it is free or is a render of `footages`. Otherwise add their digest to its name."""
    digest = hashlib.sha256(" ".join(footage.quick_digest() for footage in footages).encode()).hexdigest()
    source_record = path.parent / _SOURCES_DIRECTORY / path.name
    if not path.exists():
        write_text(source_record, digest)
    elif not (source_record.is_file() and source_record.read_bytes() == digest.encode()):
        return path.with_stem(f"{path.stem}-{digest[:6]}")
    return path
