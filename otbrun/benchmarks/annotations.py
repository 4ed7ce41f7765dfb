"""The mapping between an annotation format's frames and pixels and the footage's, for reading and for export."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otbrun.core.box import Floats, from_file, to_file, transform_boxes
from otbrun.core.errors import OtbrunError
from otbrun.data.footage import Footage
from otbrun.data.images import Images

FRAME_LIMIT = 10_000_000


class Coordinates(NamedTuple):
    """How one annotation file numbers the frames and pixels of one footage."""

    frame_numbers: Sequence[int]
    """The file's number for each frame of the footage, in increasing order."""
    matrix: Floats
    """3 x 3: from the file's pixel coordinates to the displayed frame's, which count from 0."""
    frame_size: tuple[int, int] | None = None
    """The frame's width and height in the file's pixels, if the format records them."""

    def convert_from_annotation(self, boxes: Floats) -> Floats:
        """Convert N x 4 boxes to the coordinates of box files, which count from 1."""
        return to_file(transform_boxes(boxes, self.matrix)).round(6)

    def convert_to_annotation(self, boxes: Floats) -> Floats:
        return transform_boxes(from_file(boxes), np.linalg.inv(self.matrix))


class AnnotatedTrack(NamedTuple):
    """One target's boxes, in the file's own frame numbers and pixels. A frame without a box is not listed."""

    frame_numbers: NDArray[np.int64]
    boxes: Floats


class Annotations:
    """The targets that one file annotates in one video or directory of images."""

    def __init__(self, path: Path, footage_path: Path, tracks: dict[str, AnnotatedTrack]) -> None:
        """`tracks` is keyed by the suffix of the target's name, such as "-2"."""
        self.path = path
        self.footage_path = footage_path
        self.tracks = tracks
        self.notes: list[str] = []
        """What the file contains that is not read."""
        self._coordinates: Coordinates | None = None

    def compute_coordinates(self, footage: Footage | None) -> Coordinates:
        """Without `footage`, assume a video with square pixels that ends where the annotations end."""
        raise NotImplementedError

    def get_coordinates(self, open_footage: Callable[[], Footage | None]) -> Coordinates:
        """`compute_coordinates`, cached for all of the file's targets."""
        self._coordinates = self._coordinates or self.compute_coordinates(open_footage())
        return self._coordinates

    @cached_property
    def annotated_frames(self) -> NDArray[np.int64]:
        """The sorted numbers of the frames in which any target has a box."""
        return np.unique(np.concatenate([track.frame_numbers for track in self.tracks.values()]))

    def build_rows(self, suffix: str, coordinates: Coordinates) -> Floats:
        """Return one target's box in each frame of the footage, with NaN where the file has none."""
        track = self.tracks[suffix]
        frame_numbers = np.asarray(coordinates.frame_numbers)
        missing = np.setdiff1d(track.frame_numbers, frame_numbers)
        if len(missing):
            raise OtbrunError(
                f"{self.path}: has a box in frame {missing[0]}, which is not among the {len(frame_numbers)} frames of "
                f"{self.footage_path}; put the annotated video or images there"
            )
        rows = np.full((len(frame_numbers), 4), np.nan, order="F")
        rows[frame_numbers.searchsorted(track.frame_numbers)] = coordinates.convert_from_annotation(track.boxes)
        return rows


def parse_image_numbers(footage: Footage, prefix: str) -> list[int] | None:
    """Return each image's number, if all are named `prefix` and a number, and the numbers increase."""
    if not isinstance(footage, Images):
        return None
    stems = [name.rpartition(".")[0] for name in footage.names]
    if not all(stem.startswith(prefix) and stem.removeprefix(prefix).isdecimal() for stem in stems):
        return None
    numbers = [int(stem.removeprefix(prefix)) for stem in stems]
    return numbers if numbers[-1] <= FRAME_LIMIT and all(np.diff(numbers) > 0) else None
