"""Installing OTB2015 sequences in the data folder. Each is checked against the catalogue before it is moved in."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from otbrun.benchmarks import pysot
from otbrun.benchmarks.catalogue import Target
from otbrun.benchmarks.otb import Otb2015, OtbSequence
from otbrun.benchmarks.recognition import benchmark_named, open_dataset
from otbrun.core.box import Floats
from otbrun.core.boxfile import boxes_from_json, read_boxes, write_boxes
from otbrun.core.errors import OtbrunError, first_line
from otbrun.core.files import scratch_in, visible
from otbrun.data.images import SUFFIXES

SIZE_LIMIT = 8 << 30  # all of OTB2015 is under 3 GB
OTB = Otb2015()


def check_place(root: Path, benchmark: str | None) -> None:
    """Refuse to download anything but OTB, or to put it in another benchmark's folder, where names may clash."""
    if benchmark and not isinstance(chosen := benchmark_named(benchmark), Otb2015):
        raise OtbrunError(f"only OTB2015 can be downloaded; get {chosen.title} from its authors, and give it as --data")
    try:
        found = open_dataset(root)
    except OtbrunError:
        return  # the folder is not recognised as a single data set, so no names can clash
    if found.root == root and found.benchmark.targets and not isinstance(found.benchmark, Otb2015):
        raise OtbrunError(f"{root}: holds {found.name}; use a separate --data folder for OTB2015")


def _sequences(folder: str, root: Path) -> list[OtbSequence]:
    return [
        OtbSequence(each, root / folder / each.truth_file, root / folder / "img") for each in OTB.names.match(folder)
    ]


def _check(folder: str, root: Path) -> None:
    for sequence in _sequences(folder, root):
        _ = sequence.truth, sequence.frames


def is_installed(folder: str, root: Path) -> bool:
    """Whether the folder has its ground truth and every frame, none of them damaged."""
    try:
        _check(folder, root)
        for _ in _sequences(folder, root)[0].frames:
            pass
    except OtbrunError:
        return False
    return True


def install_local(sources: Iterable[Path], root: Path, folders: Collection[str]) -> tuple[list[str], list[str]]:
    """Install from the user's own zips and folders. Returns the installed folders, and a message for each failure."""
    installed, failures = set(), []
    for source in sources:
        for path in [path for path in visible(source) if path.suffix.lower() == ".zip"] or [source]:
            try:
                installed.update(_install(path, root, folders))
            except OtbrunError as error:
                failures.append(str(error))
    if not installed and not failures:
        failures.append(
            f"{source}: holds none of the sequences; it needs <Sequence>/img/ in a zip, or <Target>.txt files"
        )
    return sorted(installed), failures


def _install(source: Path, root: Path, folders: Collection[str]) -> list[str]:
    if source.is_dir():
        json = pysot.find_json(source, OTB.all_names)
        return _install_truth(_truth_in(source, folders) or (_truth_in_json(json, folders) if json else {}), root)
    if source.suffix.lower() == ".json":
        return _install_truth(_truth_in_json(source, folders), root)
    with _reading_zip(source), zipfile.ZipFile(source) as zipped:
        if any(name.lower().endswith(SUFFIXES) for name in zipped.namelist()):
            return install_zip(source, root, folders)
        with TemporaryDirectory() as scratch:
            _check_size(zipped, source)
            zipped.extractall(inner := Path(scratch, source.stem), [n for n in zipped.namelist() if n.endswith(".txt")])
            try:
                return _install_truth(_truth_in(inner, folders), root)
            except OtbrunError as error:
                raise OtbrunError(str(error).replace(str(inner), str(source))) from None


