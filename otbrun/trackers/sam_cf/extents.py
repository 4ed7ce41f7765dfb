"""Removing small fragments from masks, and finding their bounding boxes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from otbrun.vision.boxes import Boxes
from otbrun.vision.patches import cell_centres

_PIXELS_PER_LOGIT = 4


def without_specks(logits: Tensor, min_part: float) -> Tensor:
    """Remove from each mask (... x side x side) the parts with less than `min_part` of the largest part's area.

    Two parts count as separate if an empty row or column lies between them. Connected components would need a loop that
    depends on the data, which a CUDA graph cannot record.
    """
    area = (logits > 0).float()
    columns, rows = _in_large_stretch(area.sum(-2), min_part), _in_large_stretch(area.sum(-1), min_part)
    return torch.where(rows[..., :, None] & columns[..., None, :], logits, logits.clamp_max(-1))


def extents(logits: Tensor, window: Boxes) -> tuple[Boxes, Tensor]:
    """The bounding boxes (N x K x 2) in the frame's pixels, and whether each mask is non-empty (N x K).

    `logits` is N x K x side x side, and covers `window`.
    """
    profiles = torch.stack([logits.amax(-2), logits.amax(-1)], dim=-2)
    count = _PIXELS_PER_LOGIT * logits.shape[-1]
    is_inside = F.interpolate(profiles.flatten(0, 1), count, mode="linear").unflatten(0, logits.shape[:2]) > 0
    places = cell_centres(count, logits.device)
    first, last = torch.where(is_inside, places, 0.5).amin(-1), torch.where(is_inside, places, -0.5).amax(-1)
    centre, size = (first + last) / 2, (last - first).clamp_min(0) + 1 / count
    scale = window.size[:, None]
    return Boxes(window.centre[:, None] + centre * scale, size * scale), is_inside.any(-1).all(-1)


def _in_large_stretch(areas: Tensor, min_part: float) -> Tensor:
    """Whether each row is in a large enough run of non-empty rows. `areas` (... x side) is the mask's area per row.

    Columns are handled in the same way.
    """
    stretch = (areas == 0).cumsum(-1)  # numbers the runs: each empty row starts a new one
    totals = areas.new_zeros(*areas.shape[:-1], areas.shape[-1] + 1).scatter_add_(-1, stretch, areas)
    return totals.gather(-1, stretch) >= min_part * totals.amax(-1, keepdim=True)
