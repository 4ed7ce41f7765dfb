"""Ground truth in the XML format "CVAT for video 1.1", for a job, a task or a project."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from otbrun.benchmarks.annotations import FRAME_LIMIT, AnnotatedTrack, Annotations, Coordinates, parse_image_numbers
from otbrun.benchmarks.cvat_shapes import SHAPE_TAGS, has_only_keyframes, read_track
from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError, first_line, some_of
from otbrun.core.files import check_size
from otbrun.core.numeric_table import LIMIT_MB
from otbrun.data.footage import Footage, count_frames, frame_numbered
from otbrun.data.images import Images

_EXPORT_ADVICE = "export it as 'CVAT for video 1.1'"
_MAX_ASPECT_RATIO_CHANGE = 0.01  # of a resized copy, whose sides are rounded


class CvatTask(NamedTuple):
    """A task or a job."""

    id: str | None
    name: str
    subset: str
    source: str
    """The file name of the video."""
    frames: range
    """The numbers, from 0, of the video's frames that belong to it."""
    frame_offset: int
    """A project adds this to the frame numbers of the task's boxes and images."""
    frame_size: tuple[int, int] | None


class CvatAnnotations(Annotations):
    def __init__(self, path: Path, footage_path: Path, tracks: dict[str, AnnotatedTrack], task: CvatTask) -> None:
        super().__init__(path, footage_path, tracks)
        self.task = task
        self._shares_directory = footage_path.parent == path.with_name("images")
        """Whether the footage is a project's directory of images, which may also hold other tasks' frames."""

    def compute_coordinates(self, footage: Footage | None) -> Coordinates:
        if footage is None:
            return Coordinates(range(self.task.frames[-1] + 1), np.eye(3))
        return Coordinates(self._match_frame_numbers(footage), *self._match_pixels(footage))

    def _match_frame_numbers(self, footage: Footage) -> Sequence[int]:
        frames = self.task.frames
        frame_count = count_frames(footage)
        if frame_count == len(frames):  # the footage has only the task's frames
            return frames
        # CVAT names a video's images by their frame numbers, and leaves out deleted frames.
        numbers = [number - self.task.frame_offset for number in parse_image_numbers(footage, "frame_") or ()]
        if numbers and (self._shares_directory or all(number in frames for number in numbers)):
            return numbers
        if frame_count > frames[-1] and not self._shares_directory:
            return range(frame_count)
        raise OtbrunError(
            f"{self.path}: annotates {len(frames)} frames from {frames[0]} to {frames[-1]}, but {footage.path} has "
            f"{frame_count}; put the annotated video there, or export the task with its images"
        )

    def _match_pixels(self, footage: Footage) -> tuple[Floats, tuple[int, int]]:
        matrix, cvat_size = compute_cvat_pixels(footage)
        assert cvat_size
        annotated_size = self.task.frame_size or cvat_size
        if annotated_size == cvat_size:
            return matrix, annotated_size
        # The annotations may be for a resized copy of the displayed frames, or of the stored ones.
        for candidate_matrix, size in ((np.eye(3), frame_numbered(footage, 1).shape[1::-1]), (matrix, cvat_size)):
            scale_x, scale_y = np.divide(size, annotated_size)
            if abs(scale_x / scale_y - 1) <= _MAX_ASPECT_RATIO_CHANGE:
                return candidate_matrix @ np.diag([scale_x, scale_y, 1]), annotated_size
        raise OtbrunError(
            f"{self.path}: annotates frames of {annotated_size[0]}x{annotated_size[1]}, but those of {footage.path} "
            f"are {cvat_size[0]}x{cvat_size[1]}; put the annotated video there"
        )


def compute_cvat_pixels(footage: Footage | None) -> tuple[Floats, tuple[int, int] | None]:
    """Return the matrix from CVAT's pixels to the displayed ones, and the frame's size in CVAT.

    CVAT rotates a video, but applies neither its pixel aspect ratio, its crop nor its mirroring.
    """
    if footage is None:
        return np.eye(3), None
    if isinstance(footage, Images):
        height, width, _ = footage[0].shape
        return np.eye(3), (width, height)
    from otbrun.data.video import Video

    assert isinstance(footage, Video)
    cvat_geometry = footage.geometry.keep_only_rotation()
    return footage.geometry.compute_matrix_from(cvat_geometry), cvat_geometry.display_size


def compute_cvat_coordinates(footage: Footage) -> Coordinates:
    """Return the coordinates of a task that has all frames of `footage`."""
    return Coordinates(range(count_frames(footage)), *compute_cvat_pixels(footage))


def read_cvat(path: Path, sequence_directory: Path) -> list[Annotations]:
    """Return the annotations of each task whose footage is in `sequence_directory`."""
    check_size(path, 4 * LIMIT_MB)
    try:
        return _read_tasks(ElementTree.parse(path).getroot(), path, sequence_directory)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise OtbrunError(f"{path}: not CVAT's XML ({first_line(error)}); {_EXPORT_ADVICE}") from None


