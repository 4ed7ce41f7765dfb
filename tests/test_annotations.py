"""CVAT's and MOT's ground truth is mapped to the right frames and pixels, in reading and in export."""

import csv
import shutil
import struct
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import otbrun as api
from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.core.errors import OtbrunError
from otbrun.store.records import Record
from tests.support import edit_json
from tests.test_video import encode

STILL = ("track", "--tracker", "plugins:Still", "--jobs", 1)
PERFECT_AUC = 20 / 21
ABSENT = [np.nan] * 4
BLACK = np.zeros((120, 160, 3), np.uint8)

pytestmark = pytest.mark.usefixtures("otbrun")  # for its working directory


def write_file(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def write_video(path, frame_count, frame=BLACK, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return encode(path, [frame] * frame_count, **options)


def write_images(directory, names):
    Path(directory).mkdir(parents=True, exist_ok=True)
    for name in names:
        cv2.imwrite(f"{directory}/{name}.png", BLACK)


def add_container_crop(path, width, height, horizontal_offset, vertical_offset):
    """Replace the pixel aspect box of a .mov by a clean aperture: a size, and its centre's offset."""
    data = bytearray(Path(path).read_bytes())
    clap = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, horizontal_offset, 1, vertical_offset, 1)
    position = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        position = data.index(name, position)
        (size,) = struct.unpack_from(">I", data, position - 4)
        struct.pack_into(">I", data, position - 4, size + len(clap))
    data[position - 4 + size : position - 4 + size] = clap
    Path(path).write_bytes(data)
    return Path(path)


def format_task(frames, tag="task", extra=""):
    return (
        f"<{tag}><size>{len(frames)}</size><start_frame>{frames[0]}</start_frame><stop_frame>{frames[-1]}</stop_frame>"
        f"<frame_filter>{f'step={frames.step}' * (frames.step > 1)}</frame_filter>{extra}</{tag}>"
    )


def format_track(frames, track_attributes="", box_attributes="", outside=()):
    """In frame N, the box is N,40,60,20 in CVAT's pixels."""
    boxes = (
        f'<box frame="{frame}" keyframe="1" outside="{int(frame in outside)}" xtl="{frame}" ytl="40" '
        f'xbr="{frame + 60}" ybr="60" {box_attributes}/>'
        for frame in frames
    )
    return f'<track label="toy" {track_attributes}>{"".join(boxes)}</track>'


def write_cvat(meta, *tracks, directory="data/cart"):
    write_file(f"{directory}/annotations.xml", f"<annotations><meta>{meta}</meta>{''.join(tracks)}</annotations>")


def load_rows(name="cart"):
    return api.load_sequence(name, "data").rows


def build_expected_rows(frame_count, annotated_frames):
    return [[frame + 1, 41, 60, 20] if frame in annotated_frames else ABSENT for frame in range(frame_count)]


@pytest.mark.parametrize(
    ("degrees", "expected_size"), [(90, (20, 60)), (180, (60, 20)), (30, (60 * 0.75**0.5 + 10, 30 + 20 * 0.75**0.5))]
)
def test_rotated_box_is_read_as_its_extent(degrees, expected_size):
    write_cvat(format_task(range(2)), format_track(range(2), box_attributes=f'rotation="{degrees}"'))
    width, height = expected_size
    np.testing.assert_allclose(load_rows()[0], [31 - width / 2, 51 - height / 2, width, height], atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('ellipse cx="50" cy="40" rx="30" ry="10" rotation="90"', [41, 11, 20, 60]),
        ('ellipse cx="50" cy="40" rx="10" ry="10" rotation="45"', [41, 31, 20, 20]),
        ('polygon points="10,20;40,5;30,50"', [11, 6, 30, 45]),
        ('mask rle="0, 6" left="10" top="20" width="3" height="2"', [11, 21, 3, 2]),
    ],
)
def test_other_shapes_are_read_as_their_extents(shape, expected):
    write_cvat(format_task(range(2)), f'<track><{shape} frame="0"/><{shape} frame="1"/></track>')
    np.testing.assert_allclose(load_rows(), [expected] * 2)


def test_tracks_without_an_area_are_named(otbrun):
    points = '<track><points frame="0" points="1,2"/></track>'
    write_cvat(format_task(range(3)), points)
    assert "cannot read its tracks (1 points)" in otbrun.refuses("eval", "--data", "data")
    write_cvat(format_task(range(3)), points, format_track(range(3)))
    write_boxes(Path("results/run/cart.txt"), load_rows())
    assert "without an area are left out (1 points)" in otbrun("eval", "--data", "data", "--no-plots").stderr


