"""Reading the file that gives a video's targets, each by its first box."""

from pathlib import Path
from typing import NamedTuple

from otbrun.benchmarks.rules import has_area
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError, say
from otbrun.data.footage import Footage, count_frames
from otbrun.metrics.frames import compute_iou
from otbrun.store.tracks import spans

_SAME_TARGET_IOU = 0.5


class FirstBox(NamedTuple):
    frame_number: int
    box: tuple[float, ...]


def read_first_boxes(path: Path, footage: Footage) -> list[FirstBox]:
    """Each box is a target that starts on the frame of its row. Boxes in adjacent rows start on the first one's frame.

    A file with a row for every frame is the ground truth of one target, so only its first box is returned.
    """
    rows = read_boxes(path, polygons=True, count_frames=lambda: count_frames(footage))
    is_box = has_area(rows)
    first_boxes = [
        FirstBox(start + 1, tuple(row)) for start, stop in spans(is_box) for row in rows[start:stop].tolist()
    ]
    if not first_boxes:
        raise OtbrunError(f"{path}: has no box with a positive width and height; give a target's x,y,w,h")
    if len(first_boxes) > 1 and len(rows) == count_frames(footage):
        say(f"{path}: has a row for each frame, so its first box is the only target")
        return first_boxes[:1]
    adjacent_ious = compute_iou(rows[:-1], rows[1:])[is_box[:-1] & is_box[1:]]
    if 2 * (adjacent_ious > _SAME_TARGET_IOU).sum() > len(adjacent_ious):
        raise OtbrunError(
            f"{path}: its boxes follow one target, but it has {len(rows)} rows for {count_frames(footage)} frames; "
            "keep only the first box of each target"
        )
    return first_boxes
