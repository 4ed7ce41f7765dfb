"""Frames stored in a video file."""

import hashlib
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path

import av

from otbrun.core.box import Floats
from otbrun.core.digests import file_digest
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Frame
from otbrun.data import decoding, seeking
from otbrun.data.intensity import FULL_16_BIT_RANGE, IntensityRange, select_sample_indices
from otbrun.data.picture import Display, FirstFrameProperties, Geometry, is_deep_grey, read_deep_grey
from otbrun.data.timeline import read_frame_times

_FEW_FRAMES = 30  # decoding this many frames is faster than seeking past them
_STRETCH_PIXELS = 130_000_000  # the size of a stretch when reading backwards: 62 frames of 1080p, or 200 MB


class Video:
    """A video file as footage. Each frame is read once, as a player shows it, even if the frame rate varies."""

    def __init__(self, path: Path, skip: int = 0) -> None:
        """The first `skip` frames are left out, so index 0 is frame `skip` of the file."""
        self.path, self._skip = path, skip
        with decoding.open_video(path) as container:
            stream = container.streams.video[0]
            self.rate = decoding.rate_of(stream)
            self._length = stream.frames or round((container.duration or 0) / av.time_base * self.rate)
            if container.format.name == "avi" and 0 < len(stream.index_entries) < self._length:
                # The header counts empty chunks as frames. The index is incomplete only in a truncated file.
                self.rate = float(stream.guessed_rate or self.rate)
                self._length = len(stream.index_entries)
            self._frames_per_stretch = max(
                _STRETCH_PIXELS // max(stream.codec_context.width * stream.codec_context.height, 1), 1
            )
            self._is_deep_grey = is_deep_grey(stream.codec_context.format)
            self._is_quickly_listed = seeking.has_a_packet_for_each_frame(container)

    def __len__(self) -> int:
        return max(self._length - self._skip, 0)

    def __iter__(self) -> Generator[Frame]:
        return self.read()

    def __getitem__(self, index: int) -> Frame:
        for frame in self.read(index if index >= 0 else len(self) + index):
            return frame
        raise IndexError(index)

    def read(self, start: int = 0) -> Generator[Frame]:
        index = self._skip + start
        with self._display() as display:
            yield from map(display.show, self._frames_from(index, self._is_quickly_listed and index > _FEW_FRAMES))

    def read_backwards(self, start: int) -> Generator[Frame]:
        """Video can be decoded only forwards, so this decodes a stretch of frames and yields it in reverse.

        Meanwhile, a thread decodes the stretch before it.
        """
        last = self._skip + start
        with self._display() as display, ThreadPoolExecutor(1) as decoder:
            stretch = decoder.submit(self._stretch_up_to, last)
            while frames := stretch.result():
                last -= len(frames)
                stretch = decoder.submit(self._stretch_up_to, last)
                while frames:
                    yield display.show(frames.pop())

    def read_some(self, indices: Iterable[int]) -> Generator[Frame]:
        with self._display() as display:
            yield from map(display.show, self._decode_frames(self._skip + index for index in indices))

    def key_frames(self) -> list[int]:
        stamps = self._stamps if self._is_quickly_listed else None
        return [index - self._skip for index in stamps.key_frames if index >= self._skip] if stamps else []

    def times(self) -> Floats:
        return self._all_times[self._skip :]

    def locate_in_source(self) -> tuple[Video, int]:
        return (Video(self.path) if self._skip else self), self._skip

    @property
    def conversion(self) -> str:
        return "cropped" if self.geometry.is_cropped else "" if self._grey_range == FULL_16_BIT_RANGE else "rescaled"

    @property
    def geometry(self) -> Geometry:
        return self._properties.geometry

    @cached_property
    def _properties(self) -> FirstFrameProperties:
        with decoding.open_video(self.path) as container:
            for first in decoding.checked_frames(self.path):
                return FirstFrameProperties.read(container.streams.video[0], first)
        raise OtbrunError(f"{self.path}: holds no frames; copy or export it again")

    @cached_property
    def _all_times(self) -> Floats:
        return read_frame_times(self.path, self._stamps, self.rate)

    @cached_property
    def _grey_range(self) -> IntensityRange:
        if not self._is_deep_grey:
            return FULL_16_BIT_RANGE
        samples = self._decode_frames(select_sample_indices(len(self._all_times)))
        return IntensityRange.measure(map(read_deep_grey, samples))

    @cached_property
    def _stamps(self) -> seeking.Stamps | None:
        return seeking.list_stamps(self.path)

    @contextmanager
    def _display(self) -> Iterator[Display]:
        with decoding.open_video(self.path) as container:
            yield Display(self.path, container.streams.video[0], self._properties, self._grey_range)

    def _decode_frames(self, indices: Iterable[int]) -> Iterator[av.VideoFrame]:
        """Yield the file's frames at `indices`. Seek wherever that is faster than decoding the frames in between."""
        frames: Iterator[av.VideoFrame] = iter(())
        position = None
        stamps = self._stamps if self._is_quickly_listed else None
        for index in indices:
            if position is None or (stamps and stamps.key_frame_before(index) > position + _FEW_FRAMES):
                frames = self._frames_from(index, may_seek=bool(stamps))
                position = index
            frame = next(islice(frames, index - position, None), None)
            if frame is None:
                return
            position = index + 1
            yield frame

    def _frames_from(self, index: int, may_seek: bool) -> Iterator[av.VideoFrame]:
        """Yield the frames from `index` on. If seeking fails, decode from the start, which also reports any damage."""
        if may_seek and (stamps := self._stamps):
            for frame in seeking.frames_from(self.path, stamps, index):
                index += 1
                yield frame
            if index >= len(stamps.times):
                return
        yield from islice(decoding.checked_frames(self.path), index, None)

    def _stretch_up_to(self, last: int) -> list[av.VideoFrame]:
        """Decode as many frames as a stretch may hold, ending at index `last`. Start at a key frame if possible."""
        first = max(last + 1 - self._frames_per_stretch, self._skip)
        if first > self._skip and self._stamps:
            first = next((each for each in self._stamps.key_frames if first <= each <= last), first)
        if last < first:
            return []
        frames = list(islice(self._frames_from(first, may_seek=first > _FEW_FRAMES), last + 1 - first))
        if first + len(frames) <= last:
            raise OtbrunError(f"{self.path}: has no frame {last + 1}; give a smaller --start")
        return frames

    @cached_property
    def fingerprint(self) -> str:
        return "sha256:" + file_digest(self.path)

    def sampled_fingerprint(self) -> str:
        with decoding.open_video(self.path) as container:
            stream = container.streams.video[0]
            first_frames = islice(container.decode(stream), 1)
            if not all(FirstFrameProperties.read(stream, first).only_turns for first in first_frames):
                return ""  # otbrun 0.1 and 0.2 decoded this file to a different picture, so their boxes must not match
        return self.quick_digest()

    def quick_digest(self) -> str:
        size, digest = self.path.stat().st_size, hashlib.sha256()
        with self.path.open("rb") as file:
            for part in range(16):
                file.seek(size * part // 16)
                digest.update(file.read(1 << 16))
        return f"{digest.hexdigest()[:16]}-{size}"
