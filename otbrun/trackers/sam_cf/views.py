"""What `otbrun inspect` shows of SAM's mask and of its weight in the reported box."""

from torch import Tensor

from otbrun.core.views import Chart, Map, Views
from otbrun.trackers.correlation.views import box_of
from otbrun.trackers.sam_cf.fusion import Verdict
from otbrun.trackers.sam_cf.masks import Mask
from otbrun.trackers.sam_cf.settings import MaskChoice
from otbrun.vision.boxes import Boxes


def mask_views(mask: Mask, filter_box: Boxes, settings: MaskChoice) -> Views:
    return {
        "SAM's mask": Map(mask.logits[0].sigmoid().cpu().numpy(), box_of(*mask.window), (0, 1)),
        "filter's box": box_of(*filter_box),
        "mask's box": box_of(*mask.box),
        "the mask": Chart(
            {"quality": float(mask.quality), "overlap with the expected box": float(mask.overlap)},
            {"good above": settings.good_above, "sure above": settings.sure_above},
        ),
    }


def fusion_views(verdict: Tensor, share: Tensor) -> Views:
    return {
        "the mask's part in the box": Chart(
            {"share": float(share), "takes over": float(verdict == Verdict.TAKES_OVER)}
        ),
    }