@pytest.mark.parametrize(
    ("tag", "frames"), [("task", range(0, 21, 5)), ("task", range(3, 16, 4)), ("job", range(10, 15))]
)
def test_only_the_tasks_frames_of_a_video_are_scored(otbrun, tag, frames):
    write_cvat(format_task(frames, tag), format_track(frames))
    write_video("data/cart/clip.mp4", 24)
    np.testing.assert_array_equal(load_rows(), build_expected_rows(24, frames))
    # A result for every frame of the video, which is far off wherever nobody annotated.
    write_boxes(Path("results/run/cart.txt"), np.nan_to_num(load_rows(), nan=99))
    assert otbrun.scores("--data", "data")["run"]["auc"] == PERFECT_AUC


def test_a_jobs_run_is_scored_with_and_without_its_video(otbrun):
    frames = range(10, 15)
    write_cvat(format_task(frames, "job"), format_track(frames))
    video = write_video("data/cart/clip.mp4", 24)
    otbrun(*STILL, "--data", "data")
    assert Record.read(Path("results/Still/datasets/data/cart.txt")).input.start == 11
    with_video = otbrun.scores("--data", "data")["Still"]
    assert with_video["centre_error"] == 2  # the box moves by 0, 1, 2, 3 and 4 pixels
    video.unlink()
    assert otbrun.scores("--data", "data")["Still"]["auc"] == with_video["auc"]


@pytest.mark.parametrize(
    ("names", "annotated_frames", "expected_lefts"),
    [
        ([f"frame_{frame:06d}" for frame in (5, 10, 15, 20)], [5, 10, 15, 20], [6, 11, 16, 21]),
        (["a1", "a2", "a3", "a4"], [5, 10, 15, 20], [6, 11, 16, 21]),
        ([f"frame_{frame:06d}" for frame in (5, 10, 20)], [5, 10, 20], [6, 11, 21]),  # frame 15 was deleted
    ],
)
def test_images_of_a_task_with_a_step(names, annotated_frames, expected_lefts):
    write_cvat(format_task(range(5, 21, 5)) + "<dumped>today</dumped>", format_track(annotated_frames))
    write_images("data/cart/images", names)
    assert load_rows()[:, 0].tolist() == expected_lefts


def test_deleted_frames_are_not_interpolated():
    annotated_frames = [0, 1, 2, 5, 6]
    write_cvat(format_task(range(8)), format_track(annotated_frames))
    np.testing.assert_array_equal(load_rows(), build_expected_rows(8, annotated_frames))


def test_footage_that_does_not_match_the_task_is_refused():
    write_cvat(format_task(range(10, 20)), format_track(range(10, 20)))
    write_video("data/cart/clip.mp4", 12)
    with pytest.raises(OtbrunError, match=r"annotates 10 frames from 10 to 19, but .*clip.mp4 has 12"):
        load_rows()


def test_a_target_with_one_box_is_never_scored(otbrun):
    # CVAT writes a shape as a track that ends in the next frame, but omits that end in the last two frames.
    tracks = [format_track([0, 1], outside=[1]), format_track([2]), format_track([3])]
    write_cvat(format_task(range(4)), *tracks)
    write_video("data/cart/clip.mp4", 4)
    otbrun(*STILL, "--data", "data")
    assert "cart-1, cart-2, cart-3: cannot be scored" in otbrun.refuses("eval", "--data", "data")


def write_project():
    """Two tasks of one subset, so the second one's frame numbers continue from the first one's."""
    tasks = (
        format_task(range(4), extra=f"<id>{number}</id><name>{name}</name><source>{name}.mp4</source>")
        for number, name in ((7, "north"), (8, "south"))
    )
    tracks = format_track(range(4), 'task_id="7"'), format_track(range(4, 8), 'task_id="8"')
    write_cvat(f"<project><tasks>{''.join(tasks)}</tasks></project>", *tracks)


