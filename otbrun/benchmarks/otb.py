"""OTB2015 (Wu, Lim and Yang, TPAMI 2015), by the rules of tracker_benchmark_v1.0."""

import shlex
from collections.abc import Collection, Iterator
from pathlib import Path

from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.catalogue import plain
from otbrun.benchmarks.own import list_truth_files
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.errors import OtbrunError
from otbrun.core.files import visible_names

ATTRIBUTES = {
    "IV": "illumination variation",
    "SV": "scale variation",
    "OCC": "occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "FM": "fast motion",
    "IPR": "in-plane rotation",
    "OPR": "out-of-plane rotation",
    "OV": "out of view",
    "BC": "background clutter",
    "LR": "low resolution",
}


def download_command(root: Path, *folders: str) -> str:
    return shlex.join(["otbrun", "download", *folders, "--data", str(root)])


class OtbSequence(Sequence):
    @property
    def fix(self) -> str:
        return f"get it with: {download_command(self.frames_path.parent.parent, self.target.folder)}"


class Otb2015(Benchmark):
    key, title = "otb2015", "OTB2015"
    layout = "<Name>/groundtruth_rect.txt"
    other_names = ("OTB", "OTB100", "OTB2013", "CVPR13", "OTB50", "TB50")
    sequence_type = OtbSequence
    attributes = ATTRIBUTES | {"OTB2013": "CVPR13", "TB50": "TB50"}
    subsets = ("OTB2013", "TB50")
    protocols = ("ope", "tre", "sre")
    results_folder = ""

    def discover(self, root: Path) -> Iterator[Sequence]:
        found: dict[str, Sequence] = {}
        for folder in (root / name for name in visible_names(root) if self.names.match(name)):
            for name, path in list_truth_files(folder):
                # Other toolkits keep a folder per target, such as Jogging-1, which may hold both targets' files.
                target = self.names.one(name) or self.names.one(folder.name)
                if target and (target.name not in found or path.name == target.truth_file):
                    found[target.name] = OtbSequence(target, path, folder / "img")
        return iter(found.values())

    def recognises(self, sequences: Collection[Sequence]) -> bool:
        # Rule out VOT, which has many of OTB's videos under the same names, but with groundtruth.txt and no img/.
        ours = [
            sequence
            for sequence in sequences
            if "_rect" in sequence.truth_path.name.lower()
            or sequence.has_frames
            or visible_names(sequence.truth_path.parent) == [sequence.truth_path.name]
        ]
        return len(ours) >= 50 or super().recognises(ours)

    def download_advice(self, root: Path, *folders: str) -> str:
        return download_command(root, *folders)

    def tag_named(self, name: str) -> str:
        if plain(name) == "otb50":
            raise OtbrunError(
                f"'{name}' has two meanings; choose OTB2013 (the 51 targets of the CVPR 2013 paper) "
                "or TB50 (the 50 harder targets of the 2015 paper)"
            )
        return super().tag_named(name)

    def spelling(self, name: str, toolkit: str) -> str:
        if toolkit == "got10k":
            return "Human4" if name == "Human4-2" else name.replace("-", ".")
        return name.replace("-", "_") if toolkit == "pytracking" else name
