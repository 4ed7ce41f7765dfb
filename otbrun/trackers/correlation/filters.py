"""A correlation filter on each layer, as in HCF (Ma et al., ICCV 2015), for the whole target and any parts of it.

N is the number of targets. Sizes and shifts are N x 2, as fractions of the search window. A shift is measured from the
window's centre.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.trackers.correlation.features import Maps
from otbrun.trackers.correlation.settings import CorrelationSettings, WindowLimits
from otbrun.vision.correlation import Filter, hann, label_spectrum, mean_side, response_map, taper

type Filters = dict[str, Filter]
"""For each layer, N x filters. The whole target's filter comes first, followed by one for each part."""
_PIXELS_PER_GRID_CELL, _SMALLEST_GRID = 4, 32  # as fine as VGG's conv3, the finest layer


class Part(NamedTuple):
    """A region of the target, in units of the target's size."""

    centre: tuple[float, float]
    size: tuple[float, float]


_WHOLE = Part((0, 0), (1, 1))


class FilterBank:
    def __init__(
        self,
        settings: CorrelationSettings,
        limits: WindowLimits,
        device: torch.device,
        parts: Sequence[Part] = (),
        layers_with_parts: Collection[str] = (),
    ) -> None:
        self._settings, self._limits, self._layers = settings, limits, settings.used_layers
        self._part_centres, self._part_sizes = torch.tensor(
            [_WHOLE, *parts], dtype=torch.float32, device=device
        ).unbind(1)
        self._counts = {name: 1 + len(parts) if name in layers_with_parts else 1 for name in self._layers}
        self.grid = max(settings.input_size // _PIXELS_PER_GRID_CELL, _SMALLEST_GRID)
        """Every response map has `grid` x `grid` cells."""

    def start(self, features: Maps, relative_size: Tensor) -> Filters:
        sigma, no_shift = self._settings.sigma * mean_side(relative_size)[:, None], torch.zeros_like(relative_size)
        return {
            name: self._fit(name, layer, label_spectrum(layer.shape[-1], sigma), relative_size, no_shift)
            for name, layer in features.items()
        }

    def respond(
        self, filters: Filters, features: Maps, regularisation: float, relative_regularisation: float = 0
    ) -> Maps:
        """The responses: for each layer, N x filters x grid x grid.

        In W = A / (B + lambda), lambda is `regularisation` + `relative_regularisation` * mean(B).
        """
        responses = {}
        for name, layer in features.items():
            lambda_: Tensor | float = regularisation
            if relative_regularisation:
                lambda_ += relative_regularisation * filters[name].energy.mean((2, 3), keepdim=True)
            spectrum = torch.fft.rfft2(layer * taper(layer.shape[-1], layer.device))
            responses[name] = response_map(filters[name].respond(spectrum[:, None], lambda_), self.grid)
        return responses

    def whole_response(self, responses: Maps) -> Tensor:
        """N x grid x grid: the whole target's response, as a weighted mean over the layers.

        HCF's paper describes a coarse-to-fine search, but its code also uses a weighted sum.
        """
        total = sum(layer.weight for layer in self._layers.values())
        return add_up(layer.weight / total * responses[name][:, 0] for name, layer in self._layers.items())

    def learn(self, filters: Filters, features: Maps, relative_size: Tensor, shift: Tensor, rates: Tensor) -> None:
        """Update the filters in place, with the target at `shift`. `rates` (N x filters) are the learning rates."""
        for name, layer_filters in filters.items():
            sample = self._fit(name, features[name], layer_filters.label, relative_size, shift)
            layer_filters.learn(sample, rates[:, : self._counts[name]])

    def _fit(self, name: str, features: Tensor, label: Tensor, relative_size: Tensor, shift: Tensor) -> Filter:
        """Fit filters to one frame. Each has its own Hann window, but all of them peak at the whole target's centre."""
        count, relative_size, settings = self._counts[name], relative_size[:, None], self._settings
        window_over_target = settings.train_window or 1 / relative_size  # null means the whole search window
        extents = window_over_target * relative_size * self._part_sizes[:count]
        centres = shift[:, None] + relative_size * self._part_centres[:count]
        windows = hann(features.shape[-1], centres, extents.clamp(self._limits.min_train_share, 1))
        return Filter.fit(label, features[:, None] * windows[:, :, None], shift[:, None])


def add_up(tensors: Iterable[Tensor]) -> Tensor:
    """Like `sum`, but saves one tensor operation by not starting from 0."""
    return reduce(torch.add, tensors)
