"""Frames and times are those that a player shows, and deep images keep their contrast."""

import csv
import shutil
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import otbrun as api
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.core.errors import OtbrunError
from otbrun.data.footage import frame_number, open_footage
from otbrun.data.intensity import FrameConverter
from otbrun.data.timeline import _repair_times
from tests.support import edit_json
from tests.test_annotations import STILL, add_container_crop, write_images, write_video
from tests.test_video import encode

pytestmark = pytest.mark.usefixtures("otbrun")  # for its working directory
NOISE = np.random.default_rng(0).integers(0, 255, (48, 200, 3), np.uint8)
MOVING_FRAMES = [NOISE[:, shift : shift + 64] for shift in range(20)]


def remux(source, destination, convert_time, time_base, audio_seconds=0):
    """Copy the packets, with each time in seconds converted. The audio track starts at 0."""
    with av.open(source) as reader, av.open(destination, "w") as writer:
        video = writer.add_stream_from_template(reader.streams.video[0])
        video.time_base = time_base
        packets = []
        if audio_seconds:
            audio = writer.add_stream("pcm_s16le", 8000, layout="mono")
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_seconds), np.int16), "s16", "mono")
            samples.sample_rate = 8000
            samples.pts = 0
            packets += audio.encode(samples)
        for packet in (packet for packet in reader.demux(video=0) if packet.size):
            packet.pts, packet.dts = (
                round(convert_time(stamp * packet.time_base) / time_base) for stamp in (packet.pts, packet.dts)
            )
            packet.duration = 0
            packet.time_base = time_base
            packet.stream = video
            packets.append(packet)
        writer.mux(packets)
    return open_footage(Path(destination))


def test_duplicate_time_stamps_keep_the_timeline_and_can_be_rendered(otbrun):
    encode("source.mkv", MOVING_FRAMES[:6], "mpeg4", stamps=[0, 1, 2, 3, 10, 20])
    footage = remux("source.mkv", "clip.mkv", lambda time: 0.1 if time == Fraction(1, 5) else time, Fraction(1, 1000))
    expected_times = [0, 0.1, 0.1, 0.3, 1, 2]
    assert footage.times().tolist() == pytest.approx(expected_times)
    assert frame_number(footage, "00:01.5") == 5
    otbrun(*STILL, "--video", "clip.mkv", "--box", "5,5,20,20")
    rendered = open_footage(Path(otbrun("render", "--video", "clip.mkv").stdout.strip()))
    assert rendered.times().tolist() == pytest.approx(expected_times, abs=1e-4)


def test_times_count_from_the_start_of_the_audio(otbrun):
    encode("source.mkv", MOVING_FRAMES[:5], "mpeg4")
    footage = remux("source.mkv", "clip.mkv", lambda time: time + 1, Fraction(1, 1000), audio_seconds=3)
    assert [frame_number(footage, text) for text in ("00:00", "00:01", "00:01.25")] == [1, 1, 3]
    otbrun(*STILL, "--video", "clip.mkv", "--box", "5,5,20,20")
    otbrun("export", "Still", "--video", "clip.mkv", "--format", "csv", "--out", "out.csv")
    with Path("out.csv").open() as file:
        assert [row["time"] for row in csv.DictReader(file)] == ["1", "1.1", "1.2", "1.3", "1.4"]


