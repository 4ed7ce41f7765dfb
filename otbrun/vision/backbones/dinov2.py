"""DINOv2-small (Oquab et al., 2023). The layer dino7 is the patch tokens after its seventh block, laid out as a map."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from otbrun.vision.backbones.base import Backbone, HubFile, LoadRequest, Network

if TYPE_CHECKING:
    from torch import Tensor


class Dinov2Small(Backbone):
    name, title = "dinov2", "DINOv2-S"
    hub = HubFile(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    )
    layers = {f"dino{depth}": 384 for depth in range(1, 13)}  # noqa: RUF012 (never changed)
    patch_size = 14
    has_integer_form = True
    has_zero_mean_maps = True

    def input_step(self, layers: Collection[str]) -> int:
        return 2 * self.patch_size

    def calibrate(self, weights: Path) -> dict[str, Tensor]:
        from otbrun.vision.backbones.dinov2_features import calibrate

        return calibrate(weights, self.layers)

    def load(self, request: LoadRequest) -> Network:
        from otbrun.vision.backbones.dinov2_features import Dinov2Features

        return Dinov2Features(request)
