"""Generated clips with known occlusion, made from the package's photographs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from otbrun.core.box import Box, to_file
from otbrun.core.boxfile import write_boxes
from otbrun.core.files import writing_in
from otbrun.core.photos import photo
from otbrun.core.tracker import Frame

WIDTH, HEIGHT = 480, 320


class ClipPhotos(NamedTuple):
    """Each field is a photograph's name, and the x, y, w, h of the region to cut from it."""

    background: tuple[str, int, int, int, int] = ("rocket.jpg", 0, 0, 640, 427)
    target: tuple[str, int, int, int, int] = ("astronaut.png", 160, 40, 130, 150)
    occluder: tuple[str, int, int, int, int] = ("motorcycle_left.png", 430, 0, 200, 200)


class ClipFrame(NamedTuple):
    frame: Frame
    box: Box
    hidden: float
    """The share of the target that is behind the occluder or outside the frame."""


def generate_clip(
    targets: Sequence[Box], occluders: Sequence[Box | None], photos: ClipPhotos | None = None
) -> Iterator[ClipFrame]:
    """Yield a frame for each pair of target box and occluder box, with a little sensor noise."""
    background, target, occluder = (photo(name)[y : y + h, x : x + w] for name, x, y, w, h in photos or ClipPhotos())
    background = cv2.resize(background, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    random = np.random.default_rng(0)
    for target_box, occluder_box in zip(targets, occluders, strict=True):
        frame, seen = background.copy(), np.zeros((HEIGHT, WIDTH), bool)
        box = Box(*map(round, target_box))
        seen[_paste(frame, target, box)] = True
        if occluder_box:
            seen[_paste(frame, occluder, occluder_box)] = False
        noisy = cv2.add(frame, random.integers(-3, 4, frame.shape, dtype=np.int16), dtype=cv2.CV_8U)
        yield ClipFrame(noisy, box, 1 - float(seen.sum()) / (box.w * box.h))


def _paste(frame: Frame, picture: Frame, box: Box) -> tuple[slice, slice]:
    x, y, w, h = map(round, box)
    (left, right), (top, bottom) = np.clip([x, x + w], 0, WIDTH), np.clip([y, y + h], 0, HEIGHT)
    area = slice(top, bottom), slice(left, right)
    if left < right and top < bottom:
        resized = cv2.resize(picture, (w, h), interpolation=cv2.INTER_AREA)
        frame[area] = resized[top - y : bottom - y, left - x : right - x]
    return area


def demo_clip(length: int = 120) -> Iterator[ClipFrame]:
    """A face crosses the scene on a wavy path, and passes behind a post."""
    path = [Box.around(70 + 340 * t, 160 + 35 * np.sin(7 * t), 56, 64) for t in np.linspace(0, 1, length)]
    return generate_clip(path, [Box(226, 60, 28, 260)] * length)


def save_sequence(clip: Iterator[ClipFrame], folder: Path) -> None:
    """Save the clip in OTB's layout: img/0001.jpg and so on, and groundtruth_rect.txt."""
    (folder / "img").mkdir(parents=True, exist_ok=True)
    boxes = []
    for number, each in enumerate(clip, 1):
        _, encoded = cv2.imencode(".jpg", cv2.cvtColor(each.frame, cv2.COLOR_RGB2BGR))
        with writing_in(folder):
            (folder / "img" / f"{number:04d}.jpg").write_bytes(encoded.tobytes())
        boxes.append(each.box)
    write_boxes(folder / "groundtruth_rect.txt", to_file(boxes))
