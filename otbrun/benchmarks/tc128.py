"""Temple Color 128 (Liang, Blasch and Ling, TIP 2015), by the rules of its authors' MATLAB code."""

from collections.abc import Iterator
from pathlib import Path

from otbrun.benchmarks import otb, rules
from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.files import visible_names
from otbrun.metrics.frames import Mask


class Tc128(Benchmark):
    key, title = "tc128", "TC-128"
    layout = "<Name>/<Name>_gt.txt"
    other_names = ("TColor128", "Temple-color-128")
    pytracking_prefix = "tpl_"
    attributes = otb.ATTRIBUTES

    def discover(self, root: Path) -> Iterator[Sequence]:
        for target, folder in self.target_folders(root):
            for name in visible_names(folder):
                if name.lower().endswith("_gt.txt") and self.names.one(name[: -len("_gt.txt")]) == target:
                    yield Sequence(target, folder / name, folder / "img")

    def spelling(self, name: str, toolkit: str) -> str:
        return super().spelling(name.replace("-", "_") if toolkit == "pytracking" else name, toolkit)

    def valid_truth(self, truth: Floats) -> Mask:
        """Unlike OTB's toolkit, this one scores a box with x or y of 0 or less like any other."""
        return rules.has_area(truth)
