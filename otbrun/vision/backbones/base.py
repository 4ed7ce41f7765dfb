"""The interface of a backbone. This module does not import torch, so that a config can be validated quickly."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import torch
    from torch import Tensor


class HubFile(NamedTuple):
    """A model.safetensors on huggingface.co."""

    repository: str
    revision: str = "main"
    sha256: str | None = None


class LoadRequest(NamedTuple):
    weights: Path
    calibration: Path
    """A safetensors file of what `Backbone.calibrate` returned."""
    layers: frozenset[str]
    """The layers to return. Deeper layers need not be computed."""
    input_size: int
    precision: str
    device: torch.device


class Network(Protocol):
    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        """From N x 3 x size x size, normalised as for ImageNet, to N x channels x cells x cells for each layer.

        The number of cells must be even.
        """


class Pretrained:
    """A network whose weights are on the Hugging Face hub."""

    name: str
    """The network's name in settings and in a run's records."""
    title: str
    hub: HubFile
    has_integer_form = False
    """Whether it can run in int8."""

    def calibrate(self, weights: Path) -> dict[str, Tensor]:
        """Compute what is cached for a weights file, such as activation ranges. Raise OtbrunError for a wrong file."""
        return {}


class Backbone(Pretrained):
    layers: Mapping[str, int]
    """Each layer's number of channels, shallowest first."""
    has_zero_mean_maps = False
    is_light = False
    """Whether the network is small enough that a CPU runs a whole batch faster than one image at a time."""

    def input_step(self, layers: Collection[str]) -> int:
        """The input's size must be a multiple of this, for each of `layers` to have an even number of cells."""
        return 32

    def load(self, request: LoadRequest) -> Network:
        raise NotImplementedError

    def scales(self, request: LoadRequest) -> dict[str, float]:
        """For each layer with integer output, the factor that converts the output to real values."""
        return {}
