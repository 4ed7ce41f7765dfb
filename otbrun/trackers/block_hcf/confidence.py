"""The confidence that block-hcf reports: the peak response divided by its running mean."""

import torch
from torch import Tensor

from otbrun.trackers.block_hcf.settings import Confidence
from otbrun.vision.correlation import gaussian, mean_side, taper_on_response


class PeakMeter:
    def __init__(self, settings: Confidence, grid: int, device: torch.device) -> None:
        self._settings = settings
        self._taper = taper_on_response(grid, device).clamp_min(settings.min_taper)

    def untapered(self, response: Tensor) -> Tensor:
        """`response` (N x grid x grid) divided by the Hann window, which weakens targets near the window's edge."""
        return response / self._taper

    def peak_response(self, untapered: Tensor, shift: Tensor, relative_size: Tensor) -> Tensor:
        """N: the highest response near the target's estimated position. `shift` and `relative_size` are N x 2."""
        return highest_near(untapered, shift, self._settings.peak_radius * mean_side(relative_size))

    def learn(self, usual_peak: Tensor, peak_response: Tensor, age: Tensor, occluded: Tensor) -> None:
        """Update the running mean `usual_peak` in place, more slowly under occlusion. All tensors have shape N."""
        share = torch.where(occluded, self._settings.occluded_share, 1)
        usual_peak.lerp_(peak_response.clamp_min(1e-6), running_mean_rate(age, self._settings.rate) * share)


def highest_near(response: Tensor, shift: Tensor, radius: Tensor) -> Tensor:
    """N: the maximum of `response` (N x grid x grid) within 1.18 `radius` of `shift` (both N x 2).

    A Gaussian falls to half of its height at 1.18 sigma.
    """
    grid = response.shape[-1]
    return (response * (gaussian(grid, shift, radius.clamp_min(1 / grid)) > 0.5)).amax((1, 2))


def running_mean_rate(age: Tensor, rate: float) -> Tensor:
    """The update rate that gives an arithmetic mean over the first frames, and later a moving average at `rate`."""
    return (1 / age).clamp_min(rate)
