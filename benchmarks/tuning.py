"""Tune a tracker's settings, with cross-validation over videos.

    python -m benchmarks.tuning hcf-fast --data otb --data footage --try search=2.7,3.3 --try sizing.pull=0

The --try options are handled in order. The videos are split into folds. For each fold, the value that is best on the
other folds is compared with the current value on that fold. A change is kept if the mean gain exceeds its standard
error.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from joblib import Memory, Parallel, delayed

import otbrun
from otbrun.core.config import parse_setting
from otbrun.core.files import cache_folder
from otbrun.metrics.frames import JudgedFrames
from otbrun.trackers.base import Runtime
from otbrun.trackers.registry import load_config

FOLDS = 4
JITTER = 0.03
"""The standard deviation of the noise that is added to a first box, as a fraction of the box's size."""
THRESHOLDS = np.linspace(0, 1, 21)


def source_video(name):
    """The video that a clip comes from: Woman for Woman-pan and Woman-cut, and Jogging for Jogging-1 and Jogging-2."""
    return re.sub(r"([-_]\d)?(-pan|-cut)?$", "", name, count=1)


def first_boxes(box, count):
    """`count` first boxes: the annotated box, followed by copies with random noise."""
    errors = np.random.default_rng(0).normal(0, JITTER, (count, 4))
    errors[0] = 0
    return box + errors * np.tile(box[2:], 2)


def frame_scores(boxes, lost, truth):
    """Each frame's score: its success AUC if the target is present, and otherwise 1 if it is flagged as lost."""
    is_present = truth[:, 2] > 0
    overlaps = JudgedFrames(boxes, truth, is_present).iou
    return np.where(is_present, (overlaps[:, None] > THRESHOLDS).mean(1), lost)


def clip_score(method, data, name, starts, most_frames):
    """A clip's mean score over `starts` first boxes. `method` is a JSON string, because it is part of the cache key."""
    settings = json.loads(method)["config"]
    config, sequence = load_config(settings["tracker"], settings), otbrun.load_sequence(name, data)
    batch = config.create_batch(Runtime(precision=config.choose_precision("cpu", None), capacity=starts))
    frames, truth = sequence.frames.read(), sequence.boxes[:most_frames]
    first = next(frames)
    for box in first_boxes(truth[0], starts):
        batch.get_ready()
        batch.add(first, otbrun.Box(*box))
    steps = [batch.step([frame] * starts) for _, frame in zip(truth[1:], frames, strict=False)]
    tracks = zip(*steps, strict=True)
    return np.mean(
        [frame_scores(np.array([e.box for e in each]), [e.lost for e in each], truth[1:]) for each in tracks]
    )


def held_out_gains(scores):
    """Each video's gain from the value that is best on the other folds.

    `scores` is values x videos, and its first row is the current value.
    """
    folds, gains = np.arange(scores.shape[1]) % FOLDS, np.zeros(scores.shape[1])
    for fold in range(FOLDS):
        chosen = scores[:, folds != fold].mean(1).argmax()
        gains[folds == fold] = (scores[chosen] - scores[0])[folds == fold]
    return gains


def standard_error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


@click.command(help=__doc__)
@click.argument("tracker")
@click.option("--data", "folders", multiple=True, required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("--try", "trials", multiple=True, metavar="KEY=VALUE,...", help="Other values of one setting.")
@click.option("--starts", default=3, show_default=True, help="The first boxes that each clip is tracked from.")
@click.option("--frames", default=1000, show_default=True, help="The most that are tracked of each clip.")
def main(tracker, folders, trials, starts, frames):
    clips = [
        (folder, name)
        for folder in folders
        for name, sequence in otbrun.load_benchmark(folder).sequences.items()
        if sequence.has_frames
    ]
    cached_score = Memory(Path(cache_folder(), "tuning"), verbose=0).cache(clip_score)

    def video_scores(settings):
        config = load_config(tracker, settings)
        config.prepare()
        method = json.dumps({"config": config.method().config, "revision": config.revision})
        scores = Parallel(n_jobs=-1)(delayed(cached_score)(method, *clip, starts, frames) for clip in clips)
        by_video = defaultdict(list)
        for (_, name), score in zip(clips, scores, strict=True):
            by_video[source_video(name)].append(score)
        return np.array([np.mean(by_video[video]) for video in sorted(by_video)])

    kept = {}
    print(f"{tracker}: {video_scores(kept).mean():.3f} on {len(clips)} clips", flush=True)
    for trial in trials:
        key, _, listed = trial.partition("=")
        _, values = parse_setting(f"{key}=[{listed}]")
        scores = np.array([video_scores(kept), *(video_scores(kept | {key: value}) for value in values)])
        for value, changes in zip(values, scores[1:] - scores[0], strict=True):
            print(f"  {key}={value}: {changes.mean():+.4f} ± {standard_error(changes):.4f}")
        gains, best = held_out_gains(scores), scores.mean(1).argmax()
        if best and gains.mean() > standard_error(gains):
            kept[key] = values[best - 1]
        outcome = f"takes {kept[key]}" if key in kept else "stays"
        print(f"{key} {outcome}: {gains.mean():+.4f} ± {standard_error(gains):.4f} on the held-out folds", flush=True)
    print("kept:", " ".join(f"--set {key}={value}" for key, value in kept.items()) or "no change")


if __name__ == "__main__":
    main()
