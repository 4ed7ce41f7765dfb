"""Extracting the features of a search window for the correlation filters."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.trackers.base import Runtime
from otbrun.trackers.correlation.settings import CorrelationSettings
from otbrun.vision.backbones import weights
from otbrun.vision.backbones.base import Backbone, LoadRequest, Network
from otbrun.vision.backbones.integers import WEIGHT_LIMITS
from otbrun.vision.correlation import hann
from otbrun.vision.patches import Frames, normalise
from otbrun.vision.threads import Threaded

type Maps = dict[str, Tensor]
"""For each layer, N x channels x cells x cells."""


class Channels(NamedTuple):
    """The selected channels of one layer, and the weight of each. Both are N x selected channels."""

    indices: Tensor
    weights: Tensor


@lru_cache(maxsize=4)
def _loaded(backbone: Backbone, request: LoadRequest) -> Network:
    """Load a network, cached for the worker's next run.

    The name of the calibration file contains the weights' digest, so changed weights are loaded again.
    """
    return backbone.load(request)


class FeatureExtractor:
    def __init__(self, settings: CorrelationSettings, runtime: Runtime, subtract_mean: bool = True) -> None:
        self._settings, self._layers, device = settings, settings.used_layers, torch.device(runtime.device)
        most_threads = runtime.threads if runtime.device == "cpu" else 1
        self._networks: list[tuple[Threaded[Maps], int, bool]] = []
        self._scales: dict[str, float] = {}
        self._centred_layers: set[str] = set()
        for backbone, local, setting, input_size in settings.used_networks:
            path, layers = (
                weights.locate(backbone, local, setting),
                frozenset(backbone.layers.keys() & self._layers.keys()),
            )
            precision = runtime.precision[backbone.name]
            request = LoadRequest(path, weights.calibration(backbone, path), layers, input_size, precision, device)
            # Only integer networks take a whole batch on a CPU, because float rounding can depend on the batch size.
            takes_batches = backbone.is_light and precision in WEIGHT_LIMITS
            self._networks.append((Threaded(_loaded(backbone, request), most_threads), input_size, takes_batches))
            self._scales |= backbone.scales(request)
            if subtract_mean and not backbone.has_zero_mean_maps:
                self._centred_layers |= layers

    def network_maps(self, frames: Frames, centre: Tensor, window_size: Tensor) -> Maps:
        """All channels, from one pass of each network. `centre` and `window_size` are N x 2, in pixels."""
        maps: Maps = {}
        for network, input_size, takes_batches in self._networks:
            # A CPU takes one window at a time, so that the data fits its caches.
            rows = [slice(row, row + 1) for row in range(len(centre))] if centre.is_cpu else [slice(None)]
            images = [
                normalise(frames.rows(row).crop(centre[row], window_size[row], input_size, input_size)) for row in rows
            ]
            passes = [network(_joined(images))] if takes_batches else list(map(network, images))
            maps |= {name: _joined([each[name] for each in passes]) for name in passes[0] if name in self._layers}
        return maps

    def backbone_maps(self, images: Tensor) -> Maps:
        """The backbone's maps of `images` (N x 3 x height x width). It is convolutional, so any size is allowed."""
        network, _, _ = self._networks[0]
        return network(normalise(images))

    def choose_channels(self, maps: Maps, region: Tensor, preference_power: float) -> dict[str, Channels]:
        """Select each layer's channels from the first frame, in which the target is at the window's centre.

        `region` (N x 2) is the size of the area that counts as target, as a fraction of the window.
        """
        return {name: self._choose(name, maps[name], region, preference_power) for name in self._layers}

    def features(self, maps: Maps, channels: dict[str, Channels]) -> Maps:
        """The chosen channels, weighted, in float32."""
        features = {}
        for name, (indices, factors) in channels.items():
            cells = maps[name].shape[-1]
            # The networks keep channels last in memory, so gathering along that axis is the fast way.
            kept = maps[name].permute(0, 2, 3, 1).gather(3, indices[:, None, None].expand(-1, cells, cells, -1))
            kept = kept.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
            features[name] = kept * factors[..., None, None]
            if name in self._centred_layers:
                features[name] -= features[name].mean((2, 3), keepdim=True)
        return features

    def _choose(self, name: str, layer_map: Tensor, region: Tensor, preference_power: float) -> Channels:
        """Select the channels with the highest a * preference ** `preference_power`.

        A channel's preference for the target is a / (a + b), where a is its mean energy in `region`, and b is its mean
        energy in the whole window.
        """
        scale = self._scales.get(name, 1.0)
        energy = (layer_map.float() * scale).square()
        near_target = hann(layer_map.shape[-1], torch.zeros_like(region), region)[:, None]
        target_energy = (energy * near_target).sum((2, 3)) / near_target.sum((2, 3))
        preference = target_energy / (target_energy + energy.mean((2, 3)) + 1e-9)
        merit = preference**preference_power * target_energy
        index = merit.topk(self._layers[name].channels).indices.sort().values
        return Channels(index, preference.gather(1, index) ** self._settings.channel_weighting * scale)


def _joined(batches: list[Tensor]) -> Tensor:
    return torch.cat(batches) if len(batches) > 1 else batches[0]
