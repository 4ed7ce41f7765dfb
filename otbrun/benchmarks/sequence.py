"""One target's ground truth and frames."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otbrun.benchmarks.catalogue import Target
from otbrun.core.box import OTB_ORIGIN, Floats, from_file
from otbrun.core.boxfile import boxes_from_json, read_boxes
from otbrun.core.errors import OtbrunError
from otbrun.data.images import Images, image_files, numbered

if TYPE_CHECKING:
    from otbrun.data.video import Video


class Sequence:
    origin = OTB_ORIGIN
    """The coordinate of the first pixel in the sequence's files: 1 or 0."""
    has_converted_truth = False
    """Whether the ground truth is mapped from an annotation tool's frames and pixels."""
    benchmark: Any
    """The `Benchmark` that found it."""
    dataset: Any
    """The `Dataset` that holds it."""

    def __init__(
        self, target: Target, truth_path: Path, frames_path: Path, entry: dict[str, Any] | None = None
    ) -> None:
        """`entry` is the sequence's part of pysot's JSON, if `truth_path` is that file."""
        self.target, self.name, self.truth_path, self.frames_path = target, target.name, truth_path, frames_path
        self.entry = entry

    @cached_property
    def rows(self) -> Floats:
        """All rows of the ground-truth file, N x 4, including any for frames that are not tracked."""
        if self.entry is None:
            return read_boxes(self.truth_path)
        return boxes_from_json(self.entry.get("gt_rect"), f"{self.truth_path}, {self.name}")

    @cached_property
    def truth(self) -> Floats:
        """A box for each tracked frame, N x 4, in the file's coordinates. Only the first box if not `can_be_scored`."""
        if self.target.numbers is None or not self.can_be_scored:
            return self.rows
        if not self.target.fits(len(self.rows)):
            expected = len(self.target.numbers) + self.skipped_rows
            raise OtbrunError(
                f"{self.truth_path}: has {len(self.rows)} rows, but {self.name} has {expected}; {self.fix}"
            )
        return self.rows[-len(self.target.numbers) :]

    @property
    def can_be_scored(self) -> bool:
        """False if the ground truth is only the first box."""
        return True

    @property
    def skipped_rows(self) -> int:
        """How many frames come before the first tracked one in the ground-truth file, and in some toolkits' results."""
        return self.target.skipped_rows

    @property
    def boxes(self) -> Floats:
        """The ground truth as trackers and `otbrun.score` take it, counting pixels from 0."""
        return from_file(self.truth, self.origin)

    @property
    def numbers(self) -> range:
        """The number of each tracked frame."""
        first = self.first_number
        return self.target.numbers or range(first, first + len(self.truth if self.can_be_scored else self.frames))

    @property
    def first_number(self) -> int:
        return self.target.numbers[0] if self.target.numbers else 1 + self.skipped_rows

    @property
    def fix(self) -> str:
        """The advice that ends an error message about a missing or damaged file."""
        return "restore it from the benchmark's download, or check --benchmark"

    @property
    def has_frames(self) -> bool:
        return self.frames_path.is_dir()

    @cached_property
    def frames(self) -> Images | Video:
        """The tracked frames, decoded as they are asked for."""
        return self._images_in_order(self.frames_path) if self.target.numbers is None else self._images_by_number()

    @cached_property
    def frames_if_any(self) -> Images | Video | None:
        """The frames, or None if any is missing. Scoring only uses them, if present, to check the results."""
        try:
            return self.frames if self.has_frames else None
        except OtbrunError:
            return None

    def _images_in_order(self, folder: Path) -> Images:
        files = image_files(folder)
        if not files:
            raise OtbrunError(f"{folder}: holds no images; {self.fix}")
        if self.can_be_scored and len(files) != len(self.rows):
            raise OtbrunError(
                f"{self.truth_path}: has {len(self.rows)} rows, but {folder} has {len(files)} images; "
                "it needs one row for each image"
            )
        if len(files) <= self.skipped_rows:
            raise OtbrunError(
                f"{self.truth_path}: its first box is in row {self.skipped_rows + 1}, but {folder} has only "
                f"{len(files)} images; move the box to the row of its frame"
            )
        return Images(folder, files[self.skipped_rows :])

    def _images_by_number(self) -> Images:
        found = numbered(self.frames_path)
        if missing := [number for number in self.numbers if number not in found]:
            which = f"frame {missing[0]} is" if len(missing) == 1 else f"{len(missing)} frames from {missing[0]} on are"
            raise OtbrunError(f"{self.frames_path}: {which} missing; {self.fix}")
        return Images(self.frames_path, [found[number] for number in self.numbers])
