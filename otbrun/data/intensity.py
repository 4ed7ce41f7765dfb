"""Converting images of more than 8 bits to 8-bit frames, by one linear mapping for a whole sequence."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Frame

SAMPLE_FRAME_COUNT = 32


class IntensityRange(NamedTuple):
    """The pixel values that are mapped to 0 and to 255. Values outside the range are clipped."""

    low: float
    high: float

    @classmethod
    def measure(cls, images: Iterable[NDArray[Any]]) -> IntensityRange:
        """Return the range that `images` use, or `FULL_16_BIT_RANGE` if they use at least half of it.

        Thermal and scientific cameras often use only a few hundred of the 65,536 values.
        """
        import cv2

        # The median filter removes dead and hot pixels.
        filtered = (cv2.medianBlur(image.astype(np.float32), 3) for image in images)
        finite = (values for image in filtered if (values := image[np.isfinite(image)]).size)
        extremes = [float(extreme) for values in finite for extreme in (values.min(), values.max())]
        low = min(extremes, default=0)
        high = max(extremes, default=0)
        if low >= 0 and high <= 65535 and (high - low >= 65535 / 2 or high == low):
            return FULL_16_BIT_RANGE
        return cls(low, high if high > low else low + 1)

    def convert(self, image: NDArray[Any]) -> Frame:
        if self == FULL_16_BIT_RANGE and image.dtype == np.uint16:
            return (image >> 8).astype(np.uint8)
        scaled = (image.astype(np.float32) - self.low) * (255 / (self.high - self.low))
        return np.rint(np.fmin(np.fmax(scaled, 0), 255)).astype(np.uint8)


FULL_16_BIT_RANGE = IntensityRange(0, 65535)


def select_sample_indices(frame_count: int) -> range:
    """Return the evenly spaced frames from which a sequence's `IntensityRange` is measured."""
    return range(0, frame_count, max(1, -(-frame_count // SAMPLE_FRAME_COUNT)))


class FrameConverter:
    """Converts the arrays of one sequence to frames. The first 16-bit array sets the `IntensityRange` for all."""

    def __init__(self) -> None:
        self._intensity_range: IntensityRange | None = None

    def convert(self, image: Any) -> Frame:
        """`image` has 8 or 16 bits, and is grey (H x W), RGB (H x W x 3) or RGBA (H x W x 4)."""
        pixels = np.atleast_3d(image)
        has_valid_shape = pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4) and pixels.size
        if pixels.dtype not in (np.uint8, np.uint16) or not has_valid_shape:
            raise OtbrunError(
                f"a frame is {pixels.dtype} of shape {np.shape(image)}; pass uint8 of shape (height, width, 3)"
            )
        pixels = pixels[..., :3]
        if pixels.dtype == np.uint16:
            self._intensity_range = self._intensity_range or IntensityRange.measure([pixels])
            pixels = self._intensity_range.convert(pixels)
        return np.ascontiguousarray(pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels)
