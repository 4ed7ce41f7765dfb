"""Detecting the target in one search window. The filters locate a box, and the appearance memory verifies it.

N is the number of targets. Boxes and windows are in the frame's pixels.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.trackers.base import Runtime
from otbrun.trackers.block_hcf_plus import memory
from otbrun.trackers.block_hcf_plus.memory import Appearance, Memory
from otbrun.trackers.block_hcf_plus.settings import WINDOW_LIMITS, BlockHcfPlusSettings
from otbrun.trackers.correlation import windows
from otbrun.trackers.correlation.features import Channels, FeatureExtractor, Maps
from otbrun.trackers.correlation.filters import FilterBank, Filters
from otbrun.vision.boxes import Boxes
from otbrun.vision.correlation import find_peak, gaussian, mean_side, taper_on_response
from otbrun.vision.patches import Frames

_REGULARISATION = 1e-4  # keeps a filter finite on a blank window
_LEAST_TAPER = 0.4  # dividing by smaller values of the Hann window would amplify the noise at the window's edge


class Scores(NamedTuple):
    peak_response: Tensor
    """N x 1."""
    similarity: Tensor
    """N x 4: the similarity to the memory of the box's top, bottom, left and right halves."""

    def over(self, usual: Scores) -> Scores:
        return Scores(self.peak_response / usual.peak_response, self.similarity / usual.similarity)


class Target(NamedTuple):
    """The appearance model of each target."""

    relative_size: Tensor
    """N x 2: the target's size in the filters, as a fraction of the search window."""
    channels: dict[str, Channels]
    filters: Filters
    first_filters: Filters
    memory: Memory
    usual: Scores
    """The running mean of the scores.

    Scores are divided by it, because some targets always score higher than others.
    """


class Sighting(NamedTuple):
    """The detection in one search window, before the appearance model is updated."""

    window: Boxes
    box: Boxes
    features: Maps
    appearance: Appearance
    response: Tensor
    """N x grid x grid, divided by the Hann window."""
    scores: Scores
    confidence: Tensor
    """N, from 0 to 1, like `colour_similarity`. The confidence is 1 when the scores reach their running means."""
    colour_similarity: Tensor
    hidden_blocks: Tensor
    """N x 4, for the top, bottom, left and right halves."""


class Observer:
    def __init__(self, settings: BlockHcfPlusSettings, runtime: Runtime) -> None:
        device = torch.device(runtime.device)
        self._settings, self.extractor = settings, FeatureExtractor(settings, runtime)
        self._bank = FilterBank(settings, WINDOW_LIMITS, device)
        self._taper = taper_on_response(self._bank.grid, device).clamp_min(_LEAST_TAPER)

    def start(self, frames: Frames, window: Boxes, box: Boxes) -> tuple[Target, Sighting]:
        """Learn the target from its first `box`, which is in the middle of `window`."""
        settings, maps = self._settings, self.extractor.network_maps(frames, *window)
        _, relative_size = in_window(box, window)
        region = (settings.train_window * relative_size).clamp_min(WINDOW_LIMITS.min_train_share)
        # With this power, the channels that are kept are those with the most energy once they are weighted.
        channels = self.extractor.choose_channels(maps, region, preference_power=2 * settings.channel_weighting)
        filters = self._bank.start(self.extractor.features(maps, channels), relative_size)
        target = Target(
            relative_size=relative_size,
            channels=channels,
            filters=filters,
            first_filters=filters,
            memory=memory.start(self._appearance(maps, frames, window, box), settings.occlusion.memory_slots),
            usual=Scores(*relative_size.new_ones(len(relative_size), 5).split([1, 4], dim=1)),
        )
        return target, self._sighting(target, maps, frames, window, box.size)

    def look(self, target: Target, frames: Frames, window: Boxes, size: Tensor) -> Sighting:
        """Detect a box of `size` (N x 2) in `window`, with one pass of each network."""
        return self._sighting(target, self.extractor.network_maps(frames, *window), frames, window, size)

    def train_filters(self, target: Target, seen: Sighting, eta: Tensor) -> None:
        """Update the filters with the box in `seen`. `eta` (N) is the learning rate."""
        shift, _ = in_window(seen.box, seen.window)
        self._bank.learn(target.filters, seen.features, target.relative_size, shift, eta[:, None])

    def _sighting(self, target: Target, maps: Maps, frames: Frames, window: Boxes, size: Tensor) -> Sighting:
        settings, features = self._settings, self.extractor.features(maps, target.channels)
        shift, peak_response, response = self._locate(target, features)
        centre, _ = windows.moved(window.centre, shift, window.size, frames.size)
        box = Boxes(centre, size)

        appearance = self._appearance(maps, frames, window, box)
        scores = Scores(peak_response, memory.similarity_of_halves(target.memory, appearance, settings.judged_layer))
        strength, visibility = scores.over(target.usual)
        # Rotation and blur lower the similarity of all halves together. An occluder lowers some more than others.
        has_faded = visibility < settings.occlusion.hidden_below * visibility.amax(1, keepdim=True).clamp_max(1)
        return Sighting(
            window=window,
            box=box,
            features=features,
            appearance=appearance,
            response=response,
            scores=scores,
            confidence=(strength[:, 0].clamp(0, 1) + visibility.mean(1).clamp(0, 1)) / 2,
            colour_similarity=memory.similarity_of_colours(target.memory, appearance.colours),
            hidden_blocks=has_faded | self._outside_frame(box, frames),
        )

    def _locate(self, target: Target, features: Maps) -> tuple[Tensor, Tensor, Tensor]:
        """The target's shift in the window (N x 2), the response there (N x 1), and the whole response."""
        settings = self._settings
        filters = {
            name: recent.blend(target.first_filters[name], settings.first_frame_share)
            for name, recent in target.filters.items()
        }
        responses = self._bank.respond(filters, features, _REGULARISATION, settings.relative_regularisation)
        response = weighted = self._bank.whole_response(responses)
        if settings.motion_sigma:  # a prior that favours short moves
            spread = settings.motion_sigma * mean_side(target.relative_size)
            weighted = response * gaussian(self._bank.grid, torch.zeros_like(spread), spread)
        untapered = response / self._taper
        peak_response = untapered.flatten(1).gather(1, weighted.flatten(1).argmax(1, keepdim=True))
        return find_peak(weighted), peak_response, untapered

    def _appearance(self, maps: Maps, frames: Frames, window: Boxes, box: Boxes) -> Appearance:
        place = in_window(box, window)
        cells = {name: memory.cell_features(maps[name], *place) for name in self._settings.memory_layers}
        return Appearance(cells, memory.colours(frames, *box))

    def _outside_frame(self, box: Boxes, frames: Frames) -> Tensor:
        """N x 4: whether the centre of the top, bottom, left and right half is outside the frame."""
        left, top = (box.centre < box.size / 4).unbind(1)
        right, bottom = (frames.size - box.centre < box.size / 4).unbind(1)
        return torch.stack([top, bottom, left, right], dim=1)


def in_window(box: Boxes, window: Boxes) -> tuple[Tensor, Tensor]:
    """The box's shift from the window's centre, and its size. Both are N x 2, as fractions of the window."""
    shift = ((box.centre - window.centre) / window.size).clamp(-0.5, 0.5)
    return shift, windows.size_in_window(box.size, window.size, WINDOW_LIMITS)
