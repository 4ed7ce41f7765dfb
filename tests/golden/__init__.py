"""Each shipped tracker's boxes on a generated clip, kept here under the tracker's revision.

`python -m tests.golden` writes the files that are missing. It never overwrites one, so new boxes need a new revision.

Another CPU's rounding can tip one decision, or grow while the target is hidden, after which the boxes differ. So there
are several takes, each with its own seed and first box. Rounding spoils some, and a change of method spoils them all.
In sp-bof-paper, K-means meets so many ties that no take survives, so it has a second file, from a CPU without AVX-512.
"""

from functools import cache

import numpy as np

import otbrun
from otbrun.core.box import Box, to_file
from otbrun.data.clip import generate_clip
from otbrun.trackers.registry import load_config
from tests.support import ROOT, has_network


@cache
def clip():
    """A target that drifts and grows, is half hidden, then wholly hidden, and comes back."""
    targets = [Box.around(200 + 2 * step, 160 - step, 56 + step / 2, 64 + step / 4) for step in range(40)]
    occluders = [None] * 40
    occluders[14:19] = [Box(x - 70, y - 20, 70 + w / 2, h + 40) for x, y, w, h in targets[14:19]]
    occluders[23:34] = [Box(190, 70, 140, 130)] * 11
    return list(generate_clip(targets, occluders))


def takes(name):
    return 16 if name.startswith("sp-bof") else 4


def path(name):
    return ROOT / "tests/golden" / f"{name}.revision-{load_config(name).revision}.txt"


def recordings(name):
    return sorted(path(name).parent.glob(f"{path(name).stem}.*txt"))


def boxes(name, take):
    # Every CPU computes float32 nearly alike, and every machine can fetch VGG-16.
    settings = {"precision": "float32"} if has_network(name) else {}
    if name == "block-hcf-paper":
        settings["backbone"] = "vgg16"
    tracker, (first, *rest) = otbrun.make_tracker(name, device="cpu", seed=take, **settings), clip()
    tracker.init(first.frame, first.box._replace(x=first.box.x + take % 4))
    return np.round(to_file([tracker.update(shot.frame).box for shot in rest]), 4)