def test_an_avi_with_twice_the_nominal_rate_and_reordered_frames():
    encode("source.h264", MOVING_FRAMES, rate=25)
    with av.open("source.h264") as reader, av.open("clip.avi", "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        stream.time_base = Fraction(1, 50)
        for index, packet in enumerate(packet for packet in reader.demux() if packet.size):
            packet.time_base = Fraction(1, 50)
            packet.pts = packet.dts = 2 * index
            packet.duration = 2
            packet.stream = stream
            writer.mux(packet)
    with av.open("clip.avi") as container:
        assert container.streams.video[0].average_rate == 50
    footage = open_footage(Path("clip.avi"))
    assert footage.times().tolist() == pytest.approx([index / 25 for index in range(20)])
    assert (len(footage), frame_number(footage, "00:00.4")) == (20, 11)


def test_times_continue_across_a_clock_reset_and_missing_stamps():
    repaired = _repair_times(np.array([5, 5.1, np.nan, 5.3, 1, 1.2, 1.1]), frame_duration=0.1)
    assert repaired.tolist() == pytest.approx([5, 5.1, 5.2, 5.3, 5.4, 5.5, 5.6])


@pytest.mark.parametrize("turns", [0, 1])
def test_the_containers_crop_is_applied(turns):
    frame = cv2.resize(NOISE[:12, :16], (160, 120))
    uncropped = open_footage(write_video("whole.mov", 2, frame))[0]
    video = add_container_crop(write_video("clip.mov", 2, frame, rotation=90 * turns), 128, 96, 4, -2)
    assert np.array_equal(open_footage(video)[0], np.rot90(uncropped[10:106, 20:148], turns))


def test_a_track_made_before_crops_were_applied_is_shown_in_the_cropped_frames(otbrun):
    frame = np.zeros((120, 160, 3), np.uint8)
    frame[40:60, 50:70] = 255
    command = ("track", "--tracker", "plugins:Counting", "--video", "clip.mov")
    write_video("clip.mov", 3, frame)
    otbrun(*command, "--box", "51,41,20,20", "--masks")
    # Make that track the one that 0.6.1 gave for the cropped file, whose crop it ignored.
    footage = open_footage(add_container_crop("clip.mov", 128, 96, 4, -2))
    recorded_input = {"footage": footage.fingerprint, "start": 1, "box": [51, 41, 20, 20]}
    edit_json("results/Counting/videos/details/clip.json", otbrun="0.6.1", input=recorded_input)

    for form in ("mot", "masks"):
        otbrun("export", "Counting", "--video", "clip.mov", "--format", form, "--out", form)
    assert Path("mot").read_text().startswith("1,1,31,31,20,20,")
    assert np.array_equal(cv2.imread("masks/clip/000002.png", cv2.IMREAD_GRAYSCALE) > 0, footage[1][..., 0] > 128)
    assert "without the video's crop" in otbrun("inspect", "--tracker", "Counting", "--video", "clip.mov").stderr
    assert "--replace clip" in otbrun.refuses(*command, "--correct", "clip", "--start", 2, "--box", "5,5,9,9")
    otbrun(*command, "--replace", "clip", "--box", "31,31,20,20")
    assert read_boxes(Path("results/Counting/videos/clip.txt"))[0].tolist() == [31, 31, 20, 20]


def test_a_data_sets_run_from_before_crops_were_applied_keeps_its_score(otbrun):
    write_boxes(Path("data/cart/groundtruth.txt"), np.tile([51.0, 41, 20, 20], (3, 1)))
    add_container_crop(write_video("data/cart/clip.mov", 3), 128, 96, 4, -2)
    otbrun(*STILL, "--data", "data")
    edit_json("results/Still/datasets/data/details/cart.json", otbrun="0.6.1")
    assert otbrun.scores("--data", "data")["Still"]["auc"] == 20 / 21


def test_colours_that_ffmpeg_cannot_convert_get_a_message(otbrun):
    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.codec_context.colorspace = 8  # YCgCo
        container.mux([*stream.encode(av.VideoFrame(64, 48, "yuv420p")), *stream.encode()])
    line = otbrun.refuses(*STILL, "--video", "clip.mp4", "--box", "5,5,9,9")
    assert "clip.mp4: FFmpeg cannot convert its colours to RGB" in line


def test_a_render_is_tagged_with_the_matrix_that_it_uses(otbrun):
    green = (40, 200, 60)
    write_images("frames", [1, 2])
    for path in Path("frames").iterdir():
        cv2.imwrite(str(path), np.full((720, 1280, 3), green[::-1], np.uint8))
    otbrun(*STILL, "--video", "frames", "--box", "5,5,9,9")
    with av.open(otbrun("render", "--video", "frames").stdout.strip()) as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, 1, 1)
    bt709_luma = 16 + 219 * np.dot(green, [0.2126, 0.7152, 0.0722]) / 255  # 150; BT.601 gives 133
    assert frame.to_ndarray()[400, 600] == pytest.approx(bt709_luma, abs=1.5)


