"""Quantised 8-bit layers, built on oneDNN's operators for x86."""

from functools import lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

# The largest weight in each precision. Without VNNI, x86 adds pairs of products in 16 bits, which can overflow unless
# the weights are within +-63.
WEIGHT_LIMITS = {"int8": 127, "int7": 63}
# Each channel's range is at least this fraction of the mean range, because a channel that was nearly inactive in
# calibration may be active on real video.
_LEAST_SPAN = 0.5
_KEPT_LAYOUTS = 2  # packed weights are cached for two input shapes: a full batch, and a single new target


class Coding(NamedTuple):
    """The quantisation of a uint8 tensor: real value = (stored - zero) * scale."""

    scale: float
    zero: int = 0

    def encode(self, values: Tensor) -> Tensor:
        """Quantise `values`. The result is still float, with 0.5 added so that casting to uint8 rounds to nearest."""
        return (values / self.scale).add_(self.zero + 0.5).clamp_(0, 255)


PIXELS = Coding(4.76 / 255, 114)
"""For pixels normalised as for ImageNet, which span -2.12 to 2.64."""


class IntegerConv:
    """A convolution from uint8 to uint8, padded to keep the size at stride 1."""

    def __init__(self, weight: Tensor, bias: Tensor, precision: str, given: Coding, out: Coding, stride: int = 1):
        rounded, steps = _rounded(weight, precision)
        geometry = [stride] * 2, [weight.shape[-1] // 2] * 2, [1, 1], 1  # the last two are dilation and groups
        # oneDNN packs weights for one input shape, and repacks them in every call with another shape. On small maps,
        # repacking takes longer than the convolution.
        self._packed_for = lru_cache(_KEPT_LAYOUTS)(
            partial(torch.ops.onednn.qconv_prepack, rounded, steps, *given, *geometry)
        )
        self._given, self._steps = given, (steps, torch.zeros_like(steps, dtype=torch.long))
        self._output = bias.clone(), *geometry, *out, None

    def __call__(self, x: Tensor, activation: str = "relu") -> Tensor:
        return torch.ops.onednn.qconv2d_pointwise(*self._operands(x), *self._output, activation, [], "")

    def add_to(self, shortcut: Tensor, coding: Coding, x: Tensor) -> Tensor:
        """ReLU(shortcut + the convolution of x), written over `shortcut`."""
        return torch.ops.onednn.qconv2d_pointwise.binary(
            *self._operands(x), shortcut, *self._output, *coding, "sum", 1.0, "relu", [], ""
        )

    def _operands(self, x: Tensor) -> tuple[object, ...]:
        return x, *self._given, self._packed_for(x.shape), *self._steps


class IntegerLinear:
    """A quantised linear layer and its activation. The input is float, or uint8 quantised with `self.coding`.

    `ranges` is 2 x channels: the lowest and highest value of each input. `output` is a float dtype, or the next layer's
    `coding`, which saves that layer a conversion.

    In a transformer, a few channels are far larger than the rest, and would use up the input's 8 bits. With `smooth`
    (SmoothQuant, Xiao et al., ICML 2023), each channel is divided by sqrt(its range / its largest weight),
    and its weights are multiplied by the same factor.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        activation: str,
        precision: str,
        ranges: Tensor,
        output: torch.dtype | Coding,
        smooth: bool = True,
    ) -> None:
        spans = ranges.abs().amax(0)
        spans = spans.clamp_min(_LEAST_SPAN * spans.mean())
        divisors = (spans / weight.abs().amax(0).clamp_min(1e-6)).sqrt() if smooth else torch.ones_like(spans)
        lowest, highest = min(float((ranges / divisors).min()), 0), max(float((ranges / divisors).max()), 0)
        scale = (highest - lowest) / 255
        self.coding = Coding(scale, round(-lowest / scale))
        self._factors, self._offsets = 1 / (divisors * scale), torch.full_like(spans, self.coding.zero + 0.5)

        rounded, steps = _rounded(weight * divisors, precision)
        packed = torch.ops.onednn.qlinear_prepack(rounded, [196, weight.shape[1]])  # the shape is only a hint
        self._arguments: tuple[object, ...] = (
            *(*self.coding, packed, steps, torch.zeros_like(steps, dtype=torch.long), bias.clone()),
            *((*output, None) if isinstance(output, Coding) else (1.0, 0, output)),
            *(activation, [], "none" if activation == "gelu" else ""),
        )

    def __call__(self, x: Tensor) -> Tensor:
        if x.is_floating_point():
            x = torch.addcmul(self._offsets, x.float(), self._factors).clamp_(0, 255)
            x = x.int().to(torch.uint8)  # twice as fast as converting floats to uint8 directly
        return torch.ops.onednn.qlinear_pointwise(x, *self._arguments)


def _rounded(weight: Tensor, precision: str) -> tuple[Tensor, Tensor]:
    """The weights quantised to int8, and the scale of each output channel."""
    steps = weight.abs().flatten(1).amax(1).clamp_min(1e-12) / WEIGHT_LIMITS[precision]
    return (weight.flatten(1) / steps[:, None]).round().to(torch.int8).view_as(weight), steps
