"""TNL2K's 700 test sequences (Wang et al., CVPR 2021). Its toolkit's scorer is LaSOT's."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from otbrun.benchmarks import lasot
from otbrun.benchmarks.sequence import Sequence
from otbrun.data.images import Images
from otbrun.metrics.frames import Mask


class Tnl2kSequence(lasot.LasotSequence):
    @cached_property
    def absent(self) -> Mask:
        """The download has no flags. The frames that the toolkit flags are exactly those whose box has no width."""
        return self.truth[:, 2] <= 0

    @cached_property
    def frames(self) -> Images:
        """The images in natural order, because not all of their file names are numbers."""
        return self._images_in_order(self.frames_path)


class Tnl2k(lasot.Lasot):
    key, title = "tnl2k", "TNL2K"
    layout = "<name>/groundtruth.txt beside imgs/"
    other_names = ("TNL2K_test_subset",)
    sequence_type = Tnl2kSequence
    attributes = lasot.ATTRIBUTES | {"AS": "adversarial samples", "TC": "thermal crossover", "MS": "modality switch"}

    def discover(self, root: Path) -> Iterator[Sequence]:
        for target, folder in self.target_folders(root):
            if (truth_path := folder / "groundtruth.txt").is_file():
                yield Tnl2kSequence(target, truth_path, folder / "imgs")
        for target, path in self.target_files(root / "gt_rect"):  # the toolkit's folder `annos`
            yield Tnl2kSequence(target, path, root / target.name / "imgs")
