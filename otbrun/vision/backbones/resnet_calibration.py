"""Folding ResNet's batch norms into its convolutions, and measuring the range of each one's output for int8."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import resnet18

from otbrun.vision.backbones.calibration import highest, sample_images, torchvision_weights


@torch.no_grad()
def calibrate(weights: Path, name: str) -> dict[str, Tensor]:
    """The `weight`, `bias` and output `range` of each convolution, under names such as layer2.0.conv1.weight."""
    model = resnet18().eval()
    with torchvision_weights(weights, name) as state:
        model.load_state_dict(state)
    tensors: dict[str, Tensor] = {}

    def record(key: str, conv: nn.Conv2d, norm: nn.BatchNorm2d, outputs: Tensor) -> None:
        tensors.update(fuse_conv_bn_eval(conv, norm).state_dict(prefix=f"{key}."))
        tensors[f"{key}.range"] = highest(outputs)

    x = model.maxpool(model.bn1(model.conv1(sample_images())).relu())
    record("stem", model.conv1, model.bn1, x)
    for key in (f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)):
        block = model.get_submodule(key)
        record(f"{key}.conv1", block.conv1, block.bn1, block.bn1(block.conv1(x)))
        if block.downsample:
            conv, norm = block.downsample
            record(f"{key}.downsample", conv, norm, block.downsample(x).abs())
        x = block(x)
        record(f"{key}.conv2", block.conv2, block.bn2, x)  # conv2 is fused with the shortcut, so measure the sum
    return tensors
