"""Writes the video that docs/track-your-video.md uses: python scripts/make_example_video.py clip.mp4

A face passes behind a post and leaves the picture. It comes back so much smaller that the trackers do not recognise it,
so the track needs a correction.
"""

import sys

import av
import numpy as np

from otbrun.core.box import Box
from otbrun.data.clip import HEIGHT, WIDTH, generate_clip

POST = Box(226, 60, 28, 160)


def main(out: str) -> None:
    leaving = [Box.around(70 + 5 * step, 160 + 35 * np.sin(step / 12), 56, 64) for step in range(110)]
    returning = [Box.around(-20 + 3 * step, 260, 21, 24) for step in range(70)]
    path = leaving + returning
    with av.open(out, "w") as container:
        stream = container.add_stream("libx264", rate=30)
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for each in generate_clip(path, [POST] * len(path)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(each.frame, "rgb24")))
        container.mux(stream.encode())


if __name__ == "__main__":
    main(sys.argv[1])
