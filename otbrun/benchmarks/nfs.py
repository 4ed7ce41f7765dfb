"""Need for Speed at 30 frames a second (Galoogahi et al., ICCV 2017).

We know of no official evaluation code. The published scores are reproduced by OTB's rules with one change: every
ground-truth box with a positive area is valid.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from otbrun.benchmarks import rules
from otbrun.benchmarks.base import Benchmark
from otbrun.benchmarks.catalogue import Target
from otbrun.benchmarks.sequence import Sequence
from otbrun.core.box import Floats
from otbrun.core.numeric_table import TableFormat, read_matrix
from otbrun.data.images import Images, image_files
from otbrun.metrics.frames import Mask

_ROWS_PER_FRAME = 8  # the videos were filmed and annotated at 240 frames a second
_TABLE_FORMAT = TableFormat("a row begins with id, x1, y1, x2, y2", range(5, 100), numeric_column_count=5)


class NfsSequence(Sequence):
    """A sequence in NfS's original format, whose rows are: id, x1, y1, x2, y2, frame, three flags and a label."""

    @classmethod
    def in_folder(cls, target: Target, folder: Path) -> Iterator[Sequence]:
        if (truth_path := folder / "30" / f"{folder.name}.txt").is_file():
            yield cls(target, truth_path, folder / "30" / folder.name)

    @cached_property
    def rows(self) -> Floats:
        corners = read_matrix(self.truth_path, _TABLE_FORMAT)[:, 1:]
        frames = len(self.target.numbers or image_files(self.frames_path))
        if abs(len(corners) - frames) > 1:  # a few files already have a row for each frame
            corners = corners[::_ROWS_PER_FRAME]
        # There may be one row more than there are frames; `frames` handles one fewer.
        if frames and len(corners) == frames + 1:
            corners = corners[:frames]
        return np.asfortranarray(np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]))

    @cached_property
    def frames(self) -> Images:
        files = image_files(self.frames_path)
        if len(files) == len(self.rows) + 1:
            return Images(self.frames_path, files[:-1])
        return self._images_in_order(self.frames_path)


class Nfs(Benchmark):
    key, title = "nfs", "NfS"
    layout = "<name>/30/<name>.txt"
    other_names = ("NFS30", "Need for Speed")
    pytracking_prefix = "nfs_"

    def discover(self, root: Path) -> Iterator[Sequence]:
        for target, folder in self.target_folders(root):
            yield from NfsSequence.in_folder(target, folder)
        for target, path in self.target_files(root / "anno"):  # pytracking's copy
            if path.name.startswith(self.pytracking_prefix):
                yield Sequence(target, path, root / "sequences" / target.name)

    def valid_truth(self, truth: Floats) -> Mask:
        return rules.has_area(truth)
