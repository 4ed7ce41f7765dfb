"""block-hcf-plus's own settings. configs/block-hcf-plus.yaml explains each."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from otbrun.core.config import NonNegative, Settings, Share
from otbrun.trackers.correlation.settings import CorrelationSettings, Multiple, NetworkChoice, WindowLimits
from otbrun.vision.backbones.dinov2 import Dinov2Small
from otbrun.vision.backbones.registry import BACKBONES

WINDOW_LIMITS = WindowLimits(min_target_pixels=6, min_padding=1.5, min_target_share=1 / 32, min_train_share=0.2)
"""These limits keep the computation stable for a very small or very thin box."""


class Sizing(Settings):
    enabled: bool
    context: Multiple
    grid: int = Field(ge=2, le=16)
    step: float = Field(ge=0.01, le=0.5)
    aspect_rate: Share
    pull: Share
    window_rate: Share


class Occlusion(Settings):
    enabled: bool
    memory_slots: int = Field(ge=2, le=100)
    memory_every: int = Field(ge=1, le=10_000)
    usual_rate: Share
    occluded_share: Share
    hidden_below: Share
    lost_below: Share
    found_above: Share
    patience: int = Field(ge=1, le=10_000)
    cut_above: NonNegative


class Recovery(Settings):
    enabled: bool
    every: int = Field(ge=1, le=10_000)
    input_size: int = Field(ge=64, le=2048)
    candidates: int = Field(ge=1, le=32)
    zoom: Multiple


class BlockHcfPlusSettings(CorrelationSettings):
    dino_weights: str | None
    dino_patches: int = Field(ge=8, le=32, multiple_of=2)
    search: Multiple
    train_window: Multiple
    relative_regularisation: float = Field(ge=0, le=1000)
    first_frame_share: Share
    motion_sigma: Annotated[float, Field(ge=0.01)] | None
    sizing: Sizing
    occlusion: Occlusion
    recovery: Recovery

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.backbone == Dinov2Small.name:
            raise ValueError(
                "backbone cannot be dinov2, which this tracker loads separately; "
                "choose a convolutional backbone, and use DINOv2 through settings such as layers.dino7.weight"
            )
        if self.recovery.enabled and not self.searched_layer:
            raise ValueError(
                f"no layer of {self.backbone} has a weight, so a lost target cannot be searched for; "
                "give one of its layers a positive weight, or set recovery.enabled to false"
            )
        if self.occlusion.found_above < self.occlusion.lost_below:
            raise ValueError(
                f"occlusion.found_above is {self.occlusion.found_above}, which is below occlusion.lost_below; raise it"
            )
        return self

    @property
    def judged_layer(self) -> str:
        """The layer on which the target is recognised: the deepest with a positive weight. DINOv2 counts as deepest."""
        return next(iter(self.used_layers))

    @property
    def searched_layer(self) -> str | None:
        """The layer on which the whole frame is searched: the backbone's deepest with a positive weight."""
        return next((name for name in self.used_layers if name in BACKBONES[self.backbone].layers), None)

    @property
    def memory_layers(self) -> list[str]:
        return [name for name in self.used_layers if name in (self.judged_layer, self.searched_layer)]

    def network_choices(self) -> list[NetworkChoice]:
        input_size = self.dino_patches * Dinov2Small.patch_size
        dino = NetworkChoice(BACKBONES[Dinov2Small.name], self.dino_weights, "dino_weights", input_size)
        return [*super().network_choices(), dino]
