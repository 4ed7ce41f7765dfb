"""Numeric precisions, and choosing the fastest one that this hardware computes correctly."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from otbrun.core.errors import OtbrunError
from otbrun.vision.backbones.integers import WEIGHT_LIMITS, Coding, IntegerConv
from otbrun.vision.threads import threads

FLOATS = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"none": lambda x: x, "relu": F.relu, "gelu": F.gelu}
# oneDNN's operators are private to torch: a build may lack them, and a release may change their arguments.
_OPERATOR_MISSING = (AttributeError, RuntimeError, TypeError)


@contextmanager
def full_float32() -> Iterator[None]:
    """Use full float32 inside the block.

    By default cuDNN uses TF32, which keeps 10 of the 23 mantissa bits, and the caller may have chosen even fewer.
    """
    cudnn: Any = torch.backends.cudnn
    mkldnn: Any = torch.backends.mkldnn
    operations = (cudnn.conv, torch.backends.cuda.matmul, mkldnn.conv, mkldnn.matmul)
    before = [operation.fp32_precision for operation in operations]
    for operation in operations:
        operation.fp32_precision = "ieee"
    try:
        yield
    finally:
        for operation, setting in zip(operations, before, strict=True):
            operation.fp32_precision = setting


def linear(weight: Tensor, bias: Tensor, activation: str = "none") -> Callable[[Tensor], Tensor]:
    """A linear layer followed by `activation`: none, relu or gelu.

    For bfloat16 on a CPU, the weights are packed once here, because F.linear would repack them in every call.
    """
    mkldnn = torch.ops.mkldnn
    if weight.is_cpu and weight.dtype == torch.bfloat16:
        with suppress(*_OPERATOR_MISSING):
            if mkldnn._is_mkldnn_bf16_supported():
                packed = mkldnn._reorder_linear_weight(weight, 197)  # the number of rows is only a hint for the layout

                def apply_packed(x: Tensor) -> Tensor:
                    return mkldnn._linear_pointwise(
                        x, packed, bias, activation, [], "none" if activation == "gelu" else ""
                    )

                apply_packed(weight[:1])  # a trial call, so that a missing operator fails here and not later
                return apply_packed
    activate = _ACTIVATIONS[activation]
    return lambda x: activate(F.linear(x, weight, bias))


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Scaled dot-product attention. Each tensor is N x heads x tokens x channels."""
    if not query.is_cpu:
        return F.scaled_dot_product_attention(query, key, value)
    # On CPUs without AMX, torch's fused attention takes twice as long. In bfloat16, K Q^T is faster than Q K^T.
    scores = key @ (query * query.shape[-1] ** -0.5).mT
    with threads(1):  # the last bits of a softmax along this axis depend on the number of threads
        weights = scores.softmax(-2)
    return weights.mT @ value


def fastest_cpu_float() -> str:
    cpu = torch.cpu.get_capabilities()
    return "bfloat16" if cpu.get("avx512_bf16") or cpu.get("amx_bf16") else "float32"


def _exact(precision: str) -> bool:
    """Whether this torch and CPU convolve the largest integers of `precision` without saturating."""
    if torch.cpu.get_capabilities().get("architecture") != "x86_64":
        return False
    brightest = torch.full((1, 64, 8, 8), 255, dtype=torch.uint8).contiguous(memory_format=torch.channels_last)
    try:
        conv = IntegerConv(torch.ones(64, 64, 3, 3), torch.zeros(64), precision, Coding(1.0), Coding(64 * 9.0))
        return int(conv(brightest)[0, 0, 4, 4]) == 255
    except _OPERATOR_MISSING:
        return False


def choose(setting: str, device: str, has_integers: bool) -> str:
    """Resolve the `precision` setting for one network. Without an integer form, int8 and int7 act as auto."""
    if setting in FLOATS or (setting in WEIGHT_LIMITS and has_integers):
        return setting
    if device != "cpu":
        return "float16"
    return next(filter(_exact, WEIGHT_LIMITS if has_integers else ()), fastest_cpu_float())


def check(precision: str, device: str) -> None:
    if precision in WEIGHT_LIMITS and (device != "cpu" or not _exact(precision)):
        raise OtbrunError(
            f"the run's precision is {precision}, which this machine's torch and {device} cannot compute exactly; "
            "use the kind of device that the run began on, or start a new run under another name, with precision=auto"
        )
