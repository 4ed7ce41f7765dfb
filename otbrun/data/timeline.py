"""The time at which a video player shows each frame."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.data import decoding
from otbrun.data.seeking import Stamps

_MAX_REORDERED_FRAMES = 16  # H.264's limit. A time stamp that goes back further is a reset of the clock.


def read_frame_times(path: Path, stamps: Stamps | None, frame_rate: float) -> Floats:
    """Return each frame's time in seconds from the start of the file, which may begin with only audio.

    Without `stamps`, the frames are decoded. `frame_rate` is used only where the file has no time stamps.
    """
    with decoding.open_video(path) as container:
        time_base = float(container.streams.video[0].time_base or 0)
        start_time = (container.start_time or 0) / av.time_base
        is_avi = container.format.name == "avi"
    timestamps = stamps.times if stamps else _decode_timestamps(path, is_avi)
    times = np.array(timestamps, float) * time_base
    if np.isnan(times).all() or (len(times) > 1 and np.nanmin(times) == np.nanmax(times)):
        return np.arange(len(times)) / frame_rate
    times = _repair_times(times, 1 / frame_rate)
    # In an AVI, the first time stamp is only the decoder's delay. A negative start is the audio encoder's delay.
    return times - (times[0] if is_avi else min(max(start_time, 0), times[0]))


def _decode_timestamps(path: Path, is_avi: bool) -> list[int | None]:
    """Return a time stamp for each frame. A damaged file is listed up to the damage."""
    timestamps: list[int | None] = []
    with suppress(OtbrunError):
        timestamps.extend(frame.pts for frame in decoding.checked_frames(path))
    if not is_avi:
        return timestamps
    # An AVI stores only decoding times. FFmpeg guesses presentation times, and is wrong for reordered frames.
    decoding_times: list[int | None] = []
    with suppress(av.FFmpegError):
        decoding_times.extend(packet.dts for _, packet, _ in decoding.packets(path) if packet.size)
    return (decoding_times + [None] * len(timestamps))[: len(timestamps)]


def _repair_times(times: Floats, frame_duration: float) -> Floats:
    """Fill in NaNs, continue the timeline across clock resets, and sort. Duplicate times are kept."""
    indices = np.arange(len(times))
    is_known = ~np.isnan(times)
    nominal_times = indices * frame_duration
    interpolated = nominal_times + np.interp(indices, indices[is_known], (times - nominal_times)[is_known])
    times = np.where(is_known, times, interpolated)
    steps = np.diff(times, prepend=times[0])
    is_reset = steps < -_MAX_REORDERED_FRAMES * frame_duration
    return np.sort(times + np.cumsum(is_reset * (frame_duration - steps)))
