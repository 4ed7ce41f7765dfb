"""GOT-10k's validation and test sets (Huang, Zhao and Huang, TPAMI 2021), by the rules of its Python toolkit."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.catalogue import Target, catalogue
from otbrun.benchmarks.labels import read_digits
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.files import read_text
from otbrun.data.images import Images, image_names
from otbrun.metrics.average_overlap import AverageOverlap, MeanFrameRate
from otbrun.metrics.curves import CentreError, NormalisedPrecision, Precision, Success
from otbrun.metrics.frames import JudgedFrames, Mask


class Got10kSequence(Sequence):
    origin = 0

    @cached_property
    def has_frames(self) -> bool:
        return bool(image_names(self.frames_path))

    @cached_property
    def visible(self) -> Mask:
        cover = read_digits(path := self.frames_path / "cover.label")
        if len(cover) != len(self.truth):
            raise OtbrunError(f"{path}: has {len(cover)} values for {len(self.truth)} frames; {self.fix}")
        return cover > 0

    @cached_property
    def resolution(self) -> Floats:
        path = self.frames_path / "meta_info.ini"
        if not (match := re.search(r"^resolution\s*[:=]\D*(\d+)\D+(\d+)", read_text(path, limit_mb=1), re.MULTILINE)):
            raise OtbrunError(f"{path}: has no line 'resolution: (W, H)'; {self.fix}")
        return np.array(match.groups(), float)


class Got10kTestSequence(Got10kSequence):
    can_be_scored = False

    @cached_property
    def truth(self) -> Floats:
        return self.rows[:1]

    @property
    def numbers(self) -> range:
        return range(1, len(self.frames) + 1) if self.has_frames else super().numbers

    @cached_property
    def frames(self) -> Images:
        return self._images_in_order(self.frames_path)


class ClippedFrames(JudgedFrames):
    """Uses GOT-10k's IoU formula. It can differ from OTB's in the last bit, which decides ties with a threshold."""

    @cached_property
    def iou(self) -> Floats:
        ours, theirs = self.boxes, self.truth
        far = np.minimum(ours[:, :2] + ours[:, 2:], theirs[:, :2] + theirs[:, 2:])
        intersection = np.maximum(far - np.maximum(ours[:, :2], theirs[:, :2]), 0).prod(axis=1)
        union = ours[:, 2:].prod(axis=1) + theirs[:, 2:].prod(axis=1) - intersection
        return np.fmin(np.fmax(intersection / (union + np.finfo(float).eps), 0), 1)


class Got10kVal(Benchmark):
    key, title = "got10k-val", "GOT-10k val"
    layout = "val/GOT-10k_Val_<n>/groundtruth.txt"
    other_names = ("GOT-10k",)
    sequence_type: ClassVar[type[Sequence]] = Got10kSequence
    has_folder_per_result = True
    metrics = tuple(
        metric(pool_frames=True)
        for metric in (AverageOverlap, Success, Precision, NormalisedPrecision, CentreError, MeanFrameRate)
    )
    columns = headline = ("ao", "sr50", "sr75")
    subset: ClassVar[str] = "val"

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        return tuple(Target(name, name) for name in (f"GOT-10k_Val_{number:06d}" for number in range(1, 181)))

    def discover(self, root: Path) -> Iterator[Sequence]:
        for target, folder in (*self.target_folders(root), *self.target_folders(root / self.subset)):
            if (truth_path := folder / "groundtruth.txt").is_file():
                yield self.sequence_type(target, truth_path, folder)

    def recognises(self, sequences: Collection[Sequence]) -> bool:
        return bool(sequences)

    def fitted(self, boxes: Floats, truth: Floats) -> Floats | None:
        return boxes if len(boxes) == len(truth) else None

    def repaired(self, boxes: Floats, truth: Floats) -> Floats:
        return boxes

    def judge(self, boxes: Floats, sequence: Sequence, start: int) -> JudgedFrames:
        """The first frame is not scored, nor are frames in which the target is completely hidden."""
        assert isinstance(sequence, Got10kSequence)
        counted = sequence.visible & (np.arange(len(boxes)) > 0)
        ours, theirs = (_clipped(rows, sequence.resolution) for rows in (boxes, sequence.truth))
        return ClippedFrames(ours, theirs, counted, counted=counted)


class Got10kTest(Got10kVal):
    key, title = "got10k-test", "GOT-10k test"
    layout = "test/GOT-10k_Test_<n>/groundtruth.txt"
    sequence_type = Got10kTestSequence
    subset = "test"
    why_unscored = (
        "cannot be scored, as only GOT-10k's server has the ground truth; "
        "make the zip for it with: otbrun export RUN --format got10k-server --out FILE.zip"
    )

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        return catalogue(self.key)


def _clipped(boxes: Floats, resolution: Floats) -> Floats:
    """Clip N x 4 boxes to the frame as the toolkit does: a box over the left or top edge is shifted, not cropped."""
    corner = boxes[:, :2].clip(0, resolution)
    return np.hstack([corner, boxes[:, 2:].clip(0, resolution - corner)])
