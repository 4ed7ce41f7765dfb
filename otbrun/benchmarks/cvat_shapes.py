"""Reading one <track> of CVAT's XML as a bounding box for each frame."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

import numpy as np

from otbrun.benchmarks.annotations import AnnotatedTrack

SHAPE_TAGS = ("box", "ellipse", "polygon", "mask")


def has_only_keyframes(tracks: Iterable[Element], frame_step: int) -> bool:
    """Whether the frames between shapes must be interpolated.

    CVAT's exporter writes a shape for every frame, so a gap in its files is a deleted frame. Other programs may write
    only the keyframes.
    """
    gap_count = adjacent_count = 0
    for track in tracks:
        shapes = _sort_shapes(track)
        is_adjacent = np.diff([int(shape.attrib["frame"]) for shape in shapes]) <= frame_step
        is_visible = np.array([shape.get("outside") != "1" for shape in shapes[:-1]], bool)
        gap_count += int((is_visible & ~is_adjacent).sum())
        adjacent_count += int((is_visible & is_adjacent).sum())
    return gap_count >= max(adjacent_count, 1)


def read_track(track: Element, task_frames: range, frame_offset: int, is_sparse: bool) -> AnnotatedTrack:
    """If `is_sparse`, shapes are interpolated linearly and the last is held to the task's end, as CVAT shows them."""
    shapes = _sort_shapes(track)
    shape_frames = np.array([int(shape.attrib["frame"]) - frame_offset for shape in shapes])
    is_outside = np.array([shape.get("outside") == "1" for shape in shapes])
    for frame in shape_frames[~is_outside].tolist():
        if frame not in task_frames:
            raise ValueError(f"frame {frame + frame_offset} is not in the task")
    if not np.diff(shape_frames).all():
        raise ValueError(f"track {track.get('id')} has two shapes in one frame")
    parameters = np.array([[*_read_corners(shape), float(shape.get("rotation", 0))] for shape in shapes])
    if not np.isfinite(parameters).all():
        raise ValueError(f"track {track.get('id')} has a coordinate that is not finite")
    parameters[:, 4] = np.unwrap(parameters[:, 4], period=360)  # CVAT interpolates along the shorter arc

    frames = shape_frames
    if is_sparse and len(shapes) > 1:
        frames = np.array(task_frames)[np.array(task_frames) >= shape_frames[0]]
    frames = frames[~is_outside[shape_frames.searchsorted(frames, "right") - 1]]
    left, top, right, bottom, degrees = (np.interp(frames, shape_frames, column) for column in parameters.T)
    size = np.column_stack([right - left, bottom - top])
    cosine, sine = np.abs([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])[..., None]
    combine = np.hypot if shapes[0].tag == "ellipse" else np.add
    rotated_size = combine(size * cosine, size[:, ::-1] * sine)
    corner = np.column_stack([left, top]) + (size - rotated_size) / 2
    return AnnotatedTrack(frames, np.hstack([corner, rotated_size]))


def _sort_shapes(track: Element) -> list[Element]:
    return sorted(track.findall(track[0].tag), key=lambda shape: int(shape.attrib["frame"]))


def _read_corners(shape: Element) -> list[float]:
    """Return the left, top, right and bottom of a shape before its rotation."""

    def read_attributes(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    match shape.tag:
        case "ellipse":
            x, y, radius_x, radius_y = read_attributes("cx", "cy", "rx", "ry")
            return [x - radius_x, y - radius_y, x + radius_x, y + radius_y]
        case "mask":
            left, top, width, height = read_attributes("left", "top", "width", "height")
            return [left, top, left + width, top + height]
        case "polygon":
            points = np.array([point.split(",") for point in shape.attrib["points"].split(";")], float).reshape(-1, 2)
            return [*points.min(0), *points.max(0)]
        case _:
            return read_attributes("xtl", "ytl", "xbr", "ybr")
