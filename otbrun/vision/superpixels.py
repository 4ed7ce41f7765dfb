"""SLIC superpixels and their HSI histograms."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from otbrun.core.tracker import Frame

type Array = NDArray[Any]


class Bins(NamedTuple):
    hue: int
    saturation: int
    intensity: int
    grey: int = 0
    """The number of intensity-only bins, for pixels whose chroma is below `min_chroma`, as in greyscale video."""
    min_chroma: float = 0
    max_saturation: float = 1
    """The saturation bins divide the range up to this."""

    @property
    def total(self) -> int:
        return self.grey + self.hue * self.saturation * self.intensity


def segment(image: Frame, count: float, compactness: float, iterations: int) -> Array:
    """The index of each pixel's superpixel, with about `count` superpixels in all."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    size = max(2, round(np.sqrt(lab.shape[0] * lab.shape[1] / count)))
    # OpenCV's 8-bit lightness runs to 255, not 100, so compactness is scaled to match. The a and b channels are not
    # scaled, so colour has less weight here than in standard SLIC.
    slic = cv2.ximgproc.createSuperpixelSLIC(lab, cv2.ximgproc.SLIC, size, 2.55 * compactness)
    slic.iterate(iterations)
    return slic.getLabels()


def histograms(image: Frame, labels: Array, bins: Bins, smoothing: float = 0) -> Array:
    """Superpixels x bins, each row summing to 1.

    `smoothing` is the sigma, in bins, of a Gaussian blur over the bins.
    """
    red, green, blue = (image >> 2).astype(np.int32).transpose(2, 0, 1)
    index = labels * bins.total + _bin_of_colour(bins)[red << 12 | green << 6 | blue]
    counts = np.bincount(index.ravel(), minlength=(labels.max() + 1) * bins.total).reshape(-1, bins.total)
    values = counts.astype(np.float32)
    if smoothing:
        values = values @ _smoothing_kernel(bins, smoothing)
    return values / np.maximum(values.sum(1, keepdims=True), 1e-6)


@cache
def _bin_of_colour(bins: Bins) -> Array:
    """A look-up table from a colour, with 6 bits per channel, to its bin. The grey bins come first."""
    red, green, blue = np.indices((64, 64, 64), np.float32).reshape(3, -1) * 4 + 1.5
    intensity = (red + green + blue) / 3
    chroma = intensity - np.minimum(np.minimum(red, green), blue)
    hue = np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue) / (2 * np.pi) % 1
    shape = bins.hue, bins.saturation, bins.intensity
    shares = hue, chroma / intensity / bins.max_saturation, intensity / 256
    index = np.ravel_multi_index(
        [(share * n).astype(int) for share, n in zip(shares, shape, strict=True)], shape, "clip"
    )
    return np.where(chroma < bins.min_chroma, intensity / 256 * bins.grey, bins.grey + index).astype(np.int32)


@cache
def _smoothing_kernel(bins: Bins, smoothing: float) -> Array:
    """Bins x bins: a Gaussian kernel on the HSI cylinder. The grey bins lie on the cylinder's axis."""
    hue, saturation, intensity = np.indices((bins.hue, bins.saturation, bins.intensity)).reshape(3, -1)
    around_axis = (saturation + 1) * np.exp(2j * np.pi * hue / bins.hue)
    coloured = np.stack([around_axis.real, around_axis.imag, intensity + 0.5], axis=1)
    grey = np.outer((np.arange(bins.grey) + 0.5) / bins.grey * bins.intensity, [0, 0, 1])
    positions = np.concatenate([grey, coloured])
    kernel = np.exp(-np.square(positions[:, None] - positions).sum(2) / (2 * smoothing**2))
    kernel[kernel < 1e-3] = 0  # denormal numbers are slow
    return (kernel / kernel.sum(1, keepdims=True)).astype(np.float32)
