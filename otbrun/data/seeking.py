"""Seeking to a video's frame by its index, without decoding all the frames before it.

FFmpeg can seek only by time. So every frame's time stamp is listed first, and each frame that is decoded after a seek
is checked against that list.
"""

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from otbrun.core.errors import OtbrunError
from otbrun.data import decoding


class Stamps(NamedTuple):
    """Each frame's time stamp, in the stream's own unit, and the indices of the key frames."""

    times: list[int]
    key_frames: list[int]
    checksums: list[int] | None = None
    """Each frame's checksum, for formats in which FFmpeg may guess time stamps wrongly after a seek."""

    def key_frame_before(self, index: int, further_back: int = 0) -> int:
        """The index of the last key frame at or before `index`, or of the one `further_back` key frames earlier."""
        place = bisect_right(self.key_frames, index) - 1 - further_back
        return self.key_frames[place] if place >= 0 else 0


def has_a_packet_for_each_frame(container: InputContainer) -> bool:
    """Whether frames can be counted by packets. In other formats a packet may be half a frame, or a hidden frame."""
    is_indexed = bool({"mov", "matroska"} & set(container.format.name.split(",")))
    return is_indexed and container.streams.video[0].codec_context.name != "vp8"


def list_stamps(path: Path) -> Stamps | None:
    """List the frames' time stamps. None if the file is damaged, or if the stamps do not identify each frame."""
    with decoding.open_video(path) as container:
        needs_decoding = not has_a_packet_for_each_frame(container)
    try:
        if needs_decoding:
            frames = [(each.pts, bool(each.key_frame), _checksum(each)) for each in decoding.checked_frames(path)]
            stamps = _in_order([(time, is_key) for time, is_key, _ in frames])
            return stamps and stamps._replace(checksums=[checksum for _, _, checksum in frames])
        found = []
        for _, packet, shows_damage in decoding.packets(path):
            if shows_damage:
                return None
            if packet.size and not packet.is_discard:
                found.append((packet.pts, packet.is_keyframe))
        stamps = _in_order(sorted(found, key=lambda each: each[0] or 0))
        first = next(decoding.checked_frames(path), None)  # a file may begin with packets that cannot be decoded
        return stamps if stamps and first and first.pts == stamps.times[0] else None
    except av.FFmpegError, OtbrunError:
        return None


def frames_from(path: Path, stamps: Stamps, index: int) -> Iterator[av.VideoFrame]:
    """Yield the frames from `index` on, until one does not match `stamps`. Yields nothing if the seek fails."""
    with decoding.open_video(path) as container, suppress(av.FFmpegError):
        stream = container.streams.video[0]
        for further_back in (0, 1):  # in some files a seek lands too late, so also try one key frame earlier
            container.seek(stamps.times[stamps.key_frame_before(index, further_back)], stream=stream)
            # Frames before the first key frame may depend on frames that were not decoded.
            decoded = dropwhile(lambda frame: not frame.key_frame, container.decode(stream))
            first = next(decoded, None)
            if first and first.pts in stamps.times[: index + 1]:
                start = stamps.times.index(first.pts)
                yield from islice(_checked(chain([first], decoded), stamps, start), index - start, None)
                return


def _checked(frames: Iterable[av.VideoFrame], stamps: Stamps, start: int) -> Iterator[av.VideoFrame]:
    for index, frame in zip(range(start, len(stamps.times)), frames, strict=False):
        is_listed = (
            _checksum(frame) == stamps.checksums[index] if stamps.checksums else frame.pts == stamps.times[index]
        )
        if frame.is_corrupt or not is_listed:
            return
        yield frame


def _checksum(frame: av.VideoFrame) -> int:
    """The CRC-32 of the frame's first plane, without the padding at the end of each row."""
    plane = frame.planes[0]
    rows = np.frombuffer(plane, np.uint8, plane.height * plane.line_size).reshape(plane.height, -1)
    return zlib.crc32(rows[:, : plane.width].copy())


def _in_order(found: list[tuple[int | None, bool]]) -> Stamps | None:
    times = [time for time, _ in found if time is not None]
    if not times or len(times) < len(found) or any(earlier >= later for earlier, later in pairwise(times)):
        return None
    return Stamps(times, [index for index, (_, is_key) in enumerate(found) if is_key])
