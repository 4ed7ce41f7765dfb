"""Rendering a scene as an H.264 video that browsers can play."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image, ImageDraw, ImageFont
from tqdm import tqdm

from otbrun.core.box import Box
from otbrun.core.files import atomic
from otbrun.core.tracker import Frame
from otbrun.report.cropping import cut_out, view_of
from otbrun.report.fonts import SCREEN, fonts_for
from otbrun.report.overlays import Scene
from otbrun.report.styles import Style

_SHORTEST_SIDE = 480  # smaller footage is enlarged, so that the legend can be read
_LONGEST_SIDE = 1920  # enlarging never takes the longer side past this
# Encoding takes most of the time, so use the fastest preset. That preset turns off CABAC and deblocking; with both
# turned back on, its files are no larger than those of slower presets.
_ENCODING = {"crf": "22", "preset": "ultrafast", "x264-params": "cabac=1:deblock=1"}
_TIME_UNIT = Fraction(1, 120_000)  # in seconds; at every common frame rate, frame times are whole multiples of this
_BT709 = 1  # the code of BT.709 for the matrix, the primaries and the transfer curve
_CROP_SIZE = (640, 480)
_CROP_RATE = 0.1  # the smoothing rate for the size of a zoomed view, which would otherwise shake


def write_movie(scene: Scene, path: Path, zoom_to: float | None = None) -> None:
    """Write the video. With `zoom_to`, the view follows the target and is that many times its size."""
    pictures = tqdm(drawn_frames(scene, zoom_to), scene.name, len(scene.span), unit="frame", disable=None)
    with atomic(path) as scratch, av.open(str(scratch.absolute()), "w", "mp4", {"movflags": "faststart"}) as container:
        rate = Fraction(scene.footage.rate).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, _ENCODING)
        assert isinstance(stream, av.VideoStream)
        # Each frame keeps its time, so that the video stays in step with the original even if its rate varies.
        times = scene.footage.times()
        encoder = stream.codec_context
        encoder.time_base = _TIME_UNIT
        encoder.pix_fmt = "yuv420p"
        encoder.thread_type = "AUTO"
        # Without these tags, players guess BT.601 or BT.709 from the size.
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        encoder.color_range = ColorRange.MPEG
        reformatter = VideoReformatter()
        timestamp = -1
        for picture, time in zip(pictures, times - times[0], strict=False):
            if timestamp < 0:
                encoder.height, encoder.width = picture.shape[:2]
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(picture, "rgb24"),
                format=encoder.pix_fmt,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            timestamp = max(round(time / _TIME_UNIT), timestamp + 1)  # MP4 does not allow duplicates
            frame.pts = timestamp
            frame.time_base = _TIME_UNIT
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def drawn_frames(scene: Scene, zoom_to: float | None = None) -> Iterator[Frame]:
    span = scene.span
    size = np.array(scene.target_box(span.start)[2:])
    for index, frame in enumerate(islice(scene.footage.read(span.start), len(span)), span.start):
        frame, (height, width) = scene.tinted(frame, index), frame.shape[:2]
        if zoom_to:
            target = scene.target_box(index)
            size += _CROP_RATE * (target[2:] - size)
            view = view_of(Box.around(*target.centre, *size), frame.shape, _CROP_SIZE[0] / _CROP_SIZE[1], zoom_to)
            picture, zoom = cut_out(frame, view, _CROP_SIZE), _CROP_SIZE[0] / view.w
        else:
            view = Box(0, 0, width, height)
            zoom = max(1, min(math.ceil(_SHORTEST_SIDE / min(height, width)), _LONGEST_SIDE // max(height, width)))
            picture = cv2.resize(frame, None, fx=zoom, fy=zoom) if zoom > 1 else frame
            # yuv420p needs even sides.
            picture = cv2.copyMakeBorder(
                picture, 0, picture.shape[0] % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE
            )
        _draw(picture, scene, index, view, zoom)
        yield picture


def _draw(picture: Frame, scene: Scene, index: int, view: Box, zoom: float) -> None:
    line = max(2, min(picture.shape[:2]) // 300)
    for overlay, mark in scene.marks(index):
        x, y, w, h = mark.box
        edges = (x - view.x, y - view.y, x + w - view.x, y + h - view.y)
        left, top, right, bottom = (round(min(max(zoom * edge, -1e4), 2e4)) for edge in edges)
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        pen = mark.style(overlay.style)
        for points in (corners, corners[0:3:2], corners[1:4:2]) if mark.is_lost else [corners]:
            _stroke(picture, points, pen, 2 * line if pen.is_highlighted else line)

    captions: list[tuple[str, Style | None]] = [(f"#{scene.first_number + index}", None)]
    for overlay in scene.overlays:
        state = each.state if (each := overlay.at(index)) else ""
        captions.append((f"{overlay.title}: {state}" if state else overlay.title, overlay.style))
    top = 0
    for text, style in captions:
        area = picture[top:, :][: (label := _caption(text, style, line)).shape[0], : label.shape[1]]
        area[:] = area // 4 + label[: area.shape[0], : area.shape[1]] // 4 * 3
        top += label.shape[0]


def _stroke(picture: Frame, points: list[tuple[int, int]], style: Style, width: int) -> None:
    for start, end in pairwise(np.array(points)):
        length = max(np.abs(end - start).max(), 1)
        pattern = np.array(style.dashes or (length, 0)) * 2 * width
        marks = np.cumsum([0, *np.tile(pattern, int(length / pattern.sum()) + 1)])[:-1].clip(max=length)
        dashes = np.rint(start + (end - start) * marks[:, None] / length).astype(np.int32).reshape(-1, 2, 2)
        cv2.polylines(picture, list(dashes), False, style.rgb, width)


@lru_cache(maxsize=256)
def _caption(text: str, style: Style | None, line: int) -> Frame:
    # Pillow draws with a single font. Use the last fallback: it has the rarest characters, and Latin ones too.
    font, indent = _font(fonts_for(text, SCREEN)[-1], 7 * line), 22 * line if style else 2 * line
    image = Image.new("RGB", (indent + int(font.getlength(text)) + 2 * line, 10 * line), (80, 80, 80))
    ImageDraw.Draw(image).text((indent, 5 * line), text, "white", font, "lm")
    label = np.array(image)
    if style:
        _stroke(label, [(2 * line, 5 * line), (20 * line, 5 * line)], style, line)
    return label


@cache
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)
