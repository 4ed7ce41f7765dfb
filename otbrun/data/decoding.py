"""Decoding a video from its first frame, and detecting whether it is damaged or truncated."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from otbrun.core.errors import OtbrunError

# Some of FFmpeg's demuxers, such as Matroska's, report damage only in the log. So log errors, but do not print them.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())


def open_video(path: Path) -> InputContainer:
    try:
        container = av.open(str(path.absolute()))
    except av.FFmpegError as error:
        raise OtbrunError(
            f"{path}: not a readable video ({error.strerror}); if it was cut off, copy or export it again"
        ) from None
    if not (container.streams.video and container.streams.video[0].codec_context):
        container.close()
        raise OtbrunError(f"{path}: holds no video stream that can be decoded; give a video file or a folder of frames")
    return container


def rate_of(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or 30)


def checked_frames(path: Path) -> Iterator[av.VideoFrame]:
    """Yield every frame, and raise an error if damage may have caused a frame to be dropped.

    FFmpeg itself skips damaged data and continues, which would give every later frame the wrong number.
    """
    count, last_time, is_damaged = 0, None, False
    try:
        for container, packet, shows_damage in packets(path):
            is_damaged |= shows_damage
            for frame in container.streams.video[0].decode(packet):
                is_damaged |= frame.is_corrupt
                if is_damaged and count and not _follows(frame.time, last_time, container):
                    raise av.InvalidDataError(0, "frames are missing")
                count, last_time = count + 1, frame.time
                yield frame
    except av.FFmpegError:
        raise OtbrunError(f"{path}: cut off or damaged after frame {count}; copy or export it again") from None


def packets(path: Path) -> Iterator[tuple[InputContainer, av.Packet[Any], bool]]:
    """Yield the container, each video packet, and whether that packet shows a sign of damage.

    Raises `av.InvalidDataError` if the file is truncated.
    """
    count, reached = 0, 0.0
    with av.logging.Capture() as errors:  # opening reads the first packets, so it may already log damage
        container = open_video(path)
    with container:
        stream = container.streams.video[0]
        for packet in _noting_errors(container.demux(), errors):
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream:
                continue
            if packet.is_corrupt and (packet.pos or 0) + packet.size >= path.stat().st_size:
                raise av.InvalidDataError(0, "cut off")  # some decoders would invent the rest of this frame
            count += packet.size > 0
            shows_damage = packet.is_corrupt or any(source == container.format.name for _, source, _ in errors)
            errors.clear()
            yield container, packet, shows_damage
        if not _is_whole(container, count, reached):
            raise av.InvalidDataError(0, "cut off")


def _follows(time: float | None, last_time: float | None, container: InputContainer) -> bool:
    """Whether the time stamps show that no frame is missing between two frames.

    Use this only after a sign of damage, since an undamaged video with a variable frame rate also has gaps.
    """
    # An AVI's time stamps only count the frames that were read, so they never show a gap.
    if container.format.name == "avi" or time is None or last_time is None:
        return False
    return 0 < (time - last_time) * rate_of(container.streams.video[0]) < 1.5


def _is_whole(container: InputContainer, packet_count: int, reached: float) -> bool:
    """Whether the file reached its declared end. `reached` is the last packet's end, in seconds.

    Counting packets is not enough: trimmed clips have fewer than they declare, and some files declare none.
    """
    declared, rate = container.streams.video[0].frames, rate_of(container.streams.video[0])
    if declared and packet_count >= declared:
        return True
    promised = declared / rate if container.format.name == "avi" else (container.duration or 0) / av.time_base
    return promised - reached <= (0.5 / rate if declared else max(0.25, 2 / rate))


def _noting_errors[Item](items: Iterator[Item], errors: list[tuple[int, str, str]]) -> Iterator[Item]:
    """Yield `items`, and append to `errors` whatever FFmpeg logs while each item is read."""
    while True:
        with av.logging.Capture() as logged:
            item = next(items, None)
        errors += logged
        if item is None:
            return
        yield item
