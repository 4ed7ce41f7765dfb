"""VGG-16 and VGG-19 (Simonyan and Zisserman, ICLR 2015). A layer is the last ReLU of its stage, such as conv5_3."""

from pathlib import Path
from typing import TYPE_CHECKING

from otbrun.vision.backbones.base import Backbone, HubFile, LoadRequest, Network

if TYPE_CHECKING:
    from torch import Tensor


class Vgg16(Backbone):
    name, title = "vgg16", "VGG-16"
    hub = HubFile(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    )
    layers = {"conv3": 256, "conv4": 512, "conv5": 512}  # noqa: RUF012 (never changed)
    has_integer_form = True
    torchvision_config = "D"

    def calibrate(self, weights: Path) -> dict[str, Tensor]:
        from otbrun.vision.backbones.vgg_calibration import calibrate  # torchvision is slow to import

        return calibrate(weights, self.name, self.torchvision_config)

    def load(self, request: LoadRequest) -> Network:
        from otbrun.vision.backbones.vgg_network import VggNetwork

        return VggNetwork(request)

    def scales(self, request: LoadRequest) -> dict[str, float]:
        from otbrun.vision.backbones.vgg_network import output_scales

        return output_scales(request)


class Vgg19(Vgg16):
    name, title = "vgg19", "VGG-19"
    # No revision or checksum is pinned, because this file has not been verified. A run still records its digest.
    hub = HubFile("timm/vgg19.tv_in1k")
    torchvision_config = "E"
