"""The tracker of Chu et al.'s Figure 1, for N targets at once. Section numbers refer to their paper."""

from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.core.box import Box
from otbrun.core.views import Views
from otbrun.trackers.base import Runtime
from otbrun.trackers.batching.model import Stage, StepOutput
from otbrun.trackers.block_hcf import blocks
from otbrun.trackers.block_hcf.confidence import PeakMeter
from otbrun.trackers.block_hcf.settings import BlockHcfSettings
from otbrun.trackers.block_hcf.views import occlusion_views
from otbrun.trackers.correlation import windows
from otbrun.trackers.correlation.features import Channels, FeatureExtractor, Maps
from otbrun.trackers.correlation.filters import FilterBank, Filters, add_up
from otbrun.trackers.correlation.views import search_views
from otbrun.vision.correlation import find_peak, gaussian, mean_side
from otbrun.vision.patches import Frames


class State(NamedTuple):
    centre: Tensor
    """N x 2, in pixels. So are `size` and `window_size`, which never change."""
    size: Tensor
    window_size: Tensor
    relative_size: Tensor
    """N x 2: `size` as a fraction of the window."""
    age: Tensor
    """N: the number of frames seen."""
    usual_peak: Tensor
    channels: dict[str, Channels]
    filters: Filters
    history: blocks.History


class BlockHcf:
    def __init__(self, settings: BlockHcfSettings, runtime: Runtime) -> None:
        device = torch.device(runtime.device)
        self._settings, self.input_size = settings, settings.input_size
        self._block_layers = settings.block_layers
        self._extractor = FeatureExtractor(settings, runtime, settings.subtract_mean)
        self._bank = FilterBank(settings, settings.window_limits, device, blocks.BLOCKS, self._block_layers)
        self._meter = PeakMeter(settings.confidence, self._bank.grid, device)
        self._is_inspected = runtime.is_inspected
        self._views: Views = {}

    def first_window_size(self, box: Box, frame_shape: tuple[int, ...]) -> tuple[float, float]:
        return windows.first_window_size(box, frame_shape, self._settings.search, self._settings.window_limits)

    def start(self, frames: Frames, centre: Tensor, size: Tensor, window_size: Tensor) -> State:
        """Section 2.1: train the five filters on the first frame."""
        choice = self._settings.channel_choice
        relative_size = windows.size_in_window(size, window_size, self._settings.window_limits)
        maps = self._extractor.network_maps(frames, centre, window_size)
        region = choice.region * relative_size.clamp_min(choice.min_target_share)
        channels = self._extractor.choose_channels(maps, region, choice.preference_power)
        filters = self._bank.start(self._extractor.features(maps, channels), relative_size)
        ones = centre.new_ones(len(centre))
        # Frame 1 has no response, so its S and both of its ratios are taken as 1.
        history = blocks.History(centre.new_ones(len(centre), self._settings.warmup), torch.ones_like(centre))
        return State(centre, size, window_size, relative_size, ones.long(), ones, channels, filters, history)

    def stages(self) -> list[Stage[State]]:
        return []

    def step(self, state: State, frames: Frames) -> StepOutput:
        """Track one frame.

        A shift (N x 2) is the target's offset from the centre of the search window, as a fraction of the window.
        """
        settings, past_warmup = self._settings, state.age >= self._settings.warmup
        maps = self._extractor.network_maps(frames, state.centre, state.window_size)
        features = self._extractor.features(maps, state.channels)
        responses = self._bank.respond(state.filters, features, settings.regularisation)

        # Section 1: HCF locates the target with the whole filter.
        whole_response = self._bank.whole_response(responses)
        shift = find_peak(whole_response)
        peak_response = self._meter.peak_response(self._meter.untapered(whole_response), shift, state.relative_size)
        if self._is_inspected:
            self._views = search_views(
                state.centre, state.window_size, whole_response / state.usual_peak[:, None, None]
            )

        occluded_blocks = past_warmup.new_zeros(len(shift), 4)
        if settings.blocks:
            # Section 2.2: is the target occluded, and where? S is a filter's highest response on the deepest
            # layer, within the region around the whole filter's peak.
            region = self._block_search_region(shift, state.relative_size)
            scores = (responses[self._block_layers[0]] * region).amax((2, 3))
            if self._is_inspected:
                self._views = {**self._views, **occlusion_views(scores, state.history, settings)}
            occluded_blocks = blocks.detect_occlusion(scores, state.history, past_warmup, settings)

            # Section 2.4: under occlusion, the best blocks locate the target instead of the whole filter.
            block_shifts = find_peak(self._block_responses(responses) * region)
            fused_shift = blocks.fuse_positions(block_shifts, scores[:, 1:], settings.fused_blocks)
            shift = torch.where(occluded_blocks.any(1, keepdim=True), fused_shift, shift)
        centre, shift = windows.moved(state.centre, shift, state.window_size, frames.size)

        # Section 2.3: update only the filters that are not occluded.
        rates = blocks.learning_rates(occluded_blocks, past_warmup, settings)
        self._bank.learn(state.filters, features, state.relative_size, shift, rates)

        # The paper has no confidence and never declares a target lost. This confidence does not affect the boxes.
        confidence, lost = peak_response / state.usual_peak, torch.zeros_like(past_warmup)
        self._meter.learn(state.usual_peak, peak_response, state.age, occluded_blocks.any(1))
        state.centre.copy_(centre)
        state.age.add_(1)
        return StepOutput(centre, state.size, state.window_size, confidence, lost, occluded_blocks)

    def inspect(self) -> Views:
        return self._views

    def _block_search_region(self, whole_shift: Tensor, relative_size: Tensor) -> Tensor | float:
        """N x 1 x grid x grid: Gaussian weights that keep each block's peak near the whole filter's peak.

        Returns 1 if `block_region` is null.
        """
        if not (sigma := self._settings.block_region):
            return 1.0
        return gaussian(self._bank.grid, whole_shift, sigma * mean_side(relative_size))[:, None]

    def _block_responses(self, responses: Maps) -> Tensor:
        """N x 4 x grid x grid: each block's response, summed over its layers."""
        layers = self._settings.layers
        return add_up(layers[name].weight * responses[name][:, 1:] for name in self._block_layers)
