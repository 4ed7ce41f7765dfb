"""Estimating the target's scale and aspect ratio, by one Lucas-Kanade step on its features in each frame.

The features in the box are compared with a template. Projecting the difference onto the features' gradients with
respect to scale and aspect ratio gives the change in each.

N is the number of targets, and D is the number of features. In an N x 2 change, the columns are log scale and log
aspect ratio.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from otbrun.trackers.block_hcf_plus.settings import BlockHcfPlusSettings
from otbrun.trackers.correlation.features import Maps
from otbrun.vision.pooling import pool

# The five boxes that are sampled, as steps of log width and log height: unchanged, larger, wider, smaller, narrower.
_BOXES = ((0, 0), (1, 1), (1, -1), (-1, -1), (-1, 1))


class SizeState(NamedTuple):
    template: Tensor
    """N x 5 x D: a running mean of the features in the five boxes."""
    first_template: Tensor
    """N x 5 x D: the first frame's features. Without them, the running template would absorb each error of size."""
    total_change: Tensor
    """N x 2: the sum of the changes since the first frame."""


class SizeEstimator:
    def __init__(self, settings: BlockHcfPlusSettings, device: torch.device) -> None:
        self._settings, self._first_frame_share = settings.sizing, settings.first_frame_share
        self._box_factors = settings.sizing.context * (settings.sizing.step * torch.tensor(_BOXES, device=device)).exp()

    def start(self, features: Maps, relative_size: Tensor) -> SizeState:
        no_shift = torch.zeros_like(relative_size)
        sample = self.sample(features, no_shift, relative_size)
        return SizeState(sample, sample, no_shift)

    def sample(self, features: Maps, shift: Tensor, relative_size: Tensor) -> Tensor:
        """N x 5 x D: the features in the five boxes. `shift` and `relative_size` are N x 2 fractions of the window."""
        sizes = relative_size[:, None] * self._box_factors
        pooled = (pool(layer, shift, sizes, self._settings.grid).flatten(2) for layer in features.values())
        return torch.cat([F.normalize(each, dim=2) for each in pooled], dim=2)

    def update(self, state: SizeState, sample: Tensor, may_change: Tensor, eta: Tensor) -> Tensor:
        """Measure and damp the change of size, and update the template. Returns N x 2 factors for width and height.

        `may_change` (N) is false for targets whose size must stay fixed. `eta` (N) is the template's learning rate.
        """
        settings = self._settings
        change, fit = self._measure(state.template.lerp(state.first_template, self._first_frame_share), sample)
        # Rotation and deformation bias the measurement, and the errors would accumulate over frames. So a change away
        # from the first size is weighted by how well the template fits.
        is_towards_first_size = change * state.total_change < 0
        change *= torch.where(is_towards_first_size, 1, fit.clamp_min(0))
        change[:, 1] *= settings.aspect_rate
        change -= settings.pull * state.total_change
        change *= may_change[:, None]

        state.template.lerp_(sample, eta[:, None, None])
        state.total_change.add_(change)
        scale, aspect = change.unbind(1)
        return torch.stack([scale + aspect, scale - aspect], dim=1).exp()

    def anchor(self, state: SizeState, sample: Tensor, share: Tensor) -> None:
        """Blend a fraction `share` (N) of `sample` into both templates, so that a corrected size is not undone."""
        for template in (state.template, state.first_template):
            template.lerp_(sample, share[:, None, None])
        state.total_change.mul_(1 - share[:, None])

    def _measure(self, template: Tensor, sample: Tensor) -> tuple[Tensor, Tensor]:
        """The change (N x 2), and the cosine similarity of the template's and the sample's gradients (N x 2)."""
        template_gradient, sample_gradient = ((boxes[:, 1:3] - boxes[:, 3:]) / 2 for boxes in (template, sample))
        gradient = (template_gradient + sample_gradient) / 2
        # The template is projected onto the sample's gradient, and the sample onto the template's. Projecting the
        # template onto its own gradient would favour a smaller box, because its background has been averaged away.
        difference = (template[:, :1] * sample_gradient - sample[:, :1] * template_gradient).sum(2) / 2
        steps = difference / gradient.square().sum(2).clamp_min(1e-9)
        # The gradients are valid only between the sampled boxes, so the change is limited to one step.
        return self._settings.step * steps.clamp(-1, 1), F.cosine_similarity(template_gradient, sample_gradient, dim=2)
