import hashlib
import os

import pytest

from otbrun.core import digests

DATA = bytes(range(256)) * 8192


@pytest.fixture
def reads(tmp_path, monkeypatch):
    """The files that get hashed, with a cache that also keeps the digest of a file that has just changed."""
    found, sha256 = [], digests.sha256
    monkeypatch.setenv("OTBRUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(digests, "_SETTLED_NANOSECONDS", -(10**9))
    monkeypatch.setattr(digests, "sha256", lambda path: found.append(path) or sha256(path))
    (tmp_path / "weights").write_bytes(DATA)
    return found


def test_a_large_file_is_hashed_only_once(tmp_path, reads):
    assert {digests.file_digest(tmp_path / "weights") for _ in range(3)} == {hashlib.sha256(DATA).hexdigest()}
    assert len(reads) == 1


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(tmp_path, reads):
    path = tmp_path / "weights"
    assert digests.file_digest(path) == hashlib.sha256(DATA).hexdigest()
    state = path.stat()
    while path.stat().st_ctime_ns == state.st_ctime_ns:
        path.write_bytes(DATA[::-1])
        os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert digests.file_digest(path) == hashlib.sha256(DATA[::-1]).hexdigest()


@pytest.mark.parametrize("harm", [lambda note: b"", lambda note: b"\xff", lambda note: b"0" * 64 + note[64:]])
def test_a_damaged_cache_entry_is_not_used(tmp_path, reads, harm):
    digests.file_digest(tmp_path / "weights")
    (note,) = (tmp_path / "cache/digests").iterdir()
    note.write_bytes(harm(note.read_bytes()))
    assert digests.file_digest(tmp_path / "weights") == hashlib.sha256(DATA).hexdigest()
    assert len(reads) == 2
