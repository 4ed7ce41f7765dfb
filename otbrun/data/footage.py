"""Footage: the frames of a video file or of a folder of images, behind one interface."""

import re
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible, visible_names
from otbrun.core.tracker import Frame
from otbrun.data.images import SUFFIXES, Images, image_files, image_names

VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".flv",
    ".m2ts", ".mxf", ".ogv", ".3gp", ".asf", ".vob",
)  # fmt: skip
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,5}):([0-5]\d(?:\.\d{1,9})?)")
_URL_OR_CAMERA = re.compile(r"\w{2,}:[/\\].*|pipe:\d*|-|\d|/dev/video\d+")


class Footage(Protocol):
    path: Path
    rate: float

    def __len__(self) -> int:
        """The number of frames; for a video, an estimate."""

    def read(self, start: int = 0) -> Generator[Frame]:
        """Stream the frames from index `start` on."""

    def read_backwards(self, start: int) -> Generator[Frame]:
        """Stream the frames from index `start` back to the first."""

    def read_some(self, indices: Iterable[int]) -> Generator[Frame]:
        """Stream the frames at `indices`, which must be in increasing order. Indices past the end are ignored."""

    def key_frames(self) -> list[int]:
        """The indices of the frames that can be read without decoding earlier frames. Empty if they are unknown."""

    def times(self) -> Floats:
        """Each frame's time in seconds as a player shows it. Unlike `len`, their count is exact."""

    def locate_in_source(self) -> tuple[Footage, int]:
        """Return all frames of the file or directory, and the index among them of this footage's first frame."""

    @property
    def conversion(self) -> str:
        """Is "cropped" if a container's crop is applied, "rescaled" if intensities are stretched, or else empty."""

    @property
    def fingerprint(self) -> str:
        """A digest of every frame, which stays the same wherever the footage is copied."""

    def quick_digest(self) -> str:
        """A digest that is much faster than `fingerprint`, and still differs for almost any other footage."""

    def sampled_fingerprint(self) -> str:
        """The fingerprint that runs from otbrun 0.1 and 0.2 contain: a digest of only some parts of the footage."""


def has_fingerprint(footage: Footage, recorded: str) -> bool:
    return recorded == (footage.fingerprint if recorded.startswith("sha256:") else footage.sampled_fingerprint())


def open_footage(path: Path) -> Footage:
    # Only stored footage is accepted: frames are read more than once, and each result records their fingerprint.
    if not (path.is_file() or path.is_dir()) and (path.exists() or _URL_OR_CAMERA.fullmatch(str(path))):
        raise OtbrunError(f"{path}: a pipe, URL or camera cannot be tracked; record it to a video file, and give that")
    if not path.exists():
        raise OtbrunError(f"{path}: no such video or folder; check the path")
    if not path.is_dir():
        from otbrun.data.video import Video

        return Video(path)
    for folder in (path / "img", path):
        if files := image_files(folder):
            return Images(folder, files)
    raise OtbrunError(f"{path}: holds no images ({' '.join(SUFFIXES)}); give a folder of frames or a video file")


def videos_in(path: Path) -> list[Path]:
    """The videos in the folder `path`. Empty if it is a folder of frames: it has img/, or more images than videos."""
    videos = [each for each in visible(path) if each.suffix.lower() in VIDEO_SUFFIXES and each.is_file()]
    return videos if len(image_names(path)) <= len(videos) and not (path / "img").is_dir() else []


def count_frames(footage: Footage) -> int:
    """Unlike `len`, this is exact for a video."""
    return len(footage.times())


def find_box_files(directory: Path) -> dict[Path, Path]:
    """Map each video in `directory` to the .txt or .csv file that is named after it, in any case, if there is one."""
    names = visible_names(directory)
    spellings = {name.casefold(): name for name in names} | {name: name for name in names}
    box_files = {}
    for video in (directory / name for name in names if name.lower().endswith(VIDEO_SUFFIXES)):
        candidates = [f"{stem}{suffix}" for suffix in (".txt", ".csv") for stem in (video.stem, video.stem.casefold())]
        for name in filter(spellings.__contains__, reversed(candidates)):
            box_files[video] = directory / spellings[name]
    return box_files


def footage_stem(path: Path) -> str:
    path = path.absolute()
    name = (path.parent if path.name == "img" else path).resolve().name if path.is_dir() else path.stem
    return name.lstrip(".") or "video"


def names_of(footages: Sequence[Footage]) -> list[str]:
    """A name for each footage: its file's stem, or the whole file name if several have the same stem."""
    stems = [footage_stem(footage.path) for footage in footages]
    return [stem if stems.count(stem) == 1 else each.path.name for stem, each in zip(stems, footages, strict=True)]


def frame_number(footage: Footage, text: str) -> int:
    """Parse --start: a frame number, or a time such as 01:08, which means the frame that a player shows then."""
    if text.isdecimal() and len(text) < 10 and int(text):
        return int(text)
    if not (match := _CLOCK.fullmatch(text.strip())):
        raise OtbrunError(f"--start {text:.30}: give a frame number from 1, or a time such as 01:08 or 1:02:03.5")
    if isinstance(footage, Images):
        raise OtbrunError(f"{footage.path}: images have no time stamps; give --start a frame number")
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    time, times = 3600 * hours + 60 * minutes + seconds, footage.times()
    if not len(times) or time > times[-1] + np.diff(times[-2:]).max(initial=1 / footage.rate):
        raise OtbrunError(f"{footage.path}: ends at {clock(times.max(initial=0))}; give an earlier --start")
    return max(1, int(times.searchsorted(time + 5e-4, "right")))  # some files round time stamps to milliseconds


def clock(seconds: float) -> str:
    minutes, tenths = divmod(int(10 * seconds), 600)
    return f"{minutes:02d}:{tenths / 10:04.1f}"


def frame_numbered(footage: Footage, number: int) -> Frame:
    frame = next(footage.read(number - 1), None)
    if frame is None:
        raise OtbrunError(f"{footage.path}: has no frame {number}; give a smaller --start")
    return frame
