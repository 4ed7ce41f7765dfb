"""What `otbrun inspect` shows of the occlusion test."""

from torch import Tensor

from otbrun.core.tracker import BLOCKS
from otbrun.core.views import Chart, Views
from otbrun.trackers.block_hcf import blocks
from otbrun.trackers.block_hcf.settings import BlockHcfSettings
from otbrun.trackers.correlation.views import named


def occlusion_views(scores: Tensor, history: blocks.History, settings: BlockHcfSettings) -> Views:
    """Charts of section 2.2's two stages, from the five filters' S (N x 5) and the `history` before this frame."""
    rank = 1 + int((history.whole_scores[0] > scores[0, 0]).sum())
    ratio_changes = blocks.score_ratios(scores[:, 1:]) / history.ratios
    return {
        "S, each filter's score": Chart(named(("whole", *BLOCKS), scores)),
        "rank of the whole S among the last frames": Chart({"rank": rank}, {"clear up to": settings.clear_rank}),
        "V, the change in the ratio of two blocks' S": Chart(
            named(("top / bottom", "left / right"), ratio_changes),
            {"θ1": settings.theta1, "θ2": settings.theta2},
            (0, 2 * settings.theta1),
        ),
    }
