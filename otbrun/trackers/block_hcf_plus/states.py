"""The target's three states (visible, partly hidden, lost), and the transitions between them.

| state         | the box                  | the filters | the appearance memory           |
|---------------|--------------------------|-------------|---------------------------------|
| visible       | follows the target       | updated     | updated                         |
| partly hidden | follows, at a fixed size | updated     | frozen                          |
| lost          | stays where it was       | frozen      | frozen, and used for the search |
"""

from enum import IntEnum

import torch
from torch import Tensor


class Status(IntEnum):
    VISIBLE = 0
    PARTLY_HIDDEN = 1
    LOST = 2


class Evidence(IntEnum):
    """How well the best detection in a frame matches the target."""

    WHOLE = 0
    """The target is recognised, and no half of it is hidden."""
    PART = 1
    """The target is recognised, but at least one half of it is hidden."""
    FAINT = 2
    """The detection resembles the target, but too weakly to be recognised."""
    CUT = 3
    """As FAINT, but just after a cut to another shot, when being near the last position is no evidence."""
    NOTHING = 4


_VISIBLE, _PARTLY_HIDDEN, _LOST = Status
TRANSITIONS = {
    #                WHOLE     PART            FAINT           CUT    NOTHING
    _VISIBLE:       (_VISIBLE, _PARTLY_HIDDEN, _PARTLY_HIDDEN, _LOST, _LOST),
    _PARTLY_HIDDEN: (_VISIBLE, _PARTLY_HIDDEN, _PARTLY_HIDDEN, _LOST, _LOST),
    _LOST:          (_VISIBLE, _PARTLY_HIDDEN, _LOST,          _LOST, _LOST),
}  # fmt: skip


def transition_table(device: torch.device) -> Tensor:
    """`TRANSITIONS` as a tensor, to be indexed by each target's status and evidence."""
    return torch.tensor([TRANSITIONS[status] for status in Status], device=device)


def weigh_evidence(is_recognised: Tensor, is_resembled: Tensor, is_partly_hidden: Tensor, is_cut: Tensor) -> Tensor:
    """Each target's `Evidence`. All tensors have shape N."""
    if_recognised = torch.where(is_partly_hidden, Evidence.PART, Evidence.WHOLE)
    if_resembled = torch.where(is_cut, Evidence.CUT, Evidence.FAINT)
    return torch.where(is_recognised, if_recognised, torch.where(is_resembled, if_resembled, Evidence.NOTHING))
