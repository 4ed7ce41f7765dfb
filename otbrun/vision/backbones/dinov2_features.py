"""DINOv2's patch tokens, with their positional component subtracted.

That component does not move with the scene, so a correlation filter that learnt it would stay at its old position. It
is measured once, as the mean token at each position over many crops of sample photographs.
"""

from collections.abc import Collection
from itertools import product
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from otbrun.core.photos import PHOTOS, photo
from otbrun.vision.backbones.base import LoadRequest
from otbrun.vision.backbones.dinov2_network import PATCH, Dinov2Network
from otbrun.vision.patches import as_batch

_CALIBRATION_SIZE = 16 * PATCH
_CROPS_PER_PHOTO = 8
_CROP_SIZES = (80, 250)


class Dinov2Features:
    def __init__(self, request: LoadRequest) -> None:
        size, calibration = request.input_size, load_file(request.calibration)
        self._network = Dinov2Network(
            request.weights, request.layers, size, request.precision, request.device, calibration
        )
        self._means = {
            layer: F.interpolate(calibration[layer].float(), size // PATCH, mode="bicubic").to(request.device)
            for layer in request.layers
        }

    def __call__(self, images: Tensor) -> dict[str, Tensor]:
        maps = {layer: tokens - self._means[layer] for layer, tokens in self._network(images).items()}
        return {layer: tokens - tokens.mean((2, 3), keepdim=True) for layer, tokens in maps.items()}


def calibrate(weights: Path, layers: Collection[str]) -> dict[str, Tensor]:
    """Each layer's mean tokens (1 x 384 x 16 x 16), and the range of each linear layer's input (2 x channels)."""
    network = Dinov2Network(weights, layers, _CALIBRATION_SIZE, "float32", torch.device("cpu"), {})
    extremes = network.record_inputs()
    random, crops = np.random.default_rng(0), _CROPS_PER_PHOTO * len(PHOTOS)
    means: dict[str, Tensor] = {}
    for name, quarter_turns in product(PHOTOS, range(_CROPS_PER_PHOTO)):
        image, size = np.rot90(photo(name), quarter_turns), random.integers(*_CROP_SIZES)
        top, left = (random.integers(length - size) for length in image.shape[:2])
        batch = as_batch([image[top : top + size, left : left + size]], _CALIBRATION_SIZE)
        for layer, tokens in network(batch).items():
            means[layer] = means.get(layer, 0) + tokens / crops
    ranges = {name: torch.stack(torch.stack(each).aminmax(dim=0)) for name, each in extremes.items()}
    # Round to bfloat16, so that tiny differences between machines do not change the calibration.
    return {name: tensor.bfloat16().contiguous() for name, tensor in (means | ranges).items()}