def make_ramp(brightest):
    """A grey image with flat regions at 0 and at `brightest`."""
    return np.tile(np.clip(5 * np.arange(-4, 60), 0, brightest), (48, 1))


DEEP_LEVELS = [120, 255, 60]


@pytest.mark.parametrize(
    ("suffix", "dtype", "offset", "gain"),
    [
        (".tif", np.uint16, 7400, 2),
        (".png", np.uint16, 0, 16),
        (".tif", np.float32, -1, 0.01),
        (".tif", np.int16, -99, 3),
    ],
)
def test_deep_images_get_one_mapping_for_the_whole_sequence(suffix, dtype, offset, gain):
    Path("frames").mkdir()
    for number, brightest in enumerate(DEEP_LEVELS):
        image = (offset + gain * make_ramp(brightest)).astype(dtype)
        image[10, 10] = 30000  # a hot pixel
        cv2.imwrite(f"frames/{number}{suffix}", image)
    footage = open_footage(Path("frames"))
    assert [frame[-1, :, 0].tolist() for frame in footage] == [make_ramp(level)[0].tolist() for level in DEEP_LEVELS]
    assert np.array_equal(next(open_footage(Path("frames")).read(2)), footage[2])


def test_a_deep_grey_video_keeps_its_contrast():
    with av.open("clip.mkv", "w") as container:
        stream = container.add_stream("ffv1", 10, width=64, height=48, pix_fmt="gray16le")
        for level in DEEP_LEVELS:
            image = (7400 + 2 * make_ramp(level)).astype(np.uint16)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray16le")))
        container.mux(stream.encode())
    rows = [frame[0, :, 0].tolist() for frame in open_footage(Path("clip.mkv"))]
    assert rows == [make_ramp(level)[0].tolist() for level in DEEP_LEVELS]


@given(st.integers(0, 30000), st.integers(1, 100))
def test_16_bit_arrays_are_mapped_by_the_first_frame(offset, gain):
    converter = FrameConverter()
    for level in (255, 60):
        frame = converter.convert((offset + gain * make_ramp(level)).astype(np.uint16))
        assert np.array_equal(frame, np.dstack([make_ramp(level)] * 3))


def test_a_tracker_gives_the_same_boxes_on_thermal_counts_as_on_8_bits(clips):
    greys = [cv2.equalizeHist(frame[..., 1]) for frame in api.load_sequence("west", clips).frames]
    for grey in greys:
        grey[:4, :4], grey[-4:, -4:] = 0, 255

    def track_boxes(frames):
        tracker = api.make_tracker("opencv-csrt")
        tracker.init(frames[0], (200, 140, 56, 64))
        return [tracker.update(frame).box for frame in frames[1:4]]

    assert track_boxes([7400 + 2 * grey.astype(np.uint16) for grey in greys]) == track_boxes(greys)


@pytest.mark.parametrize(
    ("extra_names", "message"),
    [
        (["0001.jpg", "0002.jpg", "0003.jpg"], "two kinds of images, such as 0001.jpg and 0001.png"),
        (["0002_mask.png"], "such as 0002.png and 0002_mask.png"),
        (["0003 (1).png"], r"such as 0003.png and 0003 \(1\).png"),
        (["cover.png"], "such as 0001.png and cover.png"),
        (["0004.gif"], "0004.gif: this image format cannot be read"),
    ],
)
def test_a_directory_with_other_images_among_its_frames_is_refused(extra_names, message):
    write_images("frames", ["0001", "0002", "0003"])
    for name in extra_names:
        shutil.copy("frames/0001.png", f"frames/{name}")
    with pytest.raises(OtbrunError, match=message):
        open_footage(Path("frames"))


def test_frames_may_change_format_and_have_label_files_beside_them():
    write_images("frames", ["0001", "0002", "0003"])
    for name in ("0004.jpg", "0001.txt", "preview.gif"):
        shutil.copy("frames/0001.png", f"frames/{name}")
    assert open_footage(Path("frames")).names == ("0001.png", "0002.png", "0003.png", "0004.jpg")
