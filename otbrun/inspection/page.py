"""The HTML page for picking a target, reviewing a track and correcting it. It shows frames, charts and maps."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from otbrun.core.box import Box, Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Frame
from otbrun.core.views import SEARCH_WINDOW, Chart, Map
from otbrun.data.footage import Footage, frame_numbered
from otbrun.inspection.case import Case
from otbrun.inspection.losses import DOUBTFUL, DOUBTFUL_BELOW, OFF_BELOW, Loss, doubtful_intervals
from otbrun.inspection.retracking import Seen
from otbrun.report.html import as_base64, jpeg_url, write_page
from otbrun.report.styles import COLOURS

MOST_PICTURES = 1000
_MOST_IN_PICKER = 200
_PIXELS_OF_ALL_PICTURES = 500_000_000  # this makes a page of about 50 MB
_MAP_SIDE = 96  # a map's longer side is reduced to at most this many pixels
_AROUND_LOSS = 30  # the number of frames to show on each side of the start of a loss


class Action(NamedTuple):
    """What the page offers to do with a box that the user has dragged."""

    label: str
    command: str
    """The command line, to which the page appends --start and --box."""
    takes_several: bool = False
    both_ways: bool | None = None
    """Whether --both-ways is ticked at first. None if it does not apply."""


def write_picker(path: Path, footage: Footage, number: int, action: Action) -> None:
    """Write the page for picking a target, without a track. It opens at frame `number`."""
    first, count = frame_numbered(footage, number), max(len(footage), number)
    # In a long video, use key frames: to decode any other frame may mean decoding a hundred frames before it.
    quick = footage.key_frames()
    choices = quick if count > _MOST_IN_PICKER and len(quick) >= _MOST_IN_PICKER // 10 else range(count)
    indices = sorted(set(choices[:: math.ceil(len(choices) / _MOST_IN_PICKER)]) - {number - 1})
    pictures = [_picture(number - 1, first, 1)]
    with suppress(OtbrunError):  # the frames before any damage can still be tracked
        for index, frame in zip(indices, footage.read_some(indices), strict=False):
            pictures.append(_picture(index, frame, 4 * len(indices)))
    pictures.sort(key=lambda picture: picture["index"])
    data = {
        "first": 1,
        "count": max(count, pictures[-1]["index"] + 1),
        "size": first.shape[1::-1],
        "opensAt": number - 1,
    }
    empty: dict[str, Any] = {"boxes": [], "states": [], "losses": [], "charts": []}
    notes = [f"{len(pictures)} frames are pictured. To draw on another frame, give its number or time as --start."]
    data |= empty | {"pictures": pictures, "actions": [action._asdict()]}
    write_page(
        path, "inspect.html", title=str(footage.path), notes=notes * (len(pictures) < count), data=data, verdict=""
    )


def pictured_frames(wanted: range, losses: Iterable[range]) -> set[int]:
    """Choose the frames to embed in the page: all `wanted` frames, if there are at most MOST_PICTURES.

    Otherwise, up to half of the pictures are near the starts of the longest losses, and the rest are evenly spaced.
    """
    if len(wanted) <= MOST_PICTURES:
        return set(wanted)
    starts = [loss.start for loss in sorted(losses, key=len, reverse=True)]
    near = (index for start in starts for index in range(start - _AROUND_LOSS, start + _AROUND_LOSS) if index in wanted)
    chosen = set(list(dict.fromkeys(near))[: MOST_PICTURES // 2])
    return chosen | set(np.linspace(wanted[0], wanted[-1], MOST_PICTURES - len(chosen)).round().astype(int).tolist())


class Page:
    """Builds the inspection page. It receives frames one by one, and keeps only what the page will show."""

    def __init__(self, case: Case, wanted: range, pictured: set[int]) -> None:
        self._case, self._wanted, self._pictured = case, wanted, pictured
        self._pictures: list[dict[str, Any]] = []
        self._frame_size = [0, 0]
        self._lines: dict[str, dict[str, Floats]] = {}
        doubt = {"doubtful below": DOUBTFUL_BELOW} if case.truth is None else {}
        self._axes = {"IoU": Chart({}, {"off target below": OFF_BELOW}, (0, 1)), "confidence": Chart({}, doubt, (0, 1))}
        """The thresholds and limits of each chart."""
        self.search_windows: dict[int, Box] = {}
        """The search windows that the tracker reported, by frame index."""
        self._add_stored_charts()

    def add(self, seen: Seen) -> None:
        index, frame, views = seen
        for title, view in views.items():
            if isinstance(view, Box) and title == SEARCH_WINDOW:
                self.search_windows[index] = view
            elif not isinstance(view, Box | Map):
                chart, lines = view if isinstance(view, Chart) else Chart({"": view}), self._lines.setdefault(title, {})
                self._axes[title] = chart
                for name, value in chart.values.items():
                    if name not in lines:
                        lines[name] = np.full(len(self._case), np.nan)
                    lines[name][index] = value
        if index in self._pictured:
            self._frame_size = list(frame.shape[1::-1])
            maps = {title: _packed(view) for title, view in views.items() if isinstance(view, Map)}
            boxes = {title: _numbers(view) for title, view in views.items() if isinstance(view, Box)}
            picture = _picture(index - self._wanted.start, frame, len(self._pictured))
            self._pictures.append(picture | {"maps": maps, "boxes": boxes})

    def write(self, path: Path, losses: list[Loss], notes: list[str], actions: list[Action]) -> Path:
        case, shown = self._case, slice(self._wanted.start, self._wanted.stop)
        if len(self._pictures) not in (0, len(self._wanted)):
            notes = [
                *notes,
                f"{len(self._pictures)} frames are pictured. To see every frame, choose a range with --frames.",
            ]
        flags = zip(case.flags.lost[shown], case.flags.occluded[shown], case.flags.hidden_blocks[shown], strict=True)
        listed: list[dict[str, Any]] = [
            {
                "start": loss.frames.start - shown.start,
                "stop": loss.frames.stop - shown.start,
                "numbers": loss.numbers(case),
                "kind": loss.kind,
                "signs": loss.signs,
            }
            for loss in sorted([*losses, *doubtful_intervals(case)], key=lambda loss: loss.frames.start)
            if loss.frames.start < shown.stop and loss.frames.stop > shown.start
        ]
        longest = max(listed, key=lambda loss: (loss["kind"] != DOUBTFUL, loss["stop"] - loss["start"]), default=None)
        data = {
            "opensAt": longest["start"] if longest else 0,
            "count": len(self._wanted),
            "actions": [action._asdict() for action in actions],
            "corrected": [each.start for each in case.track.record.corrections],
            "first": case.first_number + shown.start,
            "size": self._frame_size,
            "boxes": list(map(_numbers, case.boxes[shown])),
            "truth": None if case.truth is None else list(map(_numbers, case.truth[shown])),
            "states": [
                "lost" if lost else f"occluded {blocks}".strip() if occluded else "" for lost, occluded, blocks in flags
            ],
            "losses": listed,
            "charts": list(self._charts(shown)),
            "pictures": self._pictures,
            "colours": COLOURS,
            "palette": _palette(),
        }
        verdict = "The tracker does not flag the target as lost" if case.truth is None else "The box is not off target"
        verdict += " in these frames." if len(self._wanted) < len(case) else " in any frame."
        title = f"{case.run.name} on {case.name}"
        return write_page(path, "inspect.html", title=title, notes=notes, data=data, verdict="" if listed else verdict)

    def _charts(self, shown: slice) -> Iterator[dict[str, Any]]:
        for title, lines in self._lines.items():
            _, thresholds, limits = self._axes.get(title, Chart({}))
            thresholds = {name: level for name, level in thresholds.items() if math.isfinite(level)}
            values = np.array([each[shown] for each in lines.values()])
            if (finite := values[np.isfinite(values)]).size:
                ends = [finite.min(), finite.max(), *thresholds.values()]
                yield {
                    "title": title,
                    "lines": list(zip(lines, map(_numbers, values), strict=True)),
                    "thresholds": list(thresholds.items()),
                    "limits": _numbers(limits or (min(ends), max(ends))),
                }

    def _add_stored_charts(self) -> None:
        case = self._case
        sizes = {"width": case.boxes[:, 2], "height": case.boxes[:, 3]}
        if case.truth is not None:
            truth = np.where(np.isnan(case.iou)[:, None], np.nan, case.truth)
            sizes |= {"true width": truth[:, 2], "true height": truth[:, 3]}
        self._lines["IoU"] = {"": case.iou}
        self._lines["centre error, in pixels"] = {"": case.centre_error}
        self._lines["size, in pixels"], self._lines["confidence"] = sizes, {"": case.flags.confidence}


def _picture(index: int, frame: Frame, count: int) -> dict[str, Any]:
    """Encode a frame as JPEG. The page's `count` pictures share a pixel budget, so fewer pictures are sharper."""
    height, width = frame.shape[:2]
    side = round(max(height, width) * math.sqrt(_PIXELS_OF_ALL_PICTURES / (count * height * width)))
    return {"index": index, "source": jpeg_url(_at_most(frame, side), quality=75), "maps": {}, "boxes": {}}


