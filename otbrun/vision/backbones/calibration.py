"""Helpers for calibrating VGG and ResNet for int8."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from otbrun.core.errors import OtbrunError, first_sentence
from otbrun.core.photos import PHOTOS, photo
from otbrun.vision.patches import as_batch

_INPUT_SIZE = 160
_CROP_SIZES = (240, 100)  # a wide view and a close-up, since a small target is magnified


def sample_images() -> Tensor:
    return as_batch([photo(file)[60:, 100:][:size, :size] for file in PHOTOS for size in _CROP_SIZES], _INPUT_SIZE)


def highest(outputs: Tensor) -> Tensor:
    """The maximum of `outputs`, rounded to bfloat16 so that tiny differences between machines do not change it."""
    return outputs.max().clamp_min(1e-6).bfloat16().float()


@contextmanager
def torchvision_weights(path: Path, name: str) -> Iterator[dict[str, Tensor]]:
    """Yield the tensors in a .safetensors or .pth file. Any error in the `with` block is reported as a wrong file."""
    try:
        yield load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # each format's reader has errors of its own
        raise OtbrunError(
            f"{path}: not {name} weights in torchvision's format ({first_sentence(error)}); "
            "check the settings 'backbone' and 'weights'"
        ) from None
