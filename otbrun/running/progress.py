"""One progress display for all workers: a bar on a terminal, an occasional plain line in a log."""

import shutil
import sys
import time

from tqdm import tqdm

from otbrun.core.errors import say

_FORMAT = "{desc}: {percentage:3.0f}%{bar} {n}/{total} frames{postfix}, {remaining} left"
_LOG_EVERY_SECONDS = 15
_ERASE_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, title: str, frames: int, jobs: int) -> None:
        self._title, self._frames, self._jobs = title, frames, jobs
        self._done = self._tracked = self._finished = 0
        self._began = self._shown = time.monotonic()
        self._terminal = sys.stderr.isatty()

    @property
    def frames_left(self) -> int:
        return self._frames - self._done

    def advance(self, frames: int) -> None:
        self._done += frames
        self._tracked += frames
        if time.monotonic() - self._shown > (0.2 if self._terminal else _LOG_EVERY_SECONDS):
            self._show()

    def finish(self, untracked_frames: int) -> None:
        """Frames that a failed job never reached count as done, but not towards the speed."""
        self._done += untracked_frames
        self._finished += 1

    def tell(self, message: str) -> None:
        say(_ERASE_LINE + message if self._terminal else message)

    def close(self) -> None:
        self._show()
        if self._terminal:
            say("")

    def _show(self) -> None:
        self._shown = time.monotonic()
        elapsed = self._shown - self._began
        fps = self._tracked / max(elapsed, 1e-6)
        line = tqdm.format_meter(
            self._done,
            max(self._frames, self._done),
            elapsed,
            ncols=shutil.get_terminal_size().columns - 1 if self._terminal else None,
            prefix=self._title,
            rate=fps,
            bar_format=_FORMAT.replace("{bar}", "|{bar}|" if self._terminal else ","),
            postfix=f"{self._finished}/{self._jobs} done, {fps:.1f} fps",
        )
        if self._terminal:
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        else:
            say(line)
