"""sam-cf on clips from outside OTB, and compared with plain SAM 2.1. $OTBRUN_FOOTAGE names the clips."""

import os
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch

import otbrun
from benchmarks.measure import TRACKERS, scores, track
from otbrun.running.devices import allowed_cpus
from otbrun.vision.backbones.precision import FLOATS, fastest_cpu_float

CLIPS = ("davis-motocross-jump", "davis-drift-chicane", "dtb70-MountainBike6")
FRAMES, EVERY = 12, 3


def footage():
    """accuracy and speed on the clips in $OTBRUN_FOOTAGE"""
    if not (root := os.environ.get("OTBRUN_FOOTAGE")):
        print("skipped: OTBRUN_FOOTAGE is not set")
        return
    for name in TRACKERS:
        fps = track(f"{name}-footage", "--tracker", name, "--data", root)
        run = scores(f"{name}-footage", "--data", root)
        print(f"{name:16} {fps:6.1f} fps  precision {run['precision']:.3f}  AUC {run['auc']:.3f}", flush=True)


class LibrarySam:
    """Plain SAM 2.1 tiny on the whole frame at 1,024 pixels, through the streaming interface of `transformers`."""

    def __init__(self):
        from transformers import Sam2VideoModel, Sam2VideoProcessor

        self.dtype, name = FLOATS[fastest_cpu_float()], "facebook/sam2.1-hiera-tiny"
        self.model = Sam2VideoModel.from_pretrained(name, dtype=self.dtype)
        self.processor = Sam2VideoProcessor.from_pretrained(name)

    def init(self, frame, box):
        (x, y, w, h), self.box = box, box
        self.session = self.processor.init_video_session(dtype=self.dtype)
        corners = [[[x, y, x + w, y + h]]]
        self.processor.add_inputs_to_inference_session(
            self.session, 0, 1, input_boxes=corners, original_size=frame.shape[:2]
        )
        self.update(frame)

    def update(self, frame):
        pixels = self.processor(images=frame, return_tensors="pt").pixel_values[0]
        masks = self.model(self.session, frame=pixels).pred_masks.float()
        mask = self.processor.post_process_masks([masks], [frame.shape[:2]])[0][0, 0].numpy()
        if mask.any():
            self.box = cv2.boundingRect(mask.view(np.uint8))
        return otbrun.Estimate(otbrun.Box(*self.box))


def library_sam():
    """sam-cf compared with plain SAM 2.1, on every third frame at the start of three clips, on all cores"""
    if not (root := os.environ.get("OTBRUN_FOOTAGE")):
        print("skipped: OTBRUN_FOOTAGE is not set")
        return
    torch.set_num_threads(allowed_cpus())
    for name, tracker in (
        ("sam-cf", otbrun.make_tracker("sam-cf", device="cpu", masks=False)),
        ("SAM 2.1", LibrarySam()),
    ):
        aucs, elapsed = [], 0
        for clip in CLIPS:
            sequence = otbrun.load_sequence(clip, Path(root))
            first, *frames = islice(sequence.frames.read(), 0, FRAMES * EVERY, EVERY)
            truth = sequence.boxes[: FRAMES * EVERY : EVERY]
            tracker.init(first, truth[0].tolist())
            began = time.perf_counter()
            boxes = [truth[0], *(tracker.update(frame).box for frame in frames)]
            elapsed += time.perf_counter() - began
            aucs.append(f"{clip} {otbrun.score(boxes, truth).auc:.3f}")
        print(f"{name}: {len(CLIPS) * (FRAMES - 1) / elapsed:.2f} fps; AUC {', '.join(aucs)}", flush=True)
