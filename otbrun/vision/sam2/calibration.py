"""Calibrating SAM for int8: measuring the input range of each large layer on crops of sample photographs."""

from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

from otbrun.core.photos import PHOTOS, photo
from otbrun.vision.patches import as_batch
from otbrun.vision.sam2.faster import large_layers, replace_attention
from otbrun.vision.sam2.segmenter import Segmenter

INPUT_SIZE = 224
_CROP_SIZES = (220, 60)  # a wide view and a close-up, since a small target is magnified
_BOX = (0.3, 0.3, 0.7, 0.7)


@torch.inference_mode()
def input_ranges(model: Any) -> dict[str, Tensor]:
    """Each layer's lowest and highest inputs (2 x channels), rounded to bfloat16 so that machines agree on them."""
    extremes: dict[str, list[Tensor]] = {}

    def record(name: str, _: Any, inputs: tuple[Tensor]) -> None:
        extremes.setdefault(name, []).extend(inputs[0].flatten(0, -2).aminmax(dim=0))

    for name, layer in large_layers(model):
        layer.register_forward_pre_hook(partial(record, name))
    replace_attention(model, torch.device("cpu"))
    segmenter = Segmenter(model, slots=2)
    for name, size in product(PHOTOS, _CROP_SIZES):
        crops = (photo(name)[60 + moved :, 100 + moved :][:size, :size] for moved in (0, size // 12))
        first, second = (segmenter.encode(image[None]) for image in as_batch(crops, INPUT_SIZE))
        mask = segmenter.from_box(first, INPUT_SIZE * torch.tensor([_BOX]))
        segmenter.recall(second, segmenter.first_memory(first, mask.logits[:, 0], mask.tokens[:, 0]))
    return {name: torch.stack(torch.stack(each).aminmax(dim=0)).bfloat16().float() for name, each in extremes.items()}
