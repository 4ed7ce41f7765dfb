"""ResNet-18 (He et al., CVPR 2016). A layer is the output of one of its four stages, under torchvision's name."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from otbrun.vision.backbones.base import Backbone, HubFile, LoadRequest, Network

if TYPE_CHECKING:
    from torch import Tensor


class Resnet18(Backbone):
    name, title = "resnet18", "ResNet-18"
    hub = HubFile(
        "timm/resnet18.tv_in1k",
        "bbd144b3e5565108aad885f145491d11bc6ce807",
        "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    )
    layers = {"layer1": 64, "layer2": 128, "layer3": 256, "layer4": 512}  # noqa: RUF012 (never changed)
    has_integer_form = True
    is_light = True

    def input_step(self, layers: Collection[str]) -> int:
        return 64 if "layer4" in layers else 32

    def calibrate(self, weights: Path) -> dict[str, Tensor]:
        from otbrun.vision.backbones.resnet_calibration import calibrate  # torchvision is slow to import

        return calibrate(weights, self.name)

    def load(self, request: LoadRequest) -> Network:
        from otbrun.vision.backbones.resnet_network import ResnetNetwork

        return ResnetNetwork(request)

    def scales(self, request: LoadRequest) -> dict[str, float]:
        from otbrun.vision.backbones.resnet_network import output_scales

        return output_scales(request)
