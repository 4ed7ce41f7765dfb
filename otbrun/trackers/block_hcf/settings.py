"""block-hcf's own settings. configs/block-hcf.yaml explains each."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from otbrun.core.config import Positive, Settings, Share
from otbrun.trackers.correlation.settings import CorrelationSettings, Layer, WindowLimits


class BlockLayer(Layer):
    blocks: bool = False


class ChannelChoice(Settings):
    region: Positive
    min_target_share: Annotated[float, Field(gt=0, le=1)]
    preference_power: float = Field(ge=0, le=16)


class Confidence(Settings):
    min_taper: Annotated[float, Field(gt=0, le=1)]
    peak_radius: Positive
    rate: Share
    occluded_share: Share


class BlockHcfSettings(CorrelationSettings):
    layers: Mapping[str, BlockLayer]
    channel_choice: ChannelChoice
    subtract_mean: bool
    window_limits: WindowLimits
    regularisation: float = Field(ge=1e-12, le=1e12)
    warmup: int = Field(ge=1, le=1000)
    eta_warmup: Share
    confidence: Confidence

    blocks: bool
    block_region: Annotated[float, Field(ge=0.01)] | None
    clear_rank: int = Field(ge=1)
    theta1: float = Field(gt=1)
    theta2: float = Field(gt=0, lt=1)
    fused_blocks: int = Field(ge=1, le=4)
    eta_occluded: Share
    blocks_learn_when_clear: bool

    @model_validator(mode="after")
    def _check_blocks(self) -> Self:
        if self.blocks and not self.block_layers:
            raise ValueError("blocks is true, but no weighted layer has block filters; set layers.NAME.blocks to true")
        if self.clear_rank > self.warmup:
            raise ValueError(
                f"clear_rank is {self.clear_rank}, so no frame could be judged occluded; set it to at most warmup"
            )
        return self

    @property
    def block_layers(self) -> list[str]:
        """The layers on which the blocks have filters, deepest first."""
        return [name for name in self.used_layers if self.blocks and self.layers[name].blocks]
