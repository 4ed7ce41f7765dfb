"""Six bundled photographs, for calibrating networks and generating clips. CREDITS.md names their authors."""

from pathlib import Path

import cv2
import numpy as np

from otbrun.core.tracker import Frame

PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png", "camera.png")


def photo(name: str) -> Frame:
    image = cv2.imdecode(np.fromfile(Path(__file__).with_name(name), np.uint8), cv2.IMREAD_COLOR_RGB)
    assert image is not None
    return image
