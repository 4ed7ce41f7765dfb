"""Sums over many boxes at once, from an integral image. Boxes are rows of centre x, centre y, width and height."""

import cv2
import numpy as np

from otbrun.vision.superpixels import Array


class Integral:
    def __init__(self, image: Array) -> None:
        """`image` is side x side, or side x side x channels. Pixels outside the image count as zero."""
        self._side = len(image)
        self._sums = cv2.integral(image.astype(np.float32, copy=False), sdepth=cv2.CV_32F).reshape(
            (len(image) + 1) ** 2, -1
        )

    def grid_sums(self, boxes: Array, columns: int, rows: int) -> tuple[Array, Array]:
        """Divide each box (boxes x 4) into a grid, and sum the image over each cell.

        Returns the sums (boxes x rows x columns x channels), and each box's area after rounding its edges to pixels.
        """
        xs = np.rint(boxes[:, :1] + boxes[:, 2:3] * (np.arange(columns + 1) / columns - 0.5)).astype(np.intp)
        ys = np.rint(boxes[:, 1:2] + boxes[:, 3:] * (np.arange(rows + 1) / rows - 0.5)).astype(np.intp)
        corners = self._sums.take(
            ys.clip(0, self._side)[:, :, None] * (self._side + 1) + xs.clip(0, self._side)[:, None], 0
        )
        strips = corners[:, 1:] - corners[:, :-1]
        return strips[:, :, 1:] - strips[:, :, :-1], (xs[:, -1] - xs[:, 0]) * (ys[:, -1] - ys[:, 0])
