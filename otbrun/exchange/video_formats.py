"""Exporting the tracks of one video as CSV, MOTChallenge text, CVAT XML or PNG masks."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from otbrun.benchmarks.annotations import Coordinates
from otbrun.benchmarks.cvat import compute_cvat_coordinates
from otbrun.benchmarks.mot import compute_mot_coordinates
from otbrun.benchmarks.rules import has_area
from otbrun.core.box import OTB_ORIGIN, from_file, to_file
from otbrun.core.errors import OtbrunError
from otbrun.core.files import as_csv_text, visible
from otbrun.data.footage import Footage, frame_numbered
from otbrun.data.images import Images
from otbrun.store.tracks import Track


class Row(NamedTuple):
    box: list[float]
    confidence: float
    occluded: bool
    lost: bool


class TrackedVideo(NamedTuple):
    name: str
    footage: Footage
    tracks: list[Track]
    first_number: int = 1
    """The frame number that users see for the first frame."""
    origin: int = OTB_ORIGIN
    cvat_task: tuple[range, Coordinates] | None = None
    """The frames and the coordinates of the CVAT task from which the ground truth was read, if any."""

    def build_rows(self, track: Track, coordinates: Coordinates | None = None) -> dict[int, Row]:
        """Return the track's rows, keyed by frame index in the footage. A box with no area counts as lost.

        The boxes are in the pixels of `coordinates`, or else count from 1.
        """
        boxes = to_file(from_file(track.boxes, self.origin))
        if coordinates:
            boxes = coordinates.convert_to_annotation(boxes)
        boxes = boxes.round(4)
        flags = track.flags()
        columns = (boxes, flags.confidence, flags.occluded, flags.lost | ~has_area(boxes))
        return dict(enumerate(map(Row, *(column.tolist() for column in columns), strict=True), track.trial.start))

    def build_visible_rows(self, track: Track, coordinates: Coordinates, first_index: int) -> dict[int, Row]:
        """Return the rows that are not lost, in the frame numbers and pixels of `coordinates`.

        `first_index` is the index of the footage's first frame in its file or directory.
        """
        rows = self.build_rows(track, coordinates)
        frame_numbers = coordinates.frame_numbers[first_index:]
        if max(rows) >= len(frame_numbers):
            raise OtbrunError(f"{track.path}: has more rows than {self.footage.path} has frames; track it again")
        return {frame_numbers[index]: row for index, row in rows.items() if not row.lost}


def write_csv(video: TrackedVideo, path: Path) -> None:
    """Write a row for each frame and target. Centres count pixels from 1 too: the box 1,1,3,3 has its centre at 2,2."""
    targets = {as_csv_text(track.name): video.build_rows(track) for track in video.tracks}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["frame", "time", "target", "x", "y", "w", "h", "centre_x", "centre_y", "confidence", "lost"])
        for index, time in enumerate(video.footage.times().tolist()):
            frame = [video.first_number + index, "" if isinstance(video.footage, Images) else _number(time, 6)]
            for name, rows in targets.items():
                if row := rows.get(index):
                    x, y, w, h = [math.nan] * 4 if row.lost else row.box
                    numbers = map(_number, (x, y, w, h, x + (w - 1) / 2, y + (h - 1) / 2, row.confidence))
                    writer.writerow([*frame, name, *numbers, int(row.lost)])
                else:
                    writer.writerow([*frame, name, *[""] * 8])


def write_mot(video: TrackedVideo, path: Path) -> None:
    """Write MOTChallenge rows: frame, id, x, y, w, h, confidence and three unused values."""
    source, first_index = video.footage.locate_in_source()
    coordinates = compute_mot_coordinates(source)
    lines = [
        (frame_number, track_id, ",".join(map(_number, row.box)), _format_mot_confidence(row.confidence))
        for track_id, track in enumerate(video.tracks, 1)
        for frame_number, row in video.build_visible_rows(track, coordinates, first_index).items()
    ]
    path.write_text("".join(f"{','.join(map(str, line))},-1,-1,-1\n" for line in sorted(lines)), encoding="utf-8")


def write_cvat(video: TrackedVideo, path: Path) -> None:
    """Write the format "CVAT for video 1.1", for the ground truth's own task if there is one."""
    source, first_index = video.footage.locate_in_source()
    if video.cvat_task:
        frames, coordinates = video.cvat_task
    else:
        coordinates = compute_cvat_coordinates(source)
        frames = range(len(coordinates.frame_numbers))
    assert coordinates.frame_size
    width, height = coordinates.frame_size
    root = ElementTree.Element("annotations")
    _add(root, version="1.1")
    task = ElementTree.SubElement(ElementTree.SubElement(root, "meta"), "task")
    _add(task, name=video.name, size=len(frames), mode="interpolation", start_frame=frames[0], stop_frame=frames[-1])
    _add(task, frame_filter=f"step={frames.step}" if frames.step > 1 else "")
    labels = ElementTree.SubElement(task, "labels")
    _add(ElementTree.SubElement(task, "original_size"), width=width, height=height)
    for number, track in enumerate(video.tracks):
        _add(ElementTree.SubElement(labels, "label"), name=track.name, attributes="")
        element = ElementTree.SubElement(root, "track", id=str(number), label=track.name, source="auto")
        for attributes in _cvat_boxes(video.build_visible_rows(track, coordinates, first_index), frames):
            ElementTree.SubElement(element, "box", attributes)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write_masks(video: TrackedVideo, folder: Path) -> None:
    """Write a folder for each target, with a PNG mask for each tracked frame. The target is white."""
    import cv2

    shape = frame_numbered(video.footage, 1).shape
    for track in video.tracks:
        if (masks := track.masks()) is None:
            raise OtbrunError(f"{track.path}: has no masks; make them with 'otbrun track --masks'")
        (folder / track.name).mkdir(parents=True)
        for index in range(len(track.boxes)):
            mask = masks.at(index, shape)
            pixels = np.zeros(shape[:2], np.uint8) if mask is None else mask.view(np.uint8)
            _, encoded = cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_BILEVEL, 1])
            name = f"{video.first_number + track.trial.start + index:06d}.png"
            (folder / track.name / name).write_bytes(encoded.tobytes())


