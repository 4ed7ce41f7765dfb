"""UAV123, UAV123@10fps and UAV20L (Mueller, Smith and Ghanem, ECCV 2016), by the rules of their MATLAB toolkit."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from otbrun.benchmarks import rules
from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.data.images import Images

ATTRIBUTES = {
    "SV": "scale variation",
    "ARC": "aspect ratio change",
    "LR": "low resolution",
    "FM": "fast motion",
    "FOC": "full occlusion",
    "POC": "partial occlusion",
    "OV": "out of view",
    "BC": "background clutter",
    "IV": "illumination variation",
    "VC": "viewpoint change",
    "CM": "camera motion",
    "SOB": "similar object",
}


class UavSequence(Sequence):
    @cached_property
    def frames(self) -> Images:
        """Many sequences are part of a longer video. A copy with a folder for each sequence may renumber the frames."""
        is_split = self.frames_path.name == self.name != self.target.folder
        return self._images_in_order(self.frames_path) if is_split else self._images_by_number()


class Uav123(Benchmark):
    key, title = "uav123", "UAV123"
    layout = "anno/UAV123/<name>.txt"
    pytracking_prefix = "uav_"
    sequence_type = UavSequence
    attributes = ATTRIBUTES
    truth_folder: ClassVar[str] = "UAV123"
    frames_folder: ClassVar[str] = "UAV123"

    def discover(self, root: Path) -> Iterator[Sequence]:
        # Some copies have no subfolder such as UAV123/ in anno/ and data_seq/.
        truths, videos = (
            folder / inner if (folder / inner).is_dir() else folder
            for folder, inner in ((root / "anno", self.truth_folder), (root / "data_seq", self.frames_folder))
        )
        for target, path in self.target_files(truths):
            folder = target.name if (videos / target.name).is_dir() else target.folder
            yield UavSequence(target, path, videos / folder)

    def repaired(self, boxes: Floats, truth: Floats) -> Floats:
        """As in the toolkit, a lost row is left where the ground truth is NaN, and may be copied to the next."""
        return rules.repeat_previous(boxes, rules.lost_rows(boxes) & ~np.isnan(truth[:, 0]))


class Uav123At10Fps(Uav123):
    key, title = "uav123-10fps", "UAV123@10fps"
    layout = "anno/UAV123_10fps/<name>.txt"
    other_names = ("UAV10fps",)
    truth_folder = frames_folder = "UAV123_10fps"


class Uav20L(Uav123):
    key, title = "uav20l", "UAV20L"
    layout = "anno/UAV20L/<name>.txt"
    comes_with = "uav123"
    truth_folder = "UAV20L"
