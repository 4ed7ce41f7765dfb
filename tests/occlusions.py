"""Generated clips in which it is known how much of the target is hidden."""

import numpy as np

from otbrun.core.box import Box
from otbrun.data.clip import ClipPhotos, generate_clip

PHOTO_SETS = {
    "face": ClipPhotos(),
    "cat": ClipPhotos(
        ("motorcycle_left.png", 0, 0, 741, 500), ("chelsea.png", 110, 50, 260, 240), ("rocket.jpg", 0, 150, 200, 270)
    ),
    "cup": ClipPhotos(
        ("astronaut.png", 0, 170, 512, 340), ("coffee.png", 160, 10, 260, 290), ("chelsea.png", 300, 0, 150, 300)
    ),
}
SIDES = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0)}
HIDDEN, CLEAR = 0.4, 0.15
"""A frame is occluded above the first share and clear below the second; between them either answer is right."""


def _path(*stops):
    """Points along straight lines between (frame, x, y) stops."""
    frames, xs, ys = zip(*stops, strict=True)
    return [(np.interp(frame, frames, xs), np.interp(frame, frames, ys)) for frame in range(frames[-1])]


def _film(target, occluder, size, cast):
    occluders = [Box.around(*point, *size) for point in occluder] if occluder else [None] * len(target)
    return list(generate_clip([Box.around(*point, 60, 66) for point in target], occluders, PHOTO_SETS[cast]))


def from_side(side, cast="face"):
    """In frame 15 an occluder suddenly covers one half of a slowly moving target."""
    (dx, dy), target = SIDES[side], _path((0, 230, 160), (22, 252, 160))
    reaches = [400 if frame < 15 else 50 for frame in range(len(target))]
    return _film(
        target, [(x + dx * r, y + dy * r) for (x, y), r in zip(target, reaches, strict=True)], (100, 100), cast
    )


def slow(cast):
    """An occluder creeps over three quarters of the target, under a pixel a frame, and withdraws."""
    occluder = _path((0, 135, 160), (12, 150, 160), (72, 205, 160), (85, 205, 160), (115, 140, 160), (125, 130, 160))
    return _film(_path((0, 240, 160), (125, 240, 170)), occluder, (100, 130), cast)


def fast(cast):
    """An occluder sweeps across the target."""
    occluder = _path((0, 240, -90), (15, 240, -90), (45, 240, 400), (55, 240, 400))
    return _film(_path((0, 220, 160), (55, 260, 160)), occluder, (130, 110), cast)


def total(cast):
    """The target passes behind a wall and comes out far from where it went in."""
    return _film(_path((0, 60, 150), (100, 430, 180), (110, 430, 180)), [(240, 160)] * 110, (170, 320), cast)


def leaving(cast):
    """The target leaves the frame, and comes back somewhere else."""
    target = _path((0, 360, 90), (35, 530, 90), (55, 530, 250), (85, 370, 250), (100, 350, 240))
    return _film(target, None, None, cast)


def cut_away(leaves, returns, length, scale=1):
    """The film cuts to another scene, and then back to the target, which is far from where it was."""
    path = [Box.around(90 + step, 100, 60, 66) for step in range(returns)]
    path += [Box.around(370 - step, 220, 60 * scale, 66 * scale) for step in range(length - returns)]
    shots = list(generate_clip(path, [None] * length))
    # The other scene has something under the box, for a careless tracker to carry on with.
    others = generate_clip(path, [None] * length, PHOTO_SETS["cat"])
    return [other._replace(hidden=1) if leaves <= step < returns else shots[step] for step, other in enumerate(others)]


SCENARIOS = (slow, fast, total, leaving)


def precision_and_recall(estimates, shots):
    flagged, hidden = np.array([e.occluded for e in estimates]), np.array([shot.hidden for shot in shots[1:]])
    right, wrong = flagged[hidden > HIDDEN].sum(), flagged[hidden < CLEAR].sum()
    return right / max(right + wrong, 1), right / (hidden > HIDDEN).sum()
