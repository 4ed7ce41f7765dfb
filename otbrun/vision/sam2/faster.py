"""Faster versions of the modules that take most of SAM's time. A test compares them with `transformers`."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from otbrun.vision.backbones.integers import WEIGHT_LIMITS, IntegerLinear
from otbrun.vision.backbones.precision import FLOATS, attention, fastest_cpu_float, linear


def speed_up(model: Any, precision: str, ranges: Mapping[str, Tensor], device: torch.device) -> None:
    """Move a float32 `Sam2VideoModel` to `device` and `precision`. `ranges` is its calibration, for integers."""
    dtype = FLOATS.get(precision) or FLOATS[fastest_cpu_float()]
    _replace_linear_layers(model, precision, ranges, dtype, device)
    replace_attention(model, device)
    model.to(device, memory_format=torch.channels_last)
    # The prompt encoder stays in float32, since it takes sines of large multiples of a box's corners.
    for part in (model.vision_encoder, model.memory_attention, model.mask_decoder, model.memory_encoder):
        part.to(dtype)

    # Without a cache, these position embeddings would be computed again for every frame.
    hiera, sines = model.vision_encoder.backbone, model.vision_encoder.neck.position_encoding
    hiera._get_pos_embed, sines.forward = cache(hiera._get_pos_embed), cache(sines.forward)


def large_layers(model: Any) -> Iterator[tuple[str, Any]]:
    """The linear layers of the image encoder and the memory attention, which do about 90% of the arithmetic."""
    return (each for each in _linear_layers(model) if each[0].startswith(("vision_encoder", "memory_attention")))


def _linear_layers(model: Any) -> Iterator[tuple[str, Any]]:
    return ((name, module) for name, module in model.named_modules() if isinstance(module, nn.Linear))


def replace_attention(model: Any, device: torch.device) -> None:
    for block in model.vision_encoder.backbone.blocks:
        block.attn.forward = partial(_hiera_attention, block.attn)
    memory = model.memory_attention
    cos, sin = memory.rotary_emb(memory.position_ids, memory.position_ids)
    rotations = torch.complex(cos[0, :, ::2], sin[0, :, ::2]).to(device)
    memory.rotary_emb.forward = lambda *_: rotations
    for layer in memory.layers:
        for module in (layer.self_attn, layer.cross_attn_image):
            module.forward = partial(_rotary_attention, module)


def _replace_linear_layers(
    model: Any, precision: str, ranges: Mapping[str, Tensor], dtype: torch.dtype, device: torch.device
) -> None:
    """Replace each linear layer with a faster one. An MLP's activation is fused into its first layer."""
    mlps = {mlp.first: mlp for mlp in _mlps(model)}
    second_layers = {mlp.second for mlp in mlps.values()}
    # reversed, because an MLP's first layer needs the quantisation of its second
    for name, layer in reversed(list(_linear_layers(model))):
        weight, bias, mlp = layer.weight, layer.bias, mlps.get(layer)
        activation = mlp.activation if mlp else "none"
        if precision in WEIGHT_LIMITS and name in ranges:
            output, smooth = mlp.second.forward.coding if mlp else dtype, layer not in second_layers
            layer.forward = IntegerLinear(weight, bias, activation, precision, ranges[name], output, smooth)
        else:
            layer.forward = linear(weight.to(device, dtype), bias.to(device, dtype), activation)
        del layer.weight, layer.bias
    for mlp in mlps.values():
        mlp.owner.activation = nn.Identity()


class _Mlp(NamedTuple):
    owner: Any
    first: Any
    activation: str
    second: Any


def _mlps(model: Any) -> Iterator[_Mlp]:
    for block in model.vision_encoder.backbone.blocks:
        yield _Mlp(block.mlp, block.mlp.proj_in, "gelu", block.mlp.proj_out)
    for layer in model.memory_attention.layers:
        yield _Mlp(layer, layer.linear1, "relu", layer.linear2)
    for block in model.memory_encoder.memory_fuser.layers:
        yield _Mlp(block, block.pointwise_conv1, "gelu", block.pointwise_conv2)


def _hiera_attention(module: Any, hidden_states: Tensor, **_: Any) -> Tensor:
    """Hiera's attention on windows x height x width x channels, without the library's second, unused softmax."""
    query, key, value = module.qkv(hidden_states).chunk(3, dim=-1)
    if module.query_stride:
        query = F.max_pool2d(query.permute(0, 3, 1, 2), module.query_stride).permute(0, 2, 3, 1)
    heads = (
        x.flatten(1, 2).unflatten(2, (module.num_attention_heads, -1)).transpose(1, 2) for x in (query, key, value)
    )
    return module.proj(attention(*heads).transpose(1, 2).reshape(query.shape))


def _rotary_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, position_embeddings: Tensor, num_k_exclude_rope: int = 0
) -> tuple[Tensor, None]:
    """Single-head attention with rotary position embeddings, on N x 1 x tokens x channels.

    The last `num_k_exclude_rope` keys are object pointers. They have no position in the image, and are not rotated.
    """
    query, key = module.q_proj(query), module.k_proj(key)
    _rotate(query, position_embeddings)
    _rotate(key[:, :, : key.shape[2] - num_k_exclude_rope], position_embeddings)
    # The attention weights sum to 1, so the values can be projected after averaging, when there are fewer of them.
    return module.o_proj(module.v_proj(attention(query, key, value))), None


def _rotate(tokens: Tensor, rotations: Tensor) -> None:
    """Apply the rotary position embedding in place: each pair of channels is rotated as a complex number."""
    frames = tokens.unflatten(2, (-1, len(rotations)))
    pairs = torch.view_as_complex(frames.float().unflatten(-1, (-1, 2)))
    frames.copy_(torch.view_as_real(pairs * rotations).flatten(-2))
