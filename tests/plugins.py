"""Trackers that behave, or misbehave, on cue."""

import os
import random
import signal
import time
from pathlib import Path


class Still:
    def __init__(self, shift=0):
        self.shift = shift

    def init(self, frame, box):
        self.box, self.count = box, 1

    def update(self, frame):
        self.count += 1
        return self.box.x + self.shift, *self.box[1:]


class Wander(Still):
    def update(self, frame):
        return self.box.x + 10 * random.random(), *self.box[1:]


class Faulty(Still):
    """Fails in frame 20, which only the longest clip has."""

    def __init__(self, how):
        super().__init__()
        self.how = how

    def update(self, frame):
        box = super().update(frame)
        if self.count < 20:
            return box
        if self.how == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "raise":
            raise ValueError("no luck")
        return {"short": box[:3], "nan": [float("nan")] * 4, "none": None, "negative": (1, 1, -5, 5)}[self.how]


class Gated(Still):
    """Stalls in frame `at` until a file named `open` exists, having left its process id in `waiting`."""

    def __init__(self, at=20):
        super().__init__()
        self.at = at

    def update(self, frame):
        box = super().update(frame)
        if self.count == self.at and not Path("open").exists():
            Path("pid").write_text(str(os.getpid()))
            Path("pid").rename("waiting")
            for _ in range(2400):
                if not Path("open").exists():
                    time.sleep(0.05)
        return box


class Signed(Still):
    """Its x tells the method, and its y tells each track from all others. Files tell it to fail or to stall."""

    started = 0

    def init(self, frame, box):
        super().init(frame, box)
        Signed.started += 1
        self.signature = 1 + time.time_ns() // 1000 % 10**9

    def update(self, frame):
        if Path("fail").exists():
            raise ValueError("told to")
        if Signed.started == 2 and Path("stall").exists():  # a worker's first track is stored by then
            Path("stalled").touch()
            time.sleep(120)
        return self.shift, self.signature, 10, 10


class Counting(Still):
    """It moves one pixel to the right in each frame, doubts its frames 3 to 5, and loses its frames 6 and 7."""

    def update(self, frame):
        import otbrun

        super().update(frame)
        box, mask = self.box._replace(x=self.box.x + self.count - 1), frame[..., 0] > 128
        return otbrun.Estimate(box, 0.25 if 3 <= self.count <= 7 else 1, lost=self.count in (6, 7), mask=mask)


class Slow(Still):
    def update(self, frame):
        time.sleep(0 if Path("open").exists() else 0.5)
        return super().update(frame)
