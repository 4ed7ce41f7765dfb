"""sam-cf's settings: those of block-hcf-plus, which is its filter, and its own. See configs/sam-cf.yaml."""

from typing import Literal

from pydantic import Field

from otbrun.core.config import NonNegative, Positive, Settings, Share
from otbrun.trackers.block_hcf_plus.settings import BlockHcfPlusSettings
from otbrun.trackers.correlation.settings import Multiple


class Sam(Settings):
    checkpoint: Literal["tiny", "small", "base-plus", "large"]
    weights: str | None
    input_size: int = Field(ge=128, le=1024, multiple_of=32)
    context: Multiple
    min_window: Positive
    memory_slots: int = Field(ge=2, le=7)
    memory_stride: int = Field(ge=1, le=100)
    every: int = Field(ge=1, le=10_000)
    steady_above: Share


class MaskChoice(Settings):
    min_part: Share
    calibration: Share
    overlap_weight: NonNegative
    good_above: Share
    sure_above: Share
    conflict_below: Share
    min_support: NonNegative
    partial_below: Share


class Fusion(Settings):
    rate: Share
    even_lead: float = Field(ge=-1, le=1)
    steepness: NonNegative


class Feedback(Settings):
    enabled: bool
    from_share: float = Field(ge=0, lt=1)
    eta: Share
    memory_margin: Multiple | None


class SamCfSettings(BlockHcfPlusSettings):
    sam: Sam
    mask_choice: MaskChoice
    fusion: Fusion
    feedback: Feedback
