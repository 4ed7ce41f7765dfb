"""Checking a GPU's kernels against the CPU.

Tracking alone cannot do this, because a correlation filter follows an easy target even with wrong features.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_RELATIVE_ERROR = 0.01
"""Rounding a result to float16 gives an error of about 0.0002."""

_OPERATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "convolution": lambda x: torch.conv2d(x, x[..., :3, :3], padding=1),
    "matrix product": lambda x: x @ x.mT,
    "attention": lambda x: F.scaled_dot_product_attention(x, x.flip(2), x),
    "FFT": lambda x: torch.view_as_real(torch.fft.rfft2(x.float())),
}


@torch.inference_mode()
def measure_relative_errors(device: str) -> dict[str, float]:
    """Return each operation's error on float16 input on `device`, relative to the norm of the CPU's float32 result."""
    inputs = torch.randn(16, 64, 32, 32, generator=torch.Generator().manual_seed(0)).half()
    errors = {}
    for name, operation in _OPERATIONS.items():
        expected = operation(inputs.float())
        actual = operation(inputs.to(device)).cpu().float()
        errors[name] = float((actual - expected).norm() / expected.norm())
    return errors
