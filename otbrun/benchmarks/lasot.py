"""LaSOT's 280 test sequences (Fan et al., CVPR 2019) and its extension's 150, by the rules of its MATLAB toolkit."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from otbrun.benchmarks import rules
from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.labels import read_digits
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible_names
from otbrun.metrics.frames import JudgedFrames, Mask

ATTRIBUTES = {
    "IV": "illumination variation",
    "POC": "partial occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "CM": "camera motion",
    "ROT": "rotation",
    "BC": "background clutter",
    "VC": "viewpoint change",
    "SV": "scale variation",
    "FOC": "full occlusion",
    "FM": "fast motion",
    "OV": "out of view",
    "LR": "low resolution",
    "ARC": "aspect ratio change",
}


class LasotSequence(Sequence):
    @cached_property
    def truth(self) -> Floats:
        """The rows that the toolkit scores. monkey-17 and paddle-1 have further frames, which are dropped."""
        return self.rows[: self._most_frames]

    @property
    def numbers(self) -> range:
        return range(1, len(self.truth) + 1)

    @property
    def flag_files(self) -> list[Path]:
        """The files that flag absent frames: two beside the ground truth in the download, or one in the toolkit."""
        if self.truth_path.name == "groundtruth.txt":
            return [self.truth_path.with_name(name) for name in ("full_occlusion.txt", "out_of_view.txt")]
        return [self.truth_path.parent / "absent" / self.truth_path.name]

    @cached_property
    def absent(self) -> Mask:
        """The frames in which the target is absent. These come from the flags, as many still have a plausible box."""
        if self.entry is None:
            flags = {path: read_digits(path) > 0 for path in self.flag_files}
        else:  # pysot's list is named "absent", but holds 1 where the target is present
            flags = {self.truth_path: np.ravel(self.entry.get("absent", [])) == 0}
        for path, values in flags.items():
            if len(values[: self._most_frames]) != len(self.truth):
                raise OtbrunError(
                    f"{path}: has flags for {len(values)} frames, but the ground truth has {len(self.rows)}; {self.fix}"
                )
        return np.any([values[: len(self.truth)] for values in flags.values()], axis=0)

    @property
    def _most_frames(self) -> int | None:
        return len(self.target.numbers) if self.target.numbers else None


class Lasot(Benchmark):
    key, title = "lasot", "LaSOT"
    layout = "<class>/<class>-<n>/groundtruth.txt"
    sequence_type: ClassVar[type[LasotSequence]] = LasotSequence
    attributes = ATTRIBUTES
    columns = ("auc", "precision", "norm_precision", "success", "centre_error")
    headline = ("auc", "precision", "norm_precision")

    def discover(self, root: Path) -> Iterator[Sequence]:
        # Some copies, such as pysot's, have no <class> folders.
        classes = {target.name.rpartition("-")[0] for target in self.targets}
        for parent in (root, *(root / name for name in visible_names(root) if name in classes)):
            for target, folder in self.target_folders(parent):
                if (truth_path := folder / "groundtruth.txt").is_file():
                    yield LasotSequence(target, truth_path, folder / "img")
        # `root` may be the toolkit's folder `annos`. Require absent/, since a folder of results has the same file
        # names.
        for target, path in self.target_files(root) if (root / "absent").is_dir() else ():
            yield LasotSequence(target, path, root / target.name / "img")

    def recognises(self, sequences: Collection[Sequence]) -> bool:
        """LaSOT is recognised by its flag files, or else by a sequence whose length matches the catalogue."""
        has_flags = (isinstance(each, LasotSequence) and each.flag_files[0].exists() for each in sequences)
        return any(has_flags) or super().recognises([each for each in sequences if each.entry or each.target.numbers])

    def fitted(self, boxes: Floats, truth: Floats) -> Floats | None:
        return boxes[: len(truth)] if len(boxes) >= len(truth) else None

    def repaired(self, boxes: Floats, truth: Floats) -> Floats:
        return rules.repeat_previous(boxes, ~rules.has_area(boxes))

    def judge(self, boxes: Floats, sequence: Sequence, start: int) -> JudgedFrames:
        """An absent frame is a miss on every curve, so even a perfect tracker's precision is 0.974."""
        assert isinstance(sequence, LasotSequence)
        truth, present = sequence.truth[start:], ~sequence.absent[start:]
        positive = rules.all_positive(truth)
        return JudgedFrames(rules.starting_from_truth(boxes, truth), truth, present & positive, present & ~positive)


class LasotExtension(Lasot):
    key, title = "lasot-ext", "LaSOT-ext"
    other_names = ("LaSOT_extension", "LaSOT_extension_subset")
    comes_with = "lasot"
