"""SAM 2.1's four checkpoints. This module does not import torch, so that a config can be validated quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from otbrun.vision.backbones.base import HubFile, Pretrained

if TYPE_CHECKING:
    from torch import Tensor


class Checkpoint(Pretrained):
    has_integer_form = True

    def __init__(self, size: str, revision: str, sha256: str, **hiera: Any) -> None:
        self.size, self.name, self.title = size, f"sam2-{size}", f"SAM 2.1 {size}"
        self.hub = HubFile(f"facebook/sam2.1-hiera-{size}", revision, sha256)
        self.hiera = hiera
        """The image encoder's settings that differ from the tiny model's. With these, no config.json is needed."""

    def calibrate(self, weights: Path) -> dict[str, Tensor]:
        from otbrun.vision.sam2.architecture import build
        from otbrun.vision.sam2.calibration import INPUT_SIZE, input_ranges

        return input_ranges(build(weights, self.title, self.hiera, INPUT_SIZE))


_ALL = (
    Checkpoint(
        "tiny",
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    ),
    Checkpoint(
        "small",
        "ee5bba1d82bb8749febdf90f45e84b687142ba03",
        "0a4067b11ce1e23d5229203f11c718a823060d15a4b23fa2372a7d4b77cbbc60",
        blocks_per_stage=[1, 2, 11, 2],
        global_attention_blocks=[7, 10, 13],
    ),
    Checkpoint(
        "base-plus",
        "b7320756a13354e7530a63935656d35b2f91a290",
        "2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780",
        hidden_size=112,
        embed_dim_per_stage=[112, 224, 448, 896],
        num_attention_heads_per_stage=[2, 4, 8, 16],
        blocks_per_stage=[2, 3, 16, 3],
        global_attention_blocks=[12, 16, 20],
        window_positional_embedding_background_size=[14, 14],
    ),
    Checkpoint(
        "large",
        "665f8e2ad61cf5f53d65644ff27c8ee525124610",
        "dc407dce21301fd94abb395c5099b4f2c455fdc8a8f261ac3d0ea6d4cd197230",
        hidden_size=144,
        embed_dim_per_stage=[144, 288, 576, 1152],
        num_attention_heads_per_stage=[2, 4, 8, 16],
        blocks_per_stage=[2, 6, 36, 4],
        global_attention_blocks=[23, 33, 43],
        window_size_per_stage=[8, 4, 16, 8],
    ),
)
CHECKPOINTS = {checkpoint.size: checkpoint for checkpoint in _ALL}
