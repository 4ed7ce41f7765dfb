"""What `otbrun inspect` shows of the scores that decide whether the target is visible, partly hidden or lost."""

from torch import Tensor

from otbrun.core.tracker import BLOCKS
from otbrun.core.views import Chart, Views
from otbrun.trackers.block_hcf_plus.settings import Occlusion
from otbrun.trackers.block_hcf_plus.sighting import Scores, Sighting
from otbrun.trackers.correlation.views import named, search_views


def sighting_views(seen: Sighting, usual: Scores, status: Tensor, settings: Occlusion) -> Views:
    strength, visibility = seen.scores.over(usual)
    return {
        **search_views(*seen.window, seen.response / usual.peak_response[..., None]),
        "status: 0 is visible, 1 partly hidden, 2 lost": Chart({"status": float(status)}, limits=(0, 2)),
        "recognition": Chart(
            {
                "confidence": float(seen.confidence),
                "peak response, over the usual one": float(strength),
                "similarity of colours": float(seen.colour_similarity),
            },
            {"lost below": settings.lost_below, "found above": settings.found_above},
        ),
        "each block's visibility": Chart(
            named(BLOCKS, visibility / visibility.amax().clamp(1e-3, 1)), {"hidden below": settings.hidden_below}
        ),
    }
