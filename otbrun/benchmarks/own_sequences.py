"""One target of the user's own data: images or a video file, with a box file or an annotation tool's export."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from otbrun.benchmarks import conventions, rules
from otbrun.benchmarks.annotations import Annotations, Coordinates
from otbrun.benchmarks.catalogue import Target
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.boxfile import has_header, read_boxes
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible, visible_names
from otbrun.data.footage import VIDEO_SUFFIXES, count_frames, open_footage
from otbrun.data.images import Images, image_names

if TYPE_CHECKING:
    from otbrun.data.video import Video


class OwnSequence(Sequence):
    """`frames_path` is the sequence's folder, or its video file if it has no folder."""

    @cached_property
    def rows(self) -> Floats:
        return read_boxes(self.truth_path, polygons=True, count_frames=self._count_frames)

    @cached_property
    def skipped_rows(self) -> int:
        """Tracking starts where the target first appears."""
        if not (present := rules.has_area(self.rows)).any():
            raise OtbrunError(f"{self.truth_path}: the target is absent in every row; give at least its first box")
        return int(present.argmax())

    @cached_property
    def truth(self) -> Floats:
        truth = self.rows[self.skipped_rows :]
        self._check_convention(truth)
        return truth if self.can_be_scored else truth[:1]

    @cached_property
    def can_be_scored(self) -> bool:
        """The first box is given to the tracker, so a score needs at least one more."""
        return bool(rules.has_area(self.rows).sum() > 1)

    @property
    def fix(self) -> str:
        return "put its images in img/, or put its images or video file beside the ground truth"

    @cached_property
    def has_frames(self) -> bool:
        return bool(find_footage_paths(self.frames_path))

    @cached_property
    def frames(self) -> Images | Video:
        path = self._find_footage_path()
        if path.is_dir():
            return self._images_in_order(path)
        from otbrun.data.video import Video

        return Video(path, skip=self.skipped_rows)

    def _check_convention(self, truth: Floats) -> None:
        convention = conventions.evident_convention(truth, self._frame_size())
        if convention and not has_header(self.truth_path):
            raise OtbrunError(
                f"{self.truth_path}: its boxes are {convention}; convert them to x,y,w,h in pixels, "
                "or if they already are, add the header x,y,w,h as the first line"
            )

    def _frame_size(self) -> Floats | None:
        with suppress(OtbrunError):  # damaged footage is reported later, when its frames are needed
            for frame in self.frames.read() if self.has_frames else ():
                return np.array(frame.shape[1::-1], float)
        return None

    def _count_frames(self) -> int | None:
        return count_frames(open_footage(self._find_footage_path())) if self.has_frames else None

    def _find_footage_path(self) -> Path:
        first, *others = find_footage_paths(self.frames_path) or [self.frames_path]
        if others:
            raise OtbrunError(
                f"{self.frames_path}: holds both {first.name} and {others[0].name}; keep only the one to be tracked"
            )
        return first


def find_footage_paths(path: Path) -> list[Path]:
    """Return the folder of a sequence's images, or else its video files. More than one path is ambiguous."""
    if path.is_file():
        return [path]
    if subfolders := [path / name for name in ("img", "color") if (path / name).is_dir()]:
        return subfolders[:1]
    videos = [path / name for name in visible_names(path) if name.lower().endswith(VIDEO_SUFFIXES)]
    # A single image beside a video is a thumbnail. With several images, they are the frames and the video is ignored.
    if len(image_names(path)) > bool(videos):
        return [path]
    return videos or [subfolder for subfolder in visible(path) if image_names(subfolder)]


class AnnotatedSequence(OwnSequence):
    """One of the targets in MOT's or CVAT's file."""

    has_converted_truth = True

    def __init__(self, directory_name: str, annotations: Annotations, suffix: str) -> None:
        super().__init__(Target(directory_name + suffix, directory_name), annotations.path, annotations.footage_path)
        self.annotations = annotations
        self._suffix = suffix

    @cached_property
    def coordinates(self) -> Coordinates:
        return self.annotations.get_coordinates(
            lambda: open_footage(self._find_footage_path()) if self.has_frames else None
        )

    @cached_property
    def rows(self) -> Floats:
        return self.annotations.build_rows(self._suffix, self.coordinates)

    def _check_convention(self, truth: Floats) -> None:
        """The format defines the columns."""
