"""Frames stored as image files."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otbrun.core.box import Floats
from otbrun.core.digests import files_digest
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible_names
from otbrun.core.tracker import Frame
from otbrun.data.intensity import FULL_16_BIT_RANGE, IntensityRange, select_sample_indices

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_DIGITS = re.compile(r"\d+")


def image_names(folder: Path) -> list[str]:
    return _select_images(visible_names(folder))


def image_files(folder: Path) -> list[str]:
    """The names of the images in natural order: 2.png before 10.png."""
    from natsort import natsorted, ns

    names = visible_names(folder)
    _check_single_series(folder, names)
    return natsorted(_select_images(names), alg=ns.IGNORECASE)


def _select_images(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(SUFFIXES)]


def _check_single_series(directory: Path, names: list[str]) -> None:
    """Raise an error if the numbered frames are mixed with other images, or some have an unsupported format."""
    patterns = {name: _DIGITS.sub("#", name.lower()) for name in names}
    counts = Counter(pattern for pattern in patterns.values() if pattern.endswith(SUFFIXES))
    main_pattern, frame_count = max(counts.items(), key=lambda item: item[1], default=("", 0))
    if frame_count == len(names) or frame_count < max(2, counts.total() / 10):
        return
    from mimetypes import guess_file_type

    frames = {tuple(map(int, _DIGITS.findall(name))): name for name in names if patterns[name] == main_pattern}
    first_numbers, first_frame = next(iter(frames.items()))
    for name in (name for name in names if patterns[name] != main_pattern):
        frame = frames.get(tuple(map(int, _DIGITS.findall(name)))[: len(first_numbers)])
        if patterns[name].endswith(SUFFIXES):
            if frame or "#" not in patterns[name]:
                raise OtbrunError(
                    f"{directory}: holds two kinds of images, such as {frame or first_frame} and {name}; "
                    "move out those that are not frames"
                )
            continue
        is_missing_frame = not frame and Path(patterns[name]).stem == Path(main_pattern).stem
        if is_missing_frame and (guess_file_type(name)[0] or "").startswith("image/"):
            raise OtbrunError(f"{directory / name}: this image format cannot be read; convert it to PNG or JPEG")


def numbered(folder: Path) -> dict[int, str]:
    stems = ((name.rpartition(".")[0], name) for name in reversed(image_names(folder)))
    return {int(stem): name for stem, name in stems if stem.isdecimal()}


@cache
def _opencv() -> ModuleType:
    """Import OpenCV on first use, since scoring lists frames but seldom decodes them."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # a bad image gets our message instead
    return cv2


def read_image(path: Path) -> NDArray[Any]:
    """Return height x width x RGB, at the file's own bit depth."""
    # cv2.imread would fill the rest of a truncated JPEG with grey, while cv2.imdecode rejects it.
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise OtbrunError(f"{path}: {error.strerror}; restore the file") from None
    cv2 = _opencv()
    is_tiff = path.name.lower().endswith((".tif", ".tiff"))  # OpenCV cannot read a grey one of 32 bits as RGB
    colour_flag = cv2.IMREAD_ANYCOLOR if is_tiff else cv2.IMREAD_COLOR_RGB
    image = cv2.imdecode(data, colour_flag | cv2.IMREAD_ANYDEPTH) if data.size else None
    if image is None:
        raise OtbrunError(f"{path}: corrupt or cut off; replace the file")
    if is_tiff:
        return np.dstack([image] * 3) if image.ndim == 2 else np.ascontiguousarray(image[..., 2::-1])
    return image


class Images:
    """Image files as footage."""

    rate = 30.0

    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        self.path = folder
        self.names = tuple(files)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Frame:
        image = read_image(self.path / self.names[index])
        return image if image.dtype == np.uint8 else self._intensity_range.convert(image)

    def __iter__(self) -> Generator[Frame]:
        return self.read()

    def read(self, start: int = 0) -> Generator[Frame]:
        return self.read_some(range(start, len(self)))

    def read_backwards(self, start: int) -> Generator[Frame]:
        return self.read_some(range(start, -1, -1))

    def key_frames(self) -> list[int]:
        return list(range(len(self)))

    def times(self) -> Floats:
        return np.arange(len(self)) / self.rate

    def read_some(self, indices: Iterable[int]) -> Generator[Frame]:
        shape = None
        for index in (index for index in indices if index < len(self)):
            frame = self[index]
            shape = shape or frame.shape
            if frame.shape != shape:
                raise OtbrunError(
                    f"{self.path / self.names[index]}: is {frame.shape[1]}x{frame.shape[0]}, but the frames before "
                    f"it are {shape[1]}x{shape[0]}; replace it, or remove it if it is not a frame"
                )
            yield frame

    def locate_in_source(self) -> tuple[Images, int]:
        all_names = image_files(self.path)
        return Images(self.path, all_names), all_names.index(self.names[0])

    @property
    def conversion(self) -> str:
        is_8_bit = self.names[0].lower().endswith(".jpg") or read_image(self.path / self.names[0]).dtype == np.uint8
        return "" if is_8_bit or self._intensity_range == FULL_16_BIT_RANGE else "rescaled"

    @cached_property
    def _intensity_range(self) -> IntensityRange:
        """It is measured on the whole directory, so that it does not depend on a target's first frame."""
        return IntensityRange.measure(image for image in self._read_samples() if image.dtype != np.uint8)

    def _read_samples(self) -> Generator[NDArray[Any]]:
        names = image_names(self.path)
        for index in select_sample_indices(len(names)):
            with suppress(OtbrunError):  # a damaged frame is reported when tracking reaches it
                yield read_image(self.path / names[index])

    @cached_property
    def fingerprint(self) -> str:
        folder = self.path.absolute()
        return "sha256:" + files_digest([f"{folder}/{name}" for name in self.names])

    def quick_digest(self) -> str:
        sizes = [os.stat(f"{self.path}/{name}").st_size for name in self.names]  # noqa: PTH116 (faster than paths)
        return hashlib.sha256((self.path / self.names[0]).read_bytes() + repr(sizes).encode()).hexdigest()[:16]

    def sampled_fingerprint(self) -> str:
        ends = b"".join((self.path / self.names[index]).read_bytes() for index in (0, -1))
        return hashlib.sha256(ends + str(len(self)).encode()).hexdigest()[:16]