@contextmanager
def _reading_zip(archive: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise OtbrunError(f"{archive}: not a complete zip ({first_line(error)}); get it again") from None


def _check_size(zipped: zipfile.ZipFile, archive: Path) -> None:
    if sum(member.file_size for member in zipped.infolist()) > SIZE_LIMIT:
        raise OtbrunError(f"{archive}: unpacks to more than the limit of {SIZE_LIMIT >> 30} GB; check the file")


def install_zip(archive: Path, root: Path, folders: Collection[str]) -> list[str]:
    """Install those of `folders` that the zip holds, at any depth, and return their names."""
    with scratch_in(root) as scratch:
        with _reading_zip(archive):
            found = _unpack(archive, scratch, folders)
        for folder in found:
            try:
                _check(folder, scratch)
            except OtbrunError as error:
                cause = str(error).replace(f"{scratch}{os.sep}", "").partition("; ")[0]
                raise OtbrunError(f"{archive}: {cause}; get a complete copy") from None
        for folder in found:
            _move_in(scratch / folder, root / folder)
    return found


def _unpack(archive: Path, scratch: Path, folders: Collection[str]) -> list[str]:
    """Extract only frames and ground truth. Their paths are built here, so a zip cannot write outside `scratch`."""
    wanted, found = {folder.casefold(): folder for folder in folders}, set()
    truth_files = {target.truth_file for target in OTB.targets}
    with zipfile.ZipFile(archive) as zipped:
        _check_size(zipped, archive)
        for member in zipped.infolist():
            path = PurePosixPath(member.filename.replace("\\", "/"))
            is_frame = path.parent.name == "img" and path.stem.isdecimal() and path.suffix.lower() in SUFFIXES
            owner = (path.parent.parent if is_frame else path.parent).name or archive.stem
            if (folder := wanted.get(owner.casefold())) and (is_frame or path.name in truth_files):
                found.add(folder)
                (scratch / folder / "img").mkdir(parents=True, exist_ok=True)
                destination = scratch / folder / ("img" if is_frame else "") / path.name
                with zipped.open(member) as source, destination.open("wb") as file:
                    shutil.copyfileobj(source, file)
    return sorted(found)


def _move_in(new: Path, place: Path) -> None:
    if not place.exists():
        new.rename(place)
        return
    # Merge into the existing folder, to keep any files that the user has added to it.
    for path in sorted(new.iterdir()):
        if path.is_dir() and (place / path.name).exists():
            _move_in(path, place / path.name)
        else:
            shutil.move(path, place / path.name)


type _Truth = tuple[Path, Floats]
"""The file that ground truth was read from, and its N x 4 rows."""


def _truth_in(source: Path, folders: Collection[str]) -> dict[Target, _Truth]:
    """The ground truth under `source`, named `<Target>.txt` or in OTB's layout."""
    files: dict[Target, Path] = {}
    # For a target with several files, the least deeply nested one is used.
    for path in sorted(source.rglob("*.txt"), key=lambda path: -len(path.parts)):
        if path.stem.startswith("groundtruth"):
            target = OTB.names.one(path.parent.name + "".join(path.suffixes[:-1])) or OTB.names.one(path.parent.name)
        else:
            target = OTB.names.one(path.stem)
        if target and target.folder in folders and path.stat().st_size:
            files[target] = path
    return {target: (path, read_boxes(path)) for target, path in files.items()}


def _truth_in_json(path: Path, folders: Collection[str]) -> dict[Target, _Truth]:
    return {
        target: (path, boxes_from_json(entry["gt_rect"], f"{path}, {target.name}"))
        for target, entry in pysot.entries(path, OTB.names)
        if target.folder in folders
    }


def _install_truth(truths: dict[Target, _Truth], root: Path) -> list[str]:
    """Check and write the ground truth, without overwriting existing files. Returns the targets' folders."""
    for target, (source, rows) in truths.items():
        if not target.fits(len(rows)):
            raise OtbrunError(
                f"{source}: has {len(rows)} rows, but {target.name} has {len(target.numbers or ())} frames; "
                "correct or remove that ground truth"
            )
    for target, (_, rows) in truths.items():
        place = root / target.folder / target.truth_file
        if not place.exists():
            write_boxes(place, rows)
    return [target.folder for target in truths]
