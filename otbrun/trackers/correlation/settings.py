"""The settings that the correlation trackers share. Each tracker's YAML file explains them."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from otbrun.core.config import Positive, Settings, Share
from otbrun.core.errors import did_you_mean
from otbrun.vision.backbones.base import Backbone
from otbrun.vision.backbones.registry import BACKBONES

Multiple = Annotated[float, Field(ge=1, le=20)]


class Layer(Settings):
    weight: float = Field(ge=0, le=1000)
    channels: int = Field(ge=1)


class WindowLimits(Settings):
    min_target_pixels: Positive
    min_padding: Multiple
    min_target_share: Annotated[float, Field(gt=0, le=1)]
    min_train_share: Annotated[float, Field(gt=0, le=1)]


class NetworkChoice(NamedTuple):
    backbone: Backbone
    weights: str | None
    weights_setting: str
    """The name of the setting that holds `weights`, for error messages."""
    input_size: int


class CorrelationSettings(Settings):
    backbone: str
    weights: str | None
    precision: Literal["auto", "float32", "float16", "bfloat16", "int8", "int7"]
    input_size: int = Field(ge=96, le=512)
    layers: Mapping[str, Layer]
    channel_weighting: float = Field(ge=0, le=16)

    search: Multiple | Literal["hcf"]
    train_window: Multiple | None
    sigma: float = Field(ge=0.001, le=1)
    eta_clear: Share

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.backbone not in BACKBONES:
            raise ValueError(f"no backbone is named '{self.backbone}'; {did_you_mean(self.backbone, BACKBONES)}")
        channels = self._channels_by_layer()
        for name, layer in self.layers.items():
            # A config that changes the backbone inherits the old backbone's layers. They are allowed with a weight of
            # 0.
            if name not in channels and (layer.weight or not any(name in b.layers for b in BACKBONES.values())):
                raise ValueError(
                    f"layers.{name} is not a layer of this tracker's networks; choose from {', '.join(channels)}"
                )
            if layer.channels > channels.get(name, layer.channels):
                raise ValueError(
                    f"layers.{name}.channels is {layer.channels}, but the layer has only {channels[name]}; lower it"
                )
        if not self.used_layers:
            raise ValueError("every layer has a weight of 0; set layers.NAME.weight above 0 for at least one")
        if self.input_size % (step := BACKBONES[self.backbone].input_step(self.used_layers)):
            raise ValueError(f"input_size is {self.input_size}, but {self.backbone} needs a multiple of {step}")
        return self

    def network_choices(self) -> list[NetworkChoice]:
        """Every network whose layers the setting `layers` can name."""
        return [NetworkChoice(BACKBONES[self.backbone], self.weights, "weights", self.input_size)]

    @property
    def used_networks(self) -> list[NetworkChoice]:
        return [each for each in self.network_choices() if each.backbone.layers.keys() & self.used_layers.keys()]

    @property
    def used_layers(self) -> dict[str, Layer]:
        """The layers with a positive weight, deepest first."""
        deepest_first = reversed(self._channels_by_layer())
        return {name: self.layers[name] for name in deepest_first if name in self.layers and self.layers[name].weight}

    def _channels_by_layer(self) -> dict[str, int]:
        return {name: count for each in self.network_choices() for name, count in each.backbone.layers.items()}
