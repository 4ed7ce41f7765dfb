import os
import shutil
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.boxfile import read_boxes
from otbrun.core.errors import OtbrunError
from otbrun.data.footage import open_footage

BOX = "201,141,56,64"
STILL = ("track", "--tracker", "plugins:Still", "--box", BOX, "--video")


def encode(path, frames, codec="libx264", stamps=None, rotation=0, mirror=False, pixels="yuv420p", rate=10, **tags):
    options = {"movflags": "faststart"} if path.endswith(".mp4") else {}
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate, {"g": "4"} | ({"crf": "12"} if codec == "libx264" else {}))
        encoder = stream.codec_context
        (encoder.height, encoder.width), encoder.pix_fmt = frames[0].shape[:2], pixels
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        for key, value in tags.items():
            setattr(encoder, key, value)
        for frame, stamp in zip(frames, stamps or range(len(frames)), strict=True):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            if tags.get("colorspace") == 1:
                picture = picture.reformat(format=pixels, dst_colorspace="ITU709", dst_color_range="MPEG")
            picture.pts = stamp
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return Path(path)


@pytest.fixture
def frames(otbrun, clips):
    return list(open_dataset(clips).sequence("east").frames)


def difference(path, frames):
    return np.abs(np.array(list(open_footage(Path(path)).read()), int) - frames).mean()


def test_track_and_render_a_video(otbrun, frames, clips):
    video = encode("我的 clip.mp4", frames)
    result = otbrun("track", "--tracker", "sp-bof", "--video", video, "--box", BOX)
    boxes = read_boxes(Path(result.stdout.strip()))
    assert result.stdout == "results/sp-bof/videos/我的 clip.txt\n"
    assert np.abs(boxes - open_dataset(clips).sequence("east").truth).max() < 10
    with av.open(otbrun("render", "--video", video).stdout.strip()) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames, stream.average_rate) == (
            "h264",
            "yuv420p",
            24,
            10,
        )


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_video_is_turned_upright(frames, turns):
    assert difference(encode("a.mp4", [np.rot90(frame, -turns) for frame in frames], rotation=90 * turns), frames) < 4


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_mirrored_video_is_shown_as_players_show_it(frames, turns):
    stored = [np.rot90(frame[:, ::-1], -turns) for frame in frames]
    assert difference(encode("a.mp4", stored, rotation=90 * turns, mirror=True), frames) < 4


@pytest.mark.parametrize("turns", [0, 1])
def test_non_square_pixels_are_stretched_and_a_render_keeps_that_shape(otbrun, frames, turns):
    squeezed = [cv2.resize(np.rot90(frame, -turns), None, fx=0.75, fy=1) for frame in frames]
    assert difference(encode("a.mp4", squeezed, rotation=90 * turns, sample_aspect_ratio=Fraction(4, 3)), frames) < 4
    otbrun(*STILL, "a.mp4")
    # Small footage is rendered at twice its size, which is 480 by 320 once its pixels are square.
    with av.open(otbrun("render", "--video", "a.mp4").stdout.strip()) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.width, stream.codec_context.height, stream.sample_aspect_ratio or 1) == (
            960,
            640,
            1,
        )


@pytest.mark.parametrize("start", [0, 15])
def test_a_size_that_changes_in_mid_stream_keeps_the_first_frames_pixels(frames, start):
    parts = encode("a.h264", frames[:12]), encode("b.h264", [cv2.resize(f, (720, 480)) for f in frames[12:]])
    Path("both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert np.abs(np.array(list(open_footage(Path("both.h264")).read(start)), int) - frames[start:]).mean() < 4


def test_bt709_is_not_decoded_as_bt601(otbrun):
    green = [np.full((64, 64, 3), (40, 200, 60), np.uint8)] * 2
    assert difference(encode("a.mp4", green, colorspace=1), green) < 2


def as_hdr(frame, transfer):
    """An SDR picture in BT.2020's colours, with its white at 203 nits, by the formulas of ITU-R BT.2100."""
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (frame / 255) ** 2.4 @ to_2020.T + 1e-9
    if transfer == "pq":
        power = (nits / 10_000) ** 0.1593017578
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits / 1000 @ [0.2627, 0.6780, 0.0593])[..., None] ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return np.rint(255 * signal).astype(np.uint8)


@pytest.mark.parametrize(("transfer", "code"), [("pq", 16), ("hlg", 18)])
def test_hdr_is_shown_in_standard_range(frames, transfer, code):
    stored = [as_hdr(frame, transfer) for frame in frames[:2]]
    video = encode("a.mp4", stored, pixels="yuv444p10le", color_trc=code, color_primaries=9)
    assert difference(video, frames[:2]) < 5


