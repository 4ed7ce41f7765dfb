"""VGG's forward pass, at any precision."""

from collections.abc import Callable
from functools import partial

import torch
from safetensors.torch import load_file
from torch import Tensor

from otbrun.vision.backbones.base import LoadRequest
from otbrun.vision.backbones.integers import PIXELS, WEIGHT_LIMITS, Coding, IntegerConv
from otbrun.vision.backbones.precision import FLOATS


class VggNetwork:
    def __init__(self, request: LoadRequest) -> None:
        tensors = load_file(request.calibration)
        self._dtype = FLOATS.get(request.precision, torch.uint8)
        self._stages: dict[str, list[Callable[[Tensor], Tensor]]] = {}
        coding = PIXELS
        for name in _convolutions(tensors, request):
            weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
            conv: Callable[[Tensor], Tensor]
            if request.precision in WEIGHT_LIMITS:
                out = Coding(_output_scale(tensors, name))
                conv, coding = IntegerConv(weight, bias, request.precision, coding, out), out
            else:
                weight = weight.to(request.device, self._dtype, memory_format=torch.channels_last)
                conv = partial(_float_conv, weight=weight, bias=bias.to(request.device, self._dtype))
            self._stages.setdefault(_stage_of(name), []).append(conv)

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        if self._dtype == torch.uint8:
            images = PIXELS.encode(images)
        x = images.to(self._dtype, memory_format=torch.channels_last)
        maps: dict[str, Tensor] = {}
        for stage, convs in self._stages.items():
            if maps:  # 2x2 max pooling between stages; torch has no such operator for channels-last uint8
                x = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
                x = torch.maximum(x[..., ::2], x[..., 1::2])
            for conv in convs:
                x = conv(x)
            maps[stage] = x
        return maps


def output_scales(request: LoadRequest) -> dict[str, float]:
    """Each stage's scale is that of its last convolution."""
    if request.precision not in WEIGHT_LIMITS:
        return {}
    tensors = load_file(request.calibration)
    return {_stage_of(name): _output_scale(tensors, name) for name in _convolutions(tensors, request)}


def _convolutions(tensors: dict[str, Tensor], request: LoadRequest) -> list[str]:
    """conv1_1, conv1_2 and so on, up to the deepest stage that is wanted."""
    names = sorted({key.partition(".")[0] for key in tensors})
    return [name for name in names if _stage_of(name) <= max(request.layers)]


def _stage_of(convolution: str) -> str:
    return convolution.partition("_")[0]


def _output_scale(tensors: dict[str, Tensor], convolution: str) -> float:
    return float(tensors[f"{convolution}.range"]) / 255


def _float_conv(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.conv2d(x, weight, bias, padding=1).relu_()