@pytest.mark.parametrize(
    ("videos", "expected_lefts"),
    [
        (["north"], {"cart-1": [1, 2, 3, 4]}),
        (["south"], {"cart-2": [5, 6, 7, 8]}),
        (["north", "south"], {"cart-1": [1, 2, 3, 4], "cart-2": [5, 6, 7, 8]}),
    ],
)
def test_each_task_of_a_project_belongs_to_its_own_video(videos, expected_lefts):
    write_project()
    for name in videos:
        write_video(f"data/cart/{name}.mp4", 4)
    sequences = api.load_benchmark("data").sequences
    assert {name: sequence.rows[:, 0].tolist() for name, sequence in sequences.items()} == expected_lefts
    assert [sequence.frames.path.stem for sequence in sequences.values()] == videos


def test_a_project_without_a_matching_video_is_refused(otbrun):
    write_project()
    write_video("data/cart/renamed.mp4", 4)
    assert "holds several tasks (north, south), and none matches" in otbrun.refuses(*STILL, "--data", "data")


def find_bright_box(image):
    return list(cv2.boundingRect((image[..., 1] > 128).view(np.uint8)))


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("variant", ["plain", "mirrored", "anamorphic", "cropped"])
def test_cvats_pixels_are_converted_in_both_directions(otbrun, variant, rotation):
    """The annotation is on a white rectangle as CVAT decodes it, and must be on that rectangle as otbrun does."""
    frame = BLACK.copy()
    frame[30:50, 36:96] = 255
    options = {"mirrored": {"mirror": True}, "anamorphic": {"sample_aspect_ratio": Fraction(3, 2)}}.get(variant, {})
    video = write_video("data/cart/clip.mov", 2, frame, rotation=rotation, **options)
    if variant == "cropped":
        add_container_crop(video, 128, 96, 4, -2)
    with av.open(str(video)) as container:
        decoded = next(container.decode(video=0))
    x, y, w, h = find_bright_box(np.rot90(decoded.to_ndarray(format="rgb24"), decoded.rotation // 90))
    corners = {"xtl": x, "ytl": y, "xbr": x + w, "ybr": y + h}
    box = " ".join(f'{key}="{value}"' for key, value in corners.items())
    write_cvat(format_task(range(2)), f'<track><box frame="0" {box}/><box frame="1" {box}/></track>')
    sequence = api.load_sequence("cart", "data")
    assert sequence.boxes[0].tolist() == find_bright_box(sequence.frames[0])

    write_boxes(Path("results/run/cart.txt"), sequence.truth)
    otbrun("export", "run", "--data", "data", "--format", "cvat", "--out", "out")
    exported = ElementTree.parse("out/cart.xml").find("track/box")
    assert {key: float(exported.get(key)) for key in corners} == corners


def test_annotations_of_another_resolution_are_scaled_or_refused():
    write_video("data/cart/clip.mp4", 2)
    size = "<original_size><width>320</width><height>%d</height></original_size>"
    write_cvat(format_task(range(2), extra=size % 240), format_track(range(2)))
    assert load_rows()[0].tolist() == [1, 21, 30, 10]
    write_cvat(format_task(range(2), extra=size % 180), format_track(range(2)))
    with pytest.raises(OtbrunError, match=r"annotates frames of 320x180, but .* are 160x120"):
        load_rows()


def test_export_keeps_the_frames_of_the_annotated_task(otbrun):
    frames = range(5, 21, 5)
    write_cvat(format_task(frames), format_track(frames))
    write_video("data/cart/clip.mp4", 24)
    write_boxes(Path("results/run/cart.txt"), np.tile([6.0, 41, 60, 20], (19, 1)))
    otbrun("export", "run", "--data", "data", "--format", "cvat", "--out", "out")
    root = ElementTree.parse("out/cart.xml")
    assert [int(box.get("frame")) for box in root.iter("box")] == list(frames)
    assert [root.findtext(f"meta/task/{tag}") for tag in ("start_frame", "frame_filter")] == ["5", "step=5"]


@pytest.mark.parametrize(
    "text",
    [
        "1,1,11.25,51.25,20,20,1,1,1\n2,1,12,52,20,20,1,1,1\n",
        "1;1;11,25;51,25;20;20;1;1;1\n2;1;12;52;20;20;1;1;1\n",
        "1\t1\t11,25\t51,25\t20\t20\n2\t1\t12\t52\t20\t20\n",
        "1 1 11,25 51,25 20 20\n2 1 12 52 20 20\n",
        '1,1,"11,25","51,25",20,20,1\n2,1,12,52,20,20,1\n',
        "1,1,11.25,51.25,20,20,,0,1\n2,1,12,52,20,20,,0,1\n",
        "1,1,11.25,51.25,20,20,1\n,,,,,,\n2,1,12,52,20,20,1\n2,2,,,,,1\n1,3,5,5,5,5,0\n",
        "class,conf,h,w,y,x,id,frame\ntoy,1,20,20,51.25,11.25,1,1\ntoy,1,20,20,52,12,1,2\ntoy,0,9,9,9,9,2,2\n",
        "Cart\nid,frame,bb_width,bb_height,bb_left,bb_top,conf\n1,1,20,20,11.25,51.25,1\n1,2,20,20,12,52,1\n",
    ],
)
def test_mot_files_as_people_save_them(text):
    write_file("data/cart/gt/gt.txt", text)
    assert load_rows().tolist() == [[11.25, 51.25, 20, 20], [12, 52, 20, 20]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,1,11,,20,20,1,1,1\n", "line 1: only a part of the box"),
        ("1,1,11,51,20,20\n\n2,,11,51,20,20\n", "line 3: the id is not"),
        ("1,1,11,51,20,20\n\n1,1,12,51,20,20\n", "line 3: a second box"),
        ("1;1;11,25;51;20;20\n2;1;1.200;51;20;20\n", "line 2: numbers hold both points and commas"),
        ("1;1;999;51;20;20\n2;1;1.200;51;20;20\n", "line 2: the point in '1.200' could mark"),
        ("frame,id,x1,y1,x2,y2\n1,1,11,51,31,71\n", "line 1: the columns are"),
        ("0,1,11,51,20,20\n1,1,11,51,20,20\n", "has a box in frame 0"),
    ],
)
def test_ambiguous_mot_files_are_refused(text, message):
    write_file("data/cart/gt/gt.txt", text)
    with pytest.raises(OtbrunError, match=message):
        load_rows()


def write_mot(frames, is_from_cvat=False):
    write_file("data/cart/gt/gt.txt", "".join(f"{frame},1,{frame},40,60,20,1,1,1\n" for frame in frames))
    if is_from_cvat:
        write_file("data/cart/gt/labels.txt", "toy")


def test_cvats_mot_export_counts_pixels_from_zero():
    write_mot([1, 2], is_from_cvat=True)
    assert load_rows().tolist() == [[2, 41, 60, 20], [3, 41, 60, 20]]


@pytest.mark.parametrize(
    ("names", "frames", "is_from_cvat", "expected_indices"),
    [
        (["000060", "000061", "000062"], [60, 61, 62], True, [0, 1, 2]),
        (["000060", "000061", "000062"], [1, 2], False, [0, 1]),
        (["img60", "img61", "img62"], [61, 62], False, [1, 2]),
        (["2", "3", "4", "5"], [2, 3], False, [0, 1]),
        (["0", "1", "2"], [1, 2], False, [0, 1]),
        (["0", "1", "2"], [1, 2], True, [1, 2]),
    ],
)
def test_mot_frames_are_matched_to_image_names(names, frames, is_from_cvat, expected_indices):
    write_mot(frames, is_from_cvat)
    write_images("data/cart/img1", names)
    assert np.flatnonzero(~np.isnan(load_rows()[:, 0])).tolist() == expected_indices


def test_a_missing_image_does_not_shift_mot_frames():
    write_mot([1, 2, 3, 4])
    write_images("data/cart/img1", ["1", "2", "4", "5"])
    with pytest.raises(OtbrunError, match="has a box in frame 3, which is not among the 4 frames"):
        load_rows()


def test_a_run_that_read_another_first_box_in_0_6_is_still_scored(otbrun):
    write_mot([1, 2, 3])
    write_images("data/cart/img1", ["1", "2", "3"])
    otbrun(*STILL, "--data", "data")
    write_mot([1, 2, 3], is_from_cvat=True)  # 0.6 ignored labels.txt, and so gave the same track
    assert "another first box" in otbrun.refuses("eval", "--data", "data")
    for path in ("run.json", "datasets/data/details/cart-1.json"):
        edit_json(f"results/Still/{path}", otbrun="0.6.1")
    Path("moved").mkdir()
    Path("data").rename("moved/data")
    result = otbrun("eval", "--data", "moved/data", "--no-plots")
    assert "cart-1: otbrun 0.6.1 read another first box from these annotations" in result.stderr
    assert otbrun.scores("--data", "moved/data")["Still"]["precision"] == 1


def read_exported_csv(path, frame_count):
    rows = np.full((frame_count, 4), np.nan)
    with Path(path).open() as file:
        for row in csv.DictReader(file):
            rows[int(row["frame"]) - 1] = [float(row[key] or "nan") for key in "xywh"]
    return rows


COORDINATES = st.integers(4, 400).map(lambda quarters: quarters / 4)
BOXES = st.lists(COORDINATES, min_size=4, max_size=4)


@pytest.mark.parametrize("footage", ["video", "anamorphic video", "images from 1", "images from 0", "images from 3"])
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(first_index=st.integers(0, 4), data=st.data())
def test_export_then_import_gives_the_same_boxes_on_the_same_frames(otbrun, footage, first_index, data):
    frame_count = 8
    for directory in ("data", "results", "out", "footage"):
        shutil.rmtree(directory, ignore_errors=True)
    if "video" in footage:
        write_video("footage/clip.mp4", frame_count, sample_aspect_ratio=Fraction(4, 3 if "ana" in footage else 4))
    else:
        write_images("footage/img", range(int(footage[-1]), int(footage[-1]) + frame_count))
    first_box = data.draw(BOXES)
    later_count = frame_count - first_index - 1
    later_rows = data.draw(st.lists(BOXES | st.just([0] * 4), min_size=later_count, max_size=later_count))
    boxes = np.array([first_box, *later_rows], float)
    expected = np.array([ABSENT] * first_index + [row if row[2] else ABSENT for row in boxes.tolist()])
    shutil.copytree("footage", "data/cart")
    truth = np.array([ABSENT] * first_index + [first_box] * len(boxes))
    write_file("data/cart/groundtruth.txt", "x,y,w,h\n" + "\n".join(",".join(map(str, row)) for row in truth))
    write_boxes(Path("results/run/datasets/data/cart.txt"), boxes)

    def export(form):
        otbrun("export", "run", "--data", "data", "--format", form, "--out", f"out/{form}")
        return Path("out", form)

    np.testing.assert_array_equal(read_exported_csv(export("csv") / "cart.csv", frame_count), expected)
    for form, name in (("mot", "gt/gt.txt"), ("cvat", "annotations.xml")):
        (exported,) = export(form).iterdir()
        write_file(shutil.copytree("footage", Path(f"out/{form}-data/cart")) / name, exported.read_text())
        (sequence,) = api.load_benchmark(f"out/{form}-data").sequences.values()
        np.testing.assert_allclose(sequence.rows, expected, atol=1e-3)

    # These formats have no empty row, so they repeat the last box as the toolkits' scoring does.
    last_visible = np.maximum.accumulate(np.where(boxes[:, 2] > 0, np.arange(len(boxes)), 0))
    for form in ("matlab", "got10k", "pysot", "pytracking"):
        otbrun("import", export(form), "--data", "data", "--name", form)
        imported = api.load_run(form).boxes(api.load_sequence("cart", "data"))
        np.testing.assert_array_equal(imported + np.array([1, 1, 0, 0]), boxes[last_visible])


def test_a_box_without_an_area_is_exported_as_lost(otbrun):
    write_boxes(Path("data/cart/groundtruth.txt"), np.tile([10.0, 10, 20, 20], (2, 1)))
    write_images("data/cart/img", [1, 2])
    write_file("vanishing.py", "from plugins import Still\nclass Gone(Still):\n    update = lambda *_: [0, 0, 0, 0]")
    otbrun("track", "--tracker", "vanishing:Gone", "--data", "data")
    otbrun("export", "Gone", "--data", "data", "--format", "csv", "--out", "out")
    assert Path("out/cart.csv").read_text().splitlines()[1:] == ["1,,cart,10,10,20,20,19.5,19.5,,0", "2,,cart,,,,,,,,1"]


def test_a_confidence_of_zero_is_not_exported_as_mots_ignore_flag(otbrun):
    write_video("clip.mp4", 3)
    otbrun(*STILL, "--video", "clip.mp4", "--box", "10,10,20,20")
    details = Path("results/Still/videos/details/clip.csv")
    details.write_text(details.read_text().replace("nan", "0"))
    otbrun("export", "Still", "--video", "clip.mp4", "--format", "mot", "--out", "data/cart/gt/gt.txt")
    assert load_rows().tolist() == read_boxes(Path("results/Still/videos/clip.txt")).tolist()
