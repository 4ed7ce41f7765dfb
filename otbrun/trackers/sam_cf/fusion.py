"""Judging SAM's mask, and weighting its box against the filter's box. N is the number of targets."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.trackers.block_hcf_plus.sighting import Sighting, in_window
from otbrun.trackers.sam_cf.masks import Mask
from otbrun.trackers.sam_cf.settings import Fusion, MaskChoice
from otbrun.vision.boxes import Boxes
from otbrun.vision.correlation import response_at


class Verdict(IntEnum):
    """How a mask is used."""

    REJECTED = 0
    """The mask has a low quality, or covers another object."""
    PARTIAL = 1
    """The mask covers only the visible part of an occluded target, while the box should cover the whole target."""
    USABLE = 2
    TAKES_OVER = 3
    """The filter has lost the target or drifted to another object, and the mask is still on the target."""


class Adjustment(NamedTuple):
    """The move and resize from the filter's box to the reported box. It is reused in the frames without SAM."""

    offset: Tensor
    """N x 2, as a fraction of the size of the filter's box. `log_factor` (N x 2) is the log of the ratio of sizes."""
    log_factor: Tensor

    @classmethod
    def between(cls, box: Boxes, wanted: Boxes) -> Adjustment:
        return cls((wanted.centre - box.centre) / box.size, (wanted.size / box.size).log())

    def scaled(self, share: Tensor) -> Adjustment:
        return Adjustment(self.offset * share[:, None], self.log_factor * share[:, None])

    def apply(self, box: Boxes) -> Boxes:
        return Boxes(box.centre + self.offset * box.size, box.size * self.log_factor.exp())


def judge(
    mask: Mask, expected: Boxes, colour_similarity: Tensor, seen: Sighting, filter_is_lost: Tensor, settings: MaskChoice
) -> Tensor:
    """N: each mask's `Verdict`. `colour_similarity` (N) compares the mask's box with the appearance memory."""
    if_together = torch.where(mask.quality > settings.good_above, Verdict.USABLE, Verdict.REJECTED)

    # SAM is often confident about a distractor. So to overrule the filter, a mask needs the target's colours and,
    # unless the filter is lost, a high enough filter response at its position.
    shift, _ = in_window(mask.box, seen.window)
    is_supported = response_at(seen.response, shift) >= settings.min_support * seen.scores.peak_response[:, 0]
    is_sure = mask.is_present & (mask.quality * colour_similarity.sqrt() > settings.sure_above)
    if_apart = torch.where(is_sure & (is_supported | filter_is_lost), Verdict.TAKES_OVER, Verdict.REJECTED)
    verdict = torch.where(filter_is_lost | (mask.overlap < settings.conflict_below), if_apart, if_together)

    area, share = mask.box.size.prod(1), settings.partial_below
    is_part_of_box = (area < share * expected.size.prod(1)) & (mask.box.shared_area(expected) > share * area)
    is_partial = is_part_of_box & seen.hidden_blocks.any(1) & (verdict != Verdict.REJECTED)
    return torch.where(is_partial, Verdict.PARTIAL, verdict)


def mask_share(lead: Tensor, mask: Mask, filter_box: Boxes, verdict: Tensor, settings: Fusion) -> Tensor:
    """N: the weight of the mask's box in the reported box, from 0 to 1.

    This also updates `lead` (N) in place. The lead is a running mean of the mask's quality minus the IoU between the
    mask's box and the filter's box.

    While the two boxes agree, their mean is more accurate than either. If a good mask keeps disagreeing, the target has
    probably changed shape, which the filter cannot follow, so the mask gets more weight.
    """
    is_usable = verdict >= Verdict.USABLE
    lead.lerp_(mask.quality - mask.box.overlap(filter_box), settings.rate * is_usable)
    share = (settings.steepness * (lead - settings.even_lead)).sigmoid()
    return torch.where(verdict == Verdict.TAKES_OVER, 1, share * is_usable)
