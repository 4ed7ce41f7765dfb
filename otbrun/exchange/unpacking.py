"""Listing the possible result files in a folder or a zip, including sub-folders and nested zips."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from otbrun.core.errors import OtbrunError, first_line, say
from otbrun.core.files import writing_in

FILE_LIMIT, ZIP_LIMIT_GB, _ZIP_DEPTH_LIMIT = 200_000, 8, 3
_SUFFIXES = (".txt", ".csv", ".mat", ".json", ".zip")


class _NoZip(OtbrunError):
    pass


@contextmanager
def files_in(source: Path) -> Iterator[dict[Path, Path]]:
    """Yield a map from each file's path within `source` to its path on disk.

    A zip counts as a folder. Its files are unpacked into a temporary folder, which is deleted on exit.
    """
    with TemporaryDirectory() as scratch:
        walk = _Walk(source, Path(scratch))
        yield dict(walk.files(source if source.is_dir() else walk.unpacked(source, source), Path(), 1))


class _Walk:
    """Walks folders and zips, and counts files and bytes so that the limits apply to the source as a whole."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self._source, self._scratch = source, scratch
        self._files_seen = self._files_unpacked = self._bytes_unpacked = 0

    def files(self, folder: Path, place: Path, depth: int) -> Iterator[tuple[Path, Path]]:
        for parent, folders, names in os.walk(folder):
            self._files_seen += len(folders) + len(names)
            self._check_limits()
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            here = place / Path(parent).relative_to(folder)
            for name in sorted(name for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."):
                if not name.lower().endswith(".zip") or depth > _ZIP_DEPTH_LIMIT:
                    yield here / name, Path(parent, name)
                    continue
                try:
                    inner = self.unpacked(Path(parent, name), self._source / here / name)
                except _NoZip as error:
                    say(str(error))
                else:
                    yield from self.files(inner, here / name, depth + 1)

    def unpacked(self, path: Path, shown_as: Path) -> Path:
        folder = mkdtemp(dir=self._scratch)
        try:
            with writing_in(self._scratch.parent), zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if member.filename.lower().endswith(_SUFFIXES)]
                self._files_unpacked += len(members)
                self._bytes_unpacked += sum(member.file_size for member in members)
                self._check_limits()
                for member in members:
                    member.filename = member.filename.replace("\\", "/")  # as some Windows programs write them
                    archive.extract(member, folder)  # extract() never writes outside `folder`
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise _NoZip(f"{shown_as}: neither a folder nor a whole zip ({first_line(error)}); check it") from None
        return Path(folder)

    def _check_limits(self) -> None:
        if max(self._files_seen, self._files_unpacked) > FILE_LIMIT or self._bytes_unpacked > ZIP_LIMIT_GB << 30:
            raise OtbrunError(
                f"{self._source}: past the limit of {FILE_LIMIT} files or {ZIP_LIMIT_GB} GB of zips; import it in parts"
            )
