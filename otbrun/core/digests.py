"""Digests of files' contents, which detect any edit and stay the same when a file is copied."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from otbrun.core.box import Floats
from otbrun.core.files import cache_folder, write_text

# Recorded instead of a digest: OUTPUT for a file that the tracker writes, ABSENT for a file that does not exist.
OUTPUT, ABSENT = "output", "absent"

# File time stamps can be as coarse as two seconds, so a second edit within that time may not change them. The digest of
# a file that changed so recently is therefore not cached.
_SETTLED_NANOSECONDS = 2_000_000_000
_SMALL_BYTES = 1 << 20  # hashing a file of this size is quicker than finding its digest in the cache


def sha256(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each frame costs more than its hash)
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_digest(path: Path) -> str:
    """The file's SHA-256."""
    return sha256(path) if path.stat().st_size <= _SMALL_BYTES else files_digest([str(path.absolute())])


def files_digest(paths: Sequence[str]) -> str:
    """One digest of the files' contents, in order. For a single file it is its SHA-256.

    The digest is cached, and the files are read again only if their sizes, time stamps or inodes change.
    """
    states = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino) for state in map(os.stat, paths)]
    stamp, entry = _text_digest(repr(states)), cache_folder() / "digests" / _text_digest("\0".join(paths))
    with suppress(OSError, ValueError):
        digest, checksum = entry.read_text().split()
        if checksum == _text_digest(stamp + digest):  # false if the files have changed, or the entry is damaged
            return digest

    settled = all(changed < time.time_ns() - _SETTLED_NANOSECONDS for _, _, changed, _ in states)
    digest = sha256(paths[0]) if len(paths) == 1 else _text_digest("".join(map(sha256, paths)))
    if settled:
        with suppress(OSError):  # with a read-only cache, the files are just hashed again next time
            write_text(entry, f"{digest} {_text_digest(stamp + digest)}\n")
    return digest


def numbers_digest(rows: Floats) -> str:
    """A digest of the N x 4 values of ground truth, which does not depend on how their file is formatted."""
    return hashlib.sha256(repr(rows.shape).encode() + (rows + 0.0).tobytes()).hexdigest()[:16]


def _text_digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
