"""Building SAM 2.1 from `transformers`, for a window of any size."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import Sam2HieraDetConfig, Sam2VideoConfig, Sam2VideoModel, Sam2VisionConfig
from transformers.initialization import no_init_weights

from otbrun.core.errors import OtbrunError


def build(weights: Path, title: str, hiera: dict[str, Any], input_size: int) -> Any:
    """A `Sam2VideoModel` in float32. `hiera` holds the image encoder's settings that differ from the tiny model's."""
    encoder = Sam2HieraDetConfig(**hiera)
    vision = Sam2VisionConfig(
        backbone_config=encoder,
        backbone_channel_list=encoder.embed_dim_per_stage[::-1],
        backbone_feature_sizes=[[input_size // stride] * 2 for stride in (4, 8, 16)],
    )
    config = Sam2VideoConfig(
        vision_config=vision,
        prompt_encoder_config={"image_size": input_size},
        image_size=input_size,
        memory_attention_rope_feat_sizes=[input_size // 16] * 2,
    )
    with no_init_weights():
        model = Sam2VideoModel(config)
    try:
        model.load_state_dict(load_file(weights))
    except SafetensorError, RuntimeError:
        raise OtbrunError(
            f"{weights}: not {title}'s model.safetensors; check the settings 'sam.checkpoint' and 'sam.weights'"
        ) from None
    return model.eval().requires_grad_(False)
