"""Section 2 of the paper: the four blocks, the occlusion test, the selective update and the fusion of positions.

N is the number of targets. Blocks are always in the order top, bottom, left, right.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.trackers.block_hcf.settings import BlockHcfSettings
from otbrun.trackers.correlation.filters import Part

BLOCKS = (
    Part(centre=(0, -0.25), size=(1, 0.5)),
    Part(centre=(0, 0.25), size=(1, 0.5)),
    Part(centre=(-0.25, 0), size=(0.5, 1)),
    Part(centre=(0.25, 0), size=(0.5, 1)),
)


class History(NamedTuple):
    """The values from earlier frames that the occlusion test needs."""

    whole_scores: Tensor
    """N x `warmup`: the whole filter's score S in the most recent frames, oldest first."""
    ratios: Tensor
    """N x 2: R^v and R^h in the previous frame."""


def score_ratios(block_scores: Tensor) -> Tensor:
    """Section 2.1: R^v = S_top / S_bottom and R^h = S_left / S_right. From N x 4 to N x 2."""
    top, bottom, left, right = block_scores.clamp_min(1e-6).unbind(1)
    return torch.stack([top / bottom, left / right], dim=1)


def is_disturbed(whole_score: Tensor, earlier_scores: Tensor, clear_rank: int) -> Tensor:
    """Section 2.2, first stage: whether at least `clear_rank` of `earlier_scores` (N x warmup) exceed S (N)."""
    return (earlier_scores > whole_score[:, None]).sum(1) >= clear_rank


def weakened_blocks(ratio_changes: Tensor, theta1: float, theta2: float) -> Tensor:
    """Section 2.2, second stage: from V^v and V^h (N x 2) to the blocks whose score has fallen (N x 4)."""
    vertical, horizontal = ratio_changes.unbind(1)
    return torch.stack([vertical < theta2, vertical > theta1, horizontal < theta2, horizontal > theta1], dim=1)


def detect_occlusion(scores: Tensor, history: History, past_warmup: Tensor, settings: BlockHcfSettings) -> Tensor:
    """Section 2.2: the occluded blocks (N x 4), from S of the whole filter and of the blocks (N x 5).

    This also adds the current frame to `history`, in place.
    """
    whole_score, ratios = scores[:, 0], score_ratios(scores[:, 1:])
    disturbed = is_disturbed(whole_score, history.whole_scores, settings.clear_rank)
    weakened = weakened_blocks(ratios / history.ratios, settings.theta1, settings.theta2)
    history.whole_scores.copy_(torch.cat([history.whole_scores[:, 1:], whole_score[:, None]], dim=1))
    history.ratios.copy_(ratios)
    return weakened & (disturbed & past_warmup)[:, None]


def learning_rates(occluded_blocks: Tensor, past_warmup: Tensor, settings: BlockHcfSettings) -> Tensor:
    """Section 2.3: the learning rate eta of each of the five filters (N x 5).

    Without occlusion, the whole filter is updated, and so are the blocks if `blocks_learn_when_clear` is set. Under
    occlusion, only the unoccluded blocks are updated. `occluded_blocks` is N x 4, and `past_warmup` is N.
    """
    occluded = occluded_blocks.any(1, keepdim=True)
    whole = settings.eta_clear * ~occluded
    blocks_when_clear = settings.eta_clear if settings.blocks_learn_when_clear else 0.0
    blocks = torch.where(occluded, settings.eta_occluded * ~occluded_blocks, blocks_when_clear)
    return torch.where(past_warmup[:, None], torch.cat([whole, blocks], dim=1), settings.eta_warmup)


def fuse_positions(block_shifts: Tensor, block_scores: Tensor, count: int) -> Tensor:
    """Section 2.4: the centroid (N x 2) of the positions (N x 4 x 2) that the `count` best blocks predict."""
    best = block_scores.topk(count).indices
    return block_shifts.gather(1, best[..., None].expand(-1, -1, 2)).mean(1)
