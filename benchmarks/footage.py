"""Measurements on generated clips and on re-encoded video."""

import subprocess
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

import otbrun
from benchmarks.measure import OTBRUN, dataset, memory_trace
from otbrun.core.box import from_file
from otbrun.core.boxfile import format_box, read_boxes
from otbrun.store.tracks import Track
from tests import occlusions
from tests.support import centre_errors, track


def encode(path, frames, repeats=1, crf=12):
    """Write an H.264 video that plays `frames` `repeats` times. For speed, the frames are encoded only once."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": str(crf), "preset": "veryfast", "bf": "0"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        packets = [packet for frame in frames for packet in stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24"))]
        packets += stream.encode()
        for number, packet in enumerate(islice(cycle(packets), repeats * len(packets))):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts = copy.dts = number
            container.mux(copy)
    return path


def there_and_back(count):
    frames = list(islice(dataset().sequence("Woman").frames, count // 2))
    return frames + frames[::-1]


def _quarters(trace):
    return " / ".join(f"{max(part):.0f}" for part in np.array_split(trace, 4)) + " MB at most in each quarter"


def memory():
    """memory use of sam-cf over 2,000 frames, while it saves masks"""
    video = encode("woman.mp4", there_and_back(100), 20)
    command = (OTBRUN, "track", "--tracker=sam-cf", "--masks", "--force", "--video", video, "--box=213,121,21,95")
    print(_quarters(memory_trace(*command)[1]), flush=True)


def mp4():
    """AUC on the sequence Woman, read from JPEG files and from H.264 at CRF 12"""
    sequence = dataset().sequence("Woman")
    video, box = encode("Woman.mp4", list(sequence.frames)), format_box(sequence.truth[0].tolist()).strip()
    for name in ("block-hcf", "sp-bof"):
        command = [OTBRUN, "track", "--tracker", name, "--box", box, "--video"]
        paths = [
            subprocess.run([*command, source], capture_output=True, text=True).stdout
            for source in (sequence.frames_path, video)
        ]
        jpeg, h264 = (otbrun.score(from_file(read_boxes(Path(path.strip()))), sequence.boxes).auc for path in paths)
        print(f"{name}: AUC {jpeg:.3f} from JPEG, {h264:.3f} from MP4", flush=True)


def fusion():
    """block-hcf's error when an occluder suddenly covers half of the target, with and without blocks"""
    clips = [occlusions.from_side(side, photos)[:16] for side in occlusions.SIDES for photos in occlusions.PHOTO_SETS]
    errors = {}
    for blocks in (True, False):
        tracker = otbrun.make_tracker("block-hcf", blocks=blocks)
        errors[blocks] = np.array([centre_errors(track(tracker, clip), clip)[-1] for clip in clips])
        print(f"blocks {blocks}: {errors[blocks].mean():.1f} pixels on {len(clips)} clips")
    print(f"the most that the blocks gain in a clip: {(errors[False] - errors[True]).max():.1f} pixels")


def _occlusion_flags(run, names):
    paths = (Path("results", run, f"{name}.txt") for name in names)
    return [Track.read(path).flags().occluded for path in paths if path.exists()]


def occlusion():
    """accuracy of the occlusion flag on generated clips, and how often it is set in the runs that `speed` made"""
    tracker = otbrun.make_tracker("block-hcf-plus")
    for scenario in occlusions.SCENARIOS:
        clips = [scenario(cast) for cast in occlusions.PHOTO_SETS]
        runs = [track(tracker, shots) for shots in clips]
        pooled = [None, *(shot for shots in clips for shot in shots[1:])]
        precision, recall = occlusions.precision_and_recall([estimate for run in runs for estimate in run], pooled)
        found = sum(centre_errors(run, shots)[-1] < 10 for run, shots in zip(runs, clips, strict=True))
        print(f"{scenario.__name__}: precision {precision:.2f}, recall {recall:.2f}, found again {found}/{len(clips)}")
    sequences = dataset().sequences
    clear = [name for name, sequence in sequences.items() if "OCC" not in sequence.target.tags]
    flags = _occlusion_flags("block-hcf-plus", clear)
    for name in ("all", "OCC", "no OCC", "FaceOcc1"):
        chosen = {"all": sequences, "OCC": sequences.keys() - clear, "no OCC": clear}.get(name, [name])
        if raised := _occlusion_flags("block-hcf", chosen):
            print(f"block-hcf's test fires on {np.concatenate(raised).mean():.1%} of frames: {name}")
    if flags:
        print(
            f"block-hcf-plus's flag: {np.concatenate(flags).mean():.1%} of frames in {len(flags)} sequences without OCC"
        )
