"""The Drone Tracking Benchmark (Li and Yeung, AAAI 2017). Its layout and its toolkit are OTB's."""

from collections.abc import Iterator
from pathlib import Path

from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.sequence import Sequence

ATTRIBUTES = {
    "SV": "scale variation",
    "ARV": "aspect ratio variation",
    "OCC": "occlusion",
    "DEF": "deformation",
    "FCM": "fast camera motion",
    "IPR": "in-plane rotation",
    "OPR": "out-of-plane rotation",
    "OV": "out of view",
    "BC": "background clutter",
    "SOA": "similar objects around",
    "MB": "motion blur",
}


class Dtb70(Benchmark):
    key, title = "dtb70", "DTB70"
    layout = "<Name>/groundtruth_rect.txt"
    attributes = ATTRIBUTES
    protocols = ("ope", "tre", "sre")

    def discover(self, root: Path) -> Iterator[Sequence]:
        for target, folder in self.target_folders(root):
            if (truth_path := folder / "groundtruth_rect.txt").is_file():
                yield Sequence(target, truth_path, folder / "img")
