"""DINOv2-small's forward pass, from the weights as published on the hub.

It is implemented here so that it can stop at the deepest block that is needed, and pack its weights only once. A test
compares it with the model in `transformers`.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from otbrun.core.errors import OtbrunError
from otbrun.vision.backbones.integers import WEIGHT_LIMITS, IntegerLinear
from otbrun.vision.backbones.precision import FLOATS, attention, fastest_cpu_float, linear

PATCH, WIDTH, HEADS = 14, 384, 6
_TRAINED_CELLS = 37  # the pretrained position embeddings form a grid of 37 x 37
type Affine = tuple[Tensor, Tensor]
type Block = dict[str, Callable[[Tensor], Tensor]]


class Dinov2Network:
    """From normalised images to the patch tokens after each wanted block, layer-normalised: N x 384 x cells x cells."""

    def __init__(
        self,
        source: Path,
        layers: Collection[str],
        size: int,
        precision: str,
        device: torch.device,
        ranges: Mapping[str, Tensor],
    ) -> None:
        """`ranges` is the calibration, which only integer precisions need."""
        depths, cells = [int(layer.removeprefix("dino")) for layer in layers], size // PATCH
        self._depths, self._cells, self._dtype = depths, cells, FLOATS.get(precision) or FLOATS[fastest_cpu_float()]
        try:
            state = {key: value.float() for key, value in load_file(source).items()}
            blocks = [_block(state, f"encoder.layer.{number}") for number in range(max(depths))]
            weight, bias = _affine(state, "embeddings.patch_embeddings.projection")
            positions = state["embeddings.position_embeddings"][0]
        except KeyError, SafetensorError:
            raise OtbrunError(f"{source}: not DINOv2-small's model.safetensors; check the weights file") from None
        trained = positions[1:].T.reshape(1, WIDTH, _TRAINED_CELLS, _TRAINED_CELLS)
        resized = F.interpolate(trained, size=(cells, cells), mode="bicubic").flatten(2)[0].T

        def to_device(tensor: Tensor) -> Tensor:
            return tensor.to(device, self._dtype).contiguous()

        self._embedding, self._positions = to_device(weight.flatten(1)), to_device(resized + bias)
        self._class_token = to_device(state["embeddings.cls_token"] + positions[0])
        self._blocks: list[Block] = []
        for number, maps in enumerate(blocks):
            block = {name: _norm(*map(to_device, maps.pop(name))) for name in ("norm1", "norm2")}
            if precision in WEIGHT_LIMITS:
                block |= _integer_maps(
                    maps, precision, {name: ranges[f"{number}.{name}"].float() for name in maps}, self._dtype
                )
            else:
                for name, (weight, bias) in maps.items():
                    block[name] = linear(to_device(weight), to_device(bias), "gelu" if name == "expand" else "none")
            self._blocks.append(block)

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        count, cells = len(images), self._cells
        patches = images.to(self._dtype).reshape(count, 3, cells, PATCH, cells, PATCH).permute(0, 2, 4, 1, 3, 5)
        x = F.linear(patches.reshape(count, cells * cells, -1), self._embedding) + self._positions
        x = torch.cat([self._class_token.expand(count, -1, -1), x], dim=1)
        maps = {}
        for depth, block in enumerate(self._blocks, 1):
            heads = block["qkv"](block["norm1"](x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
            x = x + block["out"](attention(*heads).transpose(1, 2).flatten(2))
            x = x + block["contract"](block["expand"](block["norm2"](x)))
            if depth in self._depths:
                tokens = F.layer_norm(x[:, 1:].float(), (WIDTH,))
                maps[f"dino{depth}"] = tokens.unflatten(1, (cells, cells)).permute(0, 3, 1, 2)
        return maps

    def record_inputs(self) -> dict[str, list[Tensor]]:
        """Start recording the per-channel minimum and maximum input of each linear layer, in the returned lists."""
        extremes: dict[str, list[Tensor]] = {}

        def recorded(key: str, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
            extremes.setdefault(key, []).extend(x.flatten(0, -2).aminmax(dim=0))
            return function(x)

        for number, block in enumerate(self._blocks):
            for name in ("qkv", "out", "expand", "contract"):
                block[name] = partial(recorded, f"{number}.{name}", block[name])
        return extremes


def _integer_maps(maps: dict[str, Affine], precision: str, ranges: dict[str, Tensor], dtype: torch.dtype) -> Block:
    """A block's linear layers in integers. The MLP's first layer outputs uint8 directly, to save a conversion."""
    contract = IntegerLinear(*maps["contract"], "none", precision, ranges["contract"], dtype, smooth=False)
    return {
        "qkv": IntegerLinear(*maps["qkv"], "none", precision, ranges["qkv"], dtype),
        "out": IntegerLinear(*maps["out"], "none", precision, ranges["out"], dtype),
        "expand": IntegerLinear(*maps["expand"], "gelu", precision, ranges["expand"], contract.coding),
        "contract": contract,
    }


def _norm(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    return lambda x: F.layer_norm(x, (WIDTH,), weight, bias, eps=1e-6)


def _affine(state: dict[str, Tensor], name: str) -> Affine:
    return state[f"{name}.weight"], state[f"{name}.bias"]


def _block(state: dict[str, Tensor], prefix: str) -> dict[str, Affine]:
    """The weights and biases of one block, with query, key and value concatenated and LayerScale folded in."""

    def scaled(name: str, number: int) -> Affine:
        (weight, bias), scale = _affine(state, f"{prefix}.{name}"), state[f"{prefix}.layer_scale{number}.lambda1"]
        return weight * scale[:, None], bias * scale

    parts = [_affine(state, f"{prefix}.attention.attention.{part}") for part in ("query", "key", "value")]
    return {
        "norm1": _affine(state, f"{prefix}.norm1"),
        "qkv": (torch.cat([weight for weight, _ in parts]), torch.cat([bias for _, bias in parts])),
        "out": scaled("attention.output.dense", 1),
        "norm2": _affine(state, f"{prefix}.norm2"),
        "expand": _affine(state, f"{prefix}.mlp.fc1"),
        "contract": scaled("mlp.fc2", 2),
    }
