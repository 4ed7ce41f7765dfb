"""SAM 2.1 for N targets at once, each in its own window.

SAM 2's four steps are the image encoder (`encode`), the memory attention (`recall`), the mask decoder (`from_box`,
`from_recalled`) and the memory encoder (`memorise`).

The video interface of `transformers` keeps every frame's output. Here the memory has a fixed number of slots, which all
start with the first frame. A "cell" is 16 x 16 pixels of the window, and a mask has 4 x 4 logits per cell.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe


class Embedding(NamedTuple):
    """The image encoder's output."""

    features: Tensor
    """N x 256 x cells x cells."""
    details: list[Tensor]
    """Two maps of higher resolution, which the decoder uses for the mask's boundary."""


class Masks(NamedTuple):
    """K candidates for each target."""

    logits: Tensor
    """N x K x side x side, positive inside."""
    quality: Tensor
    """N x K: the IoU that the decoder predicts for each."""
    tokens: Tensor
    """N x K x 256, from which an object pointer is made."""
    presence: Tensor
    """N: a logit, positive if the decoder predicts that the object is visible."""


class Memory(NamedTuple):
    """Slot 0 holds the first frame. The other slots are ordered from newest to oldest."""

    features: Tensor
    """N x slots x cells^2 x 64: an image's features, fused with its mask."""
    pointers: Tensor
    """N x slots x 256: the object pointers, each a summary of the object in one frame."""


class Segmenter:
    def __init__(self, model: Any, slots: int) -> None:
        self._model, self._slots, self._dtype = model, slots, model.mask_decoder.iou_token.weight.dtype
        device, cells = model.no_memory_embedding.device, model.image_size // 16
        shape = torch.Size([1, 1, cells, cells])

        def positions(encoding: Any) -> Tensor:
            return encoding(shape, device, torch.float32).flatten(2).permute(2, 0, 1).to(self._dtype)

        self._image_positions = positions(model.vision_encoder.neck.position_encoding)
        self._decoder_positions = model.get_image_wide_positional_embeddings().to(self._dtype)
        # The library stores the temporal embedding of the first frame last, and that of frame t - n at index n - 1.
        ages = model.memory_temporal_positional_encoding.roll(1, dims=0)[:slots]
        feature_positions = (positions(model.memory_encoder.position_encoding) + ages).flatten(0, 1)
        longest = model.config.max_object_pointers_in_encoder - 1
        pointer_ages = torch.tensor([longest, *range(1, slots)], device=device) / longest
        pointer_positions = model.temporal_positional_encoding_projection_layer(
            get_1d_sine_pe(pointer_ages, model.hidden_dim).to(self._dtype)
        )
        self._pointer_tokens = slots * model.hidden_dim // model.mem_dim
        pointer_positions = pointer_positions.repeat_interleave(self._pointer_tokens // slots, dim=0)[:, None]
        self._memory_positions = torch.cat([feature_positions, pointer_positions]).to(self._dtype)

    def encode(self, images: Tensor) -> Embedding:
        """Run the image encoder. `images` is N x 3 x size x size, normalised as for ImageNet."""
        encoder, decoder = self._model.vision_encoder, self._model.mask_decoder
        finest, finer, features = encoder(images.to(self._dtype, memory_format=torch.channels_last)).fpn_hidden_states
        return Embedding(features, [decoder.conv_s0(finest), decoder.conv_s1(finer)])

    def from_box(self, image: Embedding, corners: Tensor) -> Masks:
        """One mask from a box prompt, without memory.

        `corners` is N x 4: left, top, right, bottom, in window pixels.
        """
        features = image.features + self._model.no_memory_embedding.view(-1, 1, 1)
        prompt, _ = self._model.prompt_encoder(None, None, corners[:, None] - 0.5, None)
        return self._decode(features, image, prompt, several=False)

    def recall(self, image: Embedding, memory: Memory) -> Tensor:
        """N x 256 x cells x cells: the image's features after attention to the memory."""
        pointers = memory.pointers.view(len(memory.pointers), self._pointer_tokens, -1)
        recalled = self._model.memory_attention(
            image.features.flatten(2).permute(2, 0, 1),
            torch.cat([memory.features.flatten(1, 2), pointers], dim=1).transpose(0, 1),
            self._image_positions,
            self._memory_positions,
            self._pointer_tokens,
        )
        return recalled[0].mT.view_as(image.features)

    def from_recalled(self, image: Embedding, recalled: Tensor) -> Masks:
        """Three candidate masks, from the features that `recall` returned."""
        no_prompt = self._model.prompt_encoder.not_a_point_embed.weight.expand(len(recalled), 1, 2, -1)
        return self._decode(recalled, image, no_prompt, several=True)

    def first_memory(self, image: Embedding, logits: Tensor, token: Tensor) -> Memory:
        """A memory with the first mask in every slot. `logits` is N x side x side, and `token` is N x 256."""
        entry = self._entry(image, (self._enlarged(logits) > 0).float(), token)
        return Memory(*(each.repeat_interleave(self._slots, dim=1) for each in entry))

    def memorise(self, memory: Memory, image: Embedding, logits: Tensor, token: Tensor, shifts: Tensor) -> None:
        """Add a frame to `memory` in place. `logits` is N x side x side, and `token` is N x 256.

        `shifts` is N x (slots - 1): whether slot 1 takes the new frame, and whether each older slot takes the contents
        of the slot before it.
        """
        for slots, new in zip(memory, self._entry(image, self._enlarged(logits).sigmoid(), token), strict=True):
            moved = torch.cat([new, slots[:, 1:-1]], dim=1)
            slots[:, 1:] = torch.where(shifts.view(*shifts.shape, *[1] * (slots.dim() - 2)), moved, slots[:, 1:])

    def _decode(self, features: Tensor, image: Embedding, prompt: Tensor, several: bool) -> Masks:
        no_mask_prompt = self._model.prompt_encoder.no_mask_embed.weight.view(-1, 1, 1)
        logits, quality, tokens, presence = self._model.mask_decoder(
            image_embeddings=features.to(self._dtype),
            image_positional_embeddings=self._decoder_positions.expand_as(features),
            sparse_prompt_embeddings=prompt,
            dense_prompt_embeddings=no_mask_prompt.to(self._dtype),
            multimask_output=several,
            high_resolution_features=image.details,
        )
        return Masks(logits[:, 0].float(), quality[:, 0].float(), tokens[:, 0], presence[:, 0, 0].float())

    def _enlarged(self, logits: Tensor) -> Tensor:
        return F.interpolate(logits[:, None], self._model.image_size, mode="bilinear")

    def _entry(self, image: Embedding, mask: Tensor, token: Tensor) -> Memory:
        config = self._model.config
        mask = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        features, _ = self._model.memory_encoder(image.features, mask.to(self._dtype))
        return Memory(features.flatten(2).mT[:, None], self._model.object_pointer_proj(token)[:, None])