def test_a_title_that_is_not_utf8_does_no_harm(frames):
    video = encode("a.avi", frames, "mpeg4")
    video.write_bytes(video.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert difference(video, frames) < 6


@pytest.mark.parametrize("source", ["pipe.mp4", "/dev/null", "http://127.0.0.1/a.mp4", "rtsp://127.0.0.1/1", "0", "-"])
def test_a_pipe_url_or_camera_gets_one_line(otbrun, source):
    os.mkfifo("pipe.mp4")
    with otbrun.start(*STILL, source) as process:
        try:
            (line,) = process.communicate(timeout=20)[0].splitlines()
        finally:
            process.kill()
    assert "a pipe, URL or camera cannot be tracked; record it" in line
    assert process.returncode == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_odd_sizes_and_variable_rates_give_each_frame_once(otbrun, frames, name):
    frames = [frame[:-1, :-1] for frame in frames]
    assert difference(encode(name, frames, stamps=[n * n for n in range(24)], pixels="yuv444p"), frames) < 4
    # Neighbouring frames differ so little that they pass that too. So each must be nearest to its own, on one row.
    read, rows = (np.array([frame[170] for frame in each], int) for each in (open_footage(Path(name)).read(), frames))
    assert [np.abs(rows - row).sum((1, 2)).argmin() for row in read] == list(range(24))
    otbrun(*STILL, name)
    assert len(open_footage(Path(otbrun("render", "--video", name).stdout.strip()))) == 24


@pytest.mark.parametrize("kind", ["grey", "16-bit", "alpha"])
def test_folders_of_any_png_are_read_in_natural_order(frames, kind):
    Path("shots").mkdir()
    greys = [frame[..., 1] for frame in frames[:11]]
    for number, grey in enumerate(greys, 1):
        image = {
            "grey": grey,
            "16-bit": grey.astype(np.uint16) * 257,
            "alpha": np.dstack([grey] * 3 + [grey * 0 + 255]),
        }
        cv2.imwrite(f"shots/shot {number}.PNG", image[kind])
    Path("shots/._shot 1.PNG").write_bytes(b"resource fork")
    assert difference("shots", np.array(greys)[..., None]) == 0


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")])
def test_a_truncated_file_keeps_what_was_tracked(otbrun, frames, name, codec):
    video = encode(name, frames, codec)
    assert difference(video, frames) < 6
    with av.open(name) as container:
        cut = [packet.pos + packet.size // 2 for packet in container.demux() if packet.size][12]
    video.write_bytes(video.read_bytes()[:cut])
    line = otbrun.refuses(*STILL, name)
    kept = len(read_boxes(Path("results/Still/videos/a.txt")))
    assert (10 if codec == "libx264" else 12) <= kept <= 12  # H.264 holds two frames back, to put them in order
    assert f"after frame {kept}" in line
    assert len(open_footage(Path(otbrun("render", "--video", name).stdout.strip()))) == kept


def test_videos_of_one_name_are_kept_apart(otbrun, frames):
    Path("b").mkdir()
    first, second = encode("clip.mp4", frames), encode("b/clip.mp4", frames[:9])
    assert [Path(otbrun(*STILL, video).stdout.strip()).name for video in (first, second)] == ["clip.txt", "clip-2.txt"]
    assert "already done" in otbrun(*STILL, shutil.move(first, "b/clip.m4v")).stderr
    assert [len(read_boxes(Path(f"results/Still/videos/{name}.txt"))) for name in ("clip", "clip-2")] == [24, 9]
    rendered = [otbrun("render", "--video", video).stdout for video in ("b/clip.m4v", second)]
    assert rendered[0] != rendered[1]


def test_several_boxes_from_a_later_frame(otbrun, clips):
    paths = otbrun(*STILL, clips / "east", "--box", "10 20 30 40", "--start", 5).stdout.split()
    assert [read_boxes(Path(path)).tolist() for path in paths] == [[[201, 141, 56, 64]] * 20, [[10, 20, 30, 40]] * 20]
    assert Path("results/Still/videos/details/east.csv").read_text().splitlines()[1].startswith("5,")


def test_bad_footage_and_boxes(otbrun, clips):
    Path("notes.mp4").write_text("not a video")
    assert "notes.mp4: not a readable video" in otbrun.refuses(*STILL, "notes.mp4")
    assert "has no frame 99" in otbrun.refuses(*STILL, clips / "east", "--start", 99)
    assert "outside the 480x320 frame" in otbrun.refuses(*STILL, clips / "east", "--box", "900,1,5,5")
    assert "has 3 values" in otbrun.refuses(*STILL, clips / "east", "--box", "1,2,3")
    assert not Path("results").exists()


@pytest.mark.parametrize("harm", ["zeroed", "removed"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "libx264"), ("a.webm", "libvpx"), ("a.ts", "libx264"), ("a.ts", "mpeg2video"), ("a.avi", "mpeg4")],
)
def test_damage_in_the_middle_never_gives_a_frame_the_wrong_number(otbrun, name, codec, harm):
    """Each frame's grey level is its number, and noise below that makes the file large enough to damage."""
    random = np.random.default_rng(0)
    numbered = [np.vstack([np.full((32, 64, 3), 5 * n), random.integers(0, 255, (32, 64, 3))]) for n in range(48)]
    video = encode(name, np.array(numbered, np.uint8), codec, bit_rate=2_000_000)
    whole = video.read_bytes()
    with av.open(name) as container:
        places = [packet.pos + packet.size // 2 for packet in container.demux() if packet.size]
    for first in (12, 17, 22):
        start, stop = places[first], places[first + 6]
        video.write_bytes(whole[:start] + bytes(stop - start) * (harm == "zeroed") + whole[stop:])
        seen = []
        with pytest.raises(OtbrunError, match="damaged after frame"):
            seen.extend(round(frame[:16].mean() / 5) for frame in open_footage(video).read())
        assert seen == list(range(len(seen)))
        assert len(seen) >= first - 4
