"""A data set of OTB2015's size, made by looping the sequences that are on disk."""

from itertools import cycle

from benchmarks.measure import dataset
from otbrun.benchmarks.catalogue import catalogue
from otbrun.core.boxfile import write_boxes


def _sources():
    return [sequence for sequence in dataset().sequences.values() if sequence.has_frames]


def _link(folder, source, numbers, indices):
    order = dict(zip(numbers, indices, strict=False))
    (folder / "img").mkdir(parents=True)
    for number, index in order.items():
        (folder / "img" / f"{number:04d}.jpg").symlink_to(source.frames_path / f"{source.numbers[index]:04d}.jpg")
    write_boxes(folder / "groundtruth_rect.txt", source.truth[list(order.values())])


def stand_in(root):
    """Write 100 sequences with OTB2015's names and lengths. Each plays a sequence on disk forwards and backwards."""
    for target, source in zip(catalogue("otb2015"), cycle(_sources())):
        forward = range(len(source.truth))
        _link(root / target.name, source, target.numbers, cycle([*forward, *forward[-2:0:-1]]))
