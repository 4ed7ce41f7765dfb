"""Taking VGG's convolutions out of a weights file, and measuring the range of each one's output for int8."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from otbrun.vision.backbones.calibration import highest, sample_images, torchvision_weights


@torch.no_grad()
def calibrate(weights: Path, name: str, torchvision_config: str) -> dict[str, Tensor]:
    """The `weight`, `bias` and output `range` of each convolution, under names such as conv5_3.weight."""
    layers = make_layers(cfgs[torchvision_config])
    with torchvision_weights(weights, name) as state:
        layers.load_state_dict({k.removeprefix("features."): v for k, v in state.items() if k.startswith("features.")})

    x = sample_images()
    tensors: dict[str, Tensor] = {}
    stage, number = 1, 0
    for layer in layers:
        x = layer(x)
        if isinstance(layer, nn.MaxPool2d):
            stage, number = stage + 1, 0
        elif isinstance(layer, nn.Conv2d):
            number += 1
            conv = f"conv{stage}_{number}"
            tensors |= {f"{conv}.{key}": value for key, value in layer.state_dict().items()}
            tensors[f"{conv}.range"] = highest(x)
    return tensors
