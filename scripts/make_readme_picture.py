"""Writes the README's animation: python scripts/make_readme_picture.py docs/sam-cf.gif

The animation shows sam-cf on the demo's generated clip, as `otbrun render` draws it.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from otbrun.cli.main import main as otbrun
from otbrun.data.clip import demo_clip, save_sequence
from otbrun.data.footage import open_footage
from otbrun.report.appearance import Appearance
from otbrun.report.movie import drawn_frames
from otbrun.report.overlays import footage_scene
from otbrun.store.runs import Run

SIZE, EVERY, MILLISECONDS, COLOURS = (420, 280), 3, 100, 96


def main(out):
    with TemporaryDirectory() as scratch:
        clip, results = Path(scratch, "clip"), Path(scratch, "results")
        save_sequence(demo_clip(), clip)
        box = (clip / "groundtruth_rect.txt").read_text().split()[0]
        arguments = ["track", "--tracker=sam-cf", "--masks", f"--video={clip}", f"--box={box}", f"--results={results}"]
        otbrun(arguments, standalone_mode=False)
        appearance = Appearance(colours={"sam-cf": "#2fe36b"}).for_drawing(["sam-cf"])
        frames = list(drawn_frames(footage_scene(open_footage(clip), [Run(results / "sam-cf")], appearance)))[::EVERY]
    pictures = [Image.fromarray(frame).resize(SIZE, Image.Resampling.LANCZOS) for frame in frames]
    palette = pictures[0].quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *others = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(out, save_all=True, append_images=others, duration=MILLISECONDS, loop=0, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