def _read_tasks(root: Element, path: Path, sequence_directory: Path) -> list[Annotations]:
    elements = [track for track in root.iter("track") if len(track)]
    supported = [track for track in elements if track[0].tag in SHAPE_TAGS]
    unsupported = Counter(track[0].tag for track in elements if track[0].tag not in SHAPE_TAGS)
    unsupported_kinds = ", ".join(f"{count} {tag}" for tag, count in unsupported.items())
    if not supported:
        advice = f"otbrun cannot read its tracks ({unsupported_kinds}), so draw boxes" if elements else _EXPORT_ADVICE
        raise OtbrunError(f"{path}: has no track of boxes; {advice}")

    tasks = list(_read_metadata(root))
    named_tracks = _name_tracks(supported)
    found: list[Annotations] = []
    for task, footage_path in _match_footage(tasks, path, sequence_directory):
        task_tracks = {
            suffix: track
            for suffix, track in named_tracks.items()
            if len(tasks) == 1 or track.attrib["task_id"] == task.id
        }
        is_sparse = root.find("meta/dumped") is None and has_only_keyframes(task_tracks.values(), task.frames.step)
        tracks = {
            suffix: read_track(track, task.frames, task.frame_offset, is_sparse)
            for suffix, track in task_tracks.items()
        }
        visible_tracks = {suffix: track for suffix, track in tracks.items() if len(track.boxes)}
        found.append(CvatAnnotations(path, footage_path, visible_tracks, task))
    if not any(annotations.tracks for annotations in found):
        raise OtbrunError(f"{path}: has no visible box for the footage in {sequence_directory}; {_EXPORT_ADVICE}")
    if unsupported:
        found[0].notes.append(f"{path}: tracks without an area are left out ({unsupported_kinds}).")
    if len(found) < len(tasks):
        found[0].notes.append(f"{path}: {len(tasks) - len(found)} of {len(tasks)} tasks have no footage here.")
    return found


def _name_tracks(tracks: list[Element]) -> dict[str, Element]:
    """Number the tracks from 1, boxes first. If there is only one track of boxes, it has the sequence's name."""
    box_count = sum(track[0].tag == "box" for track in tracks)
    ordered = sorted(tracks, key=lambda track: track[0].tag != "box")
    has_main_track = box_count == 1 or len(tracks) == 1
    return {"" if has_main_track and number == 1 else f"-{number}": track for number, track in enumerate(ordered, 1)}


def _read_metadata(root: Element) -> Iterator[CvatTask]:
    elements = root.findall("meta/project/tasks/task") or [*root.findall("meta/task"), *root.findall("meta/job")]
    frame_offset = 0
    previous_subset = None
    for element in elements or [Element("task")]:
        subset = element.findtext("subset") or "default"
        if subset != previous_subset:
            frame_offset = 0
        frames = _read_frame_range(element, root)
        size = next(iter(element.findall("original_size") or root.findall("meta/original_size")), None)
        frame_size = None if size is None else (int(size.findtext("width", "")), int(size.findtext("height", "")))
        if frame_size and min(frame_size) < 1:
            raise ValueError("its original_size is not positive")
        name, source = (element.findtext(tag, "") for tag in ("name", "source"))
        yield CvatTask(element.findtext("id"), name, subset, source, frames, frame_offset, frame_size)
        frame_offset += frames.start + frames.step * len(frames)
        previous_subset = subset


def _read_frame_range(task: Element, root: Element) -> range:
    start = int(task.findtext("start_frame") or 0)
    step_match = re.search(r"step\s*=\s*(\d+)", task.findtext("frame_filter", ""))
    step = int(step_match[1]) if step_match else 1
    size = task.findtext("size")
    stop_frame = task.findtext("stop_frame")
    if stop_frame:
        last = int(stop_frame)
    else:
        last_annotated = max(int(shape.attrib["frame"]) for track in root.iter("track") for shape in track)
        last = max(last_annotated, start + step * (int(size or 0) - 1))
    if not 0 <= start <= last < FRAME_LIMIT:
        raise ValueError(f"its frames are not from 0 to {FRAME_LIMIT}")
    return range(start, last + 1, step)


def _match_footage(tasks: list[CvatTask], path: Path, directory: Path) -> list[tuple[CvatTask, Path]]:
    """Pair each task with its footage: its video, the images that a project exports, or the directory of its name."""

    def find_project_images(task: CvatTask) -> Path | None:
        images = directory / "images" / Path(task.subset).name
        return images if images.is_dir() else None

    if len(tasks) == 1:
        return [(tasks[0], find_project_images(tasks[0]) or directory)]
    source_counts = Counter(task.source for task in tasks)
    videos = [(task, directory / Path(task.source).name) for task in tasks if source_counts[task.source] == 1]
    matches = [(task, video) for task, video in videos if video.is_file()]
    matches = matches or [(task, images) for task in tasks if (images := find_project_images(task))]
    named = [(task, directory) for task in tasks if task.name.casefold() == directory.name.casefold()]
    if not matches and len(named) != 1:
        raise OtbrunError(
            f"{path}: holds several tasks ({some_of([task.name for task in tasks])}), and none matches the footage; "
            "put a task's video beside it under the video's original name, or export one task"
        )
    return matches or named