def _palette() -> list[list[int]]:
    """The red, green and blue of each of a map's 256 levels."""
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_INFERNO)[0, :, ::-1].tolist()


def _numbers(values: Iterable[float]) -> list[float | None]:
    """Round to five significant digits to keep the page small. NaN and infinity become None, as JSON lacks them."""
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values]


def _at_most(image: Frame, side: int) -> Frame:
    height, width = image.shape[:2]
    scale = side / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    # In OpenCV, halving is many times faster than INTER_AREA at any other scale.
    while min(image.shape[:2]) >= 2 * min(size):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image if scale >= 1 else cv2.resize(image, size)


def _packed(view: Map) -> dict[str, Any]:
    """Encode a map for the page, with one byte for each value."""
    values = np.asarray(view.values, dtype=float)
    finite = values[np.isfinite(values)]
    low, high = view.limits or ((finite.min(), finite.max()) if finite.size else (0, 1))
    shares = np.nan_to_num((values - low) / ((high - low) or 1)).clip(0, 1)
    levels = _at_most(np.rint(255 * shares).astype(np.uint8), _MAP_SIDE)
    return {
        "levels": as_base64(levels.tobytes()),
        "width": levels.shape[1],
        "box": view.box and _numbers(view.box),
        "range": _numbers([low, high]),
    }