def list_exported_masks(video: TrackedVideo, directory: Path) -> list[Path]:
    """Return the files that an earlier `write_masks` wrote in `directory` for the video's targets."""
    paths = (path for track in video.tracks for path in visible(directory / track.name))
    return [path for path in paths if re.fullmatch(r"\d{6,}\.png", path.name) and path.is_file()]


FORMATS: dict[str, tuple[Callable[[TrackedVideo, Path], None], str]] = {
    "csv": (write_csv, ".csv"),
    "mot": (write_mot, ".txt"),
    "cvat": (write_cvat, ".xml"),
    "masks": (write_masks, ""),
}
"""Each format's writer and file suffix."""


def _format_mot_confidence(confidence: float) -> str:
    """In ground truth, a 0 in this column means that the box is to be ignored."""
    text = _number(confidence) or "1"
    return "0.0001" if text == "0" else text


def _cvat_boxes(rows: dict[int, Row], frames: range) -> Iterator[dict[str, str]]:
    """Yield the attributes of a <box> element for each of the task's `frames` that has a row.

    CVAT shows a box until the track's next box, so each gap must begin with a box that is marked as outside.
    """
    for frame in (frame for frame in rows if frame in frames):
        x, y, w, h = rows[frame].box
        corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(_number, (x, y, x + w, y + h)), strict=True))
        occluded = str(int(rows[frame].occluded))
        box = {"frame": str(frame), "keyframe": "1", "outside": "0", "occluded": occluded, **corners, "z_order": "0"}
        yield box
        next_frame = frame + frames.step
        if next_frame in frames and next_frame not in rows:
            yield box | {"frame": str(next_frame), "outside": "1"}


def _add(parent: ElementTree.Element, **children: object) -> None:
    for tag, text in children.items():
        ElementTree.SubElement(parent, tag).text = str(text)


def _number(value: float, decimals: int = 4) -> str:
    return f"{value:z.{decimals}f}".rstrip("0").rstrip(".") if math.isfinite(value) else ""
