"""ResNet-18's forward pass, at any precision."""

from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from otbrun.vision.backbones.base import LoadRequest
from otbrun.vision.backbones.integers import PIXELS, WEIGHT_LIMITS, Coding, IntegerConv
from otbrun.vision.backbones.precision import FLOATS

_STAGES = ("layer1", "layer2", "layer3", "layer4")


class _FloatConv:
    """A floating-point convolution with the same interface as `IntegerConv`."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int) -> None:
        self._arguments = weight.contiguous(memory_format=torch.channels_last), bias, stride, weight.shape[-1] // 2

    def __call__(self, x: Tensor, activation: str = "relu") -> Tensor:
        x = torch.conv2d(x, *self._arguments)
        return x.relu_() if activation == "relu" else x

    def add_to(self, shortcut: Tensor, coding: Coding, x: Tensor) -> Tensor:
        return self(x, "none").add_(shortcut).relu_()


class _Block(NamedTuple):
    conv1: IntegerConv | _FloatConv
    conv2: IntegerConv | _FloatConv
    downsample: IntegerConv | _FloatConv | None
    shortcut_coding: Coding

    def __call__(self, x: Tensor) -> Tensor:
        shortcut = self.downsample(x, "none") if self.downsample else x
        return self.conv2.add_to(shortcut, self.shortcut_coding, self.conv1(x))


class ResnetNetwork:
    def __init__(self, request: LoadRequest) -> None:
        tensors = load_file(request.calibration)
        self._dtype = FLOATS.get(request.precision, torch.uint8)

        def conv(name: str, given: Coding, stride: int) -> IntegerConv | _FloatConv:
            weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
            if request.precision in WEIGHT_LIMITS:
                return IntegerConv(weight, bias, request.precision, given, _coding(tensors, name), stride)
            return _FloatConv(weight.to(request.device, self._dtype), bias.to(request.device, self._dtype), stride)

        self._stem, coding = conv("stem", PIXELS, stride=2), _coding(tensors, "stem")
        self._stages: dict[str, list[_Block]] = {stage: [] for stage in _STAGES if stage <= max(request.layers)}
        for stage, blocks in self._stages.items():
            for name in (f"{stage}.0", f"{stage}.1"):
                halves = f"{name}.downsample.weight" in tensors
                blocks.append(
                    _Block(
                        conv1=conv(f"{name}.conv1", coding, stride=2 if halves else 1),
                        conv2=conv(f"{name}.conv2", _coding(tensors, f"{name}.conv1"), stride=1),
                        downsample=conv(f"{name}.downsample", coding, stride=2) if halves else None,
                        shortcut_coding=_coding(tensors, f"{name}.downsample") if halves else coding,
                    )
                )
                coding = _coding(tensors, f"{name}.conv2")

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        if self._dtype == torch.uint8:
            images = PIXELS.encode(images)
        x = _max_pool(self._stem(images.to(self._dtype, memory_format=torch.channels_last)))
        maps: dict[str, Tensor] = {}
        for stage, (first, second) in self._stages.items():
            x = maps[stage] = second(first(x))
        return maps


def output_scales(request: LoadRequest) -> dict[str, float]:
    if request.precision not in WEIGHT_LIMITS:
        return {}
    tensors = load_file(request.calibration)
    return {stage: _coding(tensors, f"{stage}.1.conv2").scale for stage in request.layers}


def _coding(tensors: dict[str, Tensor], convolution: str) -> Coding:
    """The quantisation of a convolution's output. Only a downsampling shortcut has no ReLU, and can be negative."""
    highest = float(tensors[f"{convolution}.range"])
    return Coding(highest / 127, 128) if convolution.endswith("downsample") else Coding(highest / 255)


def _max_pool(x: Tensor) -> Tensor:
    """3x3 max pooling at stride 2, one axis at a time. torch has no such operator for channels-last uint8."""
    rows = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
    rows[:, :, 1:].clamp_min_(x[:, :, 1:-1:2])
    pooled = torch.maximum(rows[..., ::2], rows[..., 1::2])
    pooled[..., 1:].clamp_min_(rows[..., 1:-1:2])
    return pooled
