"""SAM 2.1 on a small window, against the library's own video interface."""

import pytest
import torch
from safetensors.torch import load_file
from transformers import Sam2VideoInferenceSession

import otbrun
from otbrun.core.photos import photo
from otbrun.vision.backbones import precision, weights
from otbrun.vision.backbones.registry import BACKBONES
from otbrun.vision.patches import as_batch
from otbrun.vision.sam2.architecture import build
from otbrun.vision.sam2.checkpoints import CHECKPOINTS
from otbrun.vision.sam2.faster import speed_up
from otbrun.vision.sam2.segmenter import Memory, Segmenter

TINY = CHECKPOINTS["tiny"]
CUP = torch.tensor([[48.0, 22, 150, 150]])
IMAGES = as_batch([photo("coffee.png")[:400, 60 + 4 * step : 560 + 4 * step] for step in range(8)], 224)
# With these numbers, the last frame finds just what seven slots hold: the first frame, 15 back, and the six before it.
NUMBERS = [0, *range(9, 16)]


def plain_model():
    return build(weights.locate(TINY, None, ""), TINY.title, TINY.hiera, 224)


def segmenter(name):
    try:
        precision.check(name, "cpu")
    except otbrun.OtbrunError:
        pytest.skip(f"this CPU cannot compute {name} exactly")
    model = plain_model()
    speed_up(model, name, load_file(weights.calibration(TINY, weights.locate(TINY, None, ""))), torch.device("cpu"))
    return Segmenter(model, slots=7)


@pytest.fixture(scope="module")
def theirs():
    """The library's output for each frame, by its number."""
    model, session = plain_model(), Sam2VideoInferenceSession(video_height=224, video_width=224, dtype=torch.float32)
    prompt = {"point_coords": CUP.view(1, 1, 2, 2) - 0.5, "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    for number, image in zip(NUMBERS, IMAGES, strict=True):
        model(session, number, image)
    stored = session.output_dict_per_obj[0]
    return stored["cond_frame_outputs"] | stored["non_cond_frame_outputs"]


def memory_of(outputs, dtype):
    slots = [outputs[number] for number in (0, 14, 13, 12, 11, 10, 9)]
    features = torch.stack([each["maskmem_features"].view(1, 196, 64) for each in slots], dim=1)
    return Memory(features.to(dtype), torch.stack([each["object_pointer"].view(1, 256) for each in slots], 1).to(dtype))


def last_masks(ours, theirs):
    image = ours.encode(IMAGES[-1:])
    return image, ours.from_recalled(image, ours.recall(image, memory_of(theirs, image.features.dtype)))


@torch.inference_mode()
def test_each_step_is_the_librarys_in_float32(theirs):
    ours = segmenter("float32")

    def assert_same(logits, memory, slot, expected):
        torch.testing.assert_close(logits.flatten(), expected["pred_masks"].flatten(), atol=0.01, rtol=0)
        torch.testing.assert_close(memory.pointers[0, slot], expected["object_pointer"].flatten(), atol=1e-3, rtol=0)
        stored = expected["maskmem_features"].view(196, 64).float()  # which the library rounds to bfloat16
        torch.testing.assert_close(memory.features[0, slot], stored, atol=0.01, rtol=0.01)

    image = ours.encode(IMAGES[:1])
    first = ours.from_box(image, CUP)
    memory = ours.first_memory(image, first.logits[:, 0], first.tokens[:, 0])
    assert_same(first.logits, memory, 0, theirs[0])

    image, masks = last_masks(ours, theirs)
    best = masks.quality.argmax()
    ours.memorise(memory, image, masks.logits[:, best], masks.tokens[:, best], torch.tensor([[True] + [False] * 5]))
    assert_same(masks.logits[:, best], memory, 1, theirs[15])
    assert torch.equal(memory.features[:, 2], memory.features[:, 0])


@pytest.mark.parametrize("name", ["bfloat16", "int8", "int7"])
@torch.inference_mode()
def test_every_precision_gives_that_mask(theirs, name):
    _, masks = last_masks(segmenter(name), theirs)
    mask, expected = masks.logits[0, masks.quality.argmax()] > 0, theirs[15]["pred_masks"].view(56, 56) > 0
    assert (mask & expected).sum() > 0.9 * (mask | expected).sum()


def test_another_networks_weights_are_refused_by_name():
    path = weights.locate(BACKBONES["resnet18"], None, "")
    with pytest.raises(otbrun.OtbrunError, match=r"model\.safetensors: not SAM 2\.1 tiny's .* 'sam\.weights'"):
        otbrun.make_tracker("sam-cf", sam={"weights": str(path)})
