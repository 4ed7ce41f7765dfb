"""Decoding ahead of the tracker."""

from collections.abc import Iterable
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread

from otbrun.core.tracker import Frame

_FRAMES_AHEAD = 3


class Reader:
    """Decodes a few frames ahead in a background thread. Targets that start on the same frame share one reader."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._queue: Queue[Frame | Exception | None] = Queue(_FRAMES_AHEAD)
        self._closed = False
        self._thread = Thread(target=self._decode, args=(frames,), daemon=True)
        self._thread.start()
        self.first = self.next()

    def _decode(self, frames: Iterable[Frame]) -> None:
        try:
            for frame in frames:
                self._queue.put(frame)
                if self._closed:
                    return
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)

    def next(self) -> Frame | Exception | None:
        return self._queue.get()

    def close(self) -> None:
        self._closed = True
        with suppress(Empty):
            while True:
                self._queue.get_nowait()
        self._thread.join()
