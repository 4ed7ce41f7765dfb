import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torchvision.models import resnet18
from torchvision.models.feature_extraction import create_feature_extractor
from torchvision.models.vgg import cfgs, make_layers

import otbrun
from otbrun.core.cores import FreeCores
from otbrun.core.photos import photo
from otbrun.vision.backbones import precision, weights
from otbrun.vision.backbones.base import LoadRequest
from otbrun.vision.backbones.dinov2_network import Dinov2Network
from otbrun.vision.backbones.registry import BACKBONES
from otbrun.vision.correlation import Filter, find_peak, hann, label_spectrum, response_map
from otbrun.vision.frame_buffer import FrameBuffer
from otbrun.vision.integrals import Integral
from otbrun.vision.patches import normalise
from otbrun.vision.threads import Threaded, threads
from tests import occlusions
from tests.support import centre_errors, doc_examples, track

CPU = torch.device("cpu")
VGG16, DINOV2 = BACKBONES["vgg16"], BACKBONES["dinov2"]
PHOTO = photo("chelsea.png")
shift = st.floats(-0.2, 0.2)


@given(st.floats(-50, 500), st.floats(-50, 350), st.floats(8, 900), st.floats(8, 900))
def test_crops_are_opencvs_bilinear_warp(x, y, w, h):
    frames = FrameBuffer(2, CPU, 1).load([PHOTO[:7, :9].copy(), PHOTO], [1, 1], 2)
    ours = frames.crop(torch.tensor([[0, 0], [x, y]]), torch.tensor([[9, 9], [w, h]]), 16, 16)[1].permute(1, 2, 0)
    warp = np.array([[w / 16, 0, x - w / 2 + w / 32 - 0.5], [0, h / 16, y - h / 2 + h / 32 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    np.testing.assert_allclose(ours, cv2.warpAffine(PHOTO, warp, (16, 16), None, flags, cv2.BORDER_REPLICATE), atol=3)


@given(shift, shift, shift, shift)
def test_a_filter_finds_a_blob_below_a_cell_wherever_it_was_trained(x0, y0, x1, y1):
    trained, moved, extent = torch.tensor([x0, y0]), torch.tensor([x1, y1]), torch.full((2,), 0.4)
    filters = Filter.fit(label_spectrum(28, torch.full((2,), 0.05)), hann(28, trained, extent)[None], trained)
    response = response_map(filters.respond(torch.fft.rfft2(hann(28, moved, extent)[None]), 1.0), 56)
    np.testing.assert_allclose(find_peak(response), moved, atol=0.1 / 28)


@given(st.lists(st.tuples(st.integers(3, 40), st.integers(3, 40), st.integers(1, 3)), min_size=1, max_size=20))
def test_frames_are_staged_alike_on_any_number_of_threads(shapes):
    frames, shrinks = [PHOTO[h : 2 * h, w : 2 * w].copy() for h, w, _ in shapes], [shrink for *_, shrink in shapes]
    one, many = (FrameBuffer(20, CPU, threads).load(frames, shrinks, 20) for threads in (1, 4))
    assert torch.equal(one.crop(one.size / 2, one.size, 40, 40), many.crop(many.size / 2, many.size, 40, 40))


@given(*[st.integers(0, 19)] * 2, *[st.integers(1, 20)] * 2)
def test_integral_sums(x, y, w, h):
    image = PHOTO[:20, :20]
    sums, areas = Integral(image).grid_sums(np.array([[x + w / 2, y + h / 2, w, h]]), 1, 1)
    assert (sums.ravel().tolist(), areas[0]) == (image[y : y + h, x : x + w].sum((0, 1)).tolist(), w * h)


@pytest.mark.parametrize(("name", "error"), [("float32", 1e-5), ("bfloat16", 0.03), ("int8", 0.1), ("int7", 0.13)])
def test_vgg16_is_torchvisions_at_every_precision(name, error):
    try:
        precision.check(name, "cpu")
    except otbrun.OtbrunError:
        pytest.skip(f"this CPU cannot compute {name} exactly")
    source, layers = weights.locate(VGG16, None, "weights"), make_layers(cfgs["D"])
    layers.load_state_dict({key[9:]: value for key, value in load_file(source).items() if key.startswith("features.")})
    image = normalise(torch.from_numpy(photo("astronaut.png")[:256:2, 128:384:2]).permute(2, 0, 1)[None])
    request = LoadRequest(source, weights.calibration(VGG16, source), frozenset(VGG16.layers), 128, name, CPU)
    network, scales = VGG16.load(request), VGG16.scales(request)
    for layer, end in (("conv3", 16), ("conv4", 23), ("conv5", 30)):
        expected = layers[:end](image).detach()
        assert (network(image)[layer] * scales.get(layer, 1) - expected).norm() < error * expected.norm()


@pytest.mark.parametrize("size", [196, 518])
def test_dinov2_is_the_model_in_transformers(size):
    from transformers import Dinov2Config, Dinov2Model

    source = weights.locate(DINOV2, None, "dino_weights")
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14)
    theirs = Dinov2Model.from_pretrained(None, config=config, state_dict=load_file(source)).eval()
    image = normalise(torch.from_numpy(cv2.resize(PHOTO, (size, size))).permute(2, 0, 1)[None])
    with torch.no_grad():
        hidden = theirs(image, output_hidden_states=True).hidden_states
        ours = Dinov2Network(source, ["dino1", "dino7", "dino11"], size, "float32", CPU, {})(image)
    for depth in (1, 7, 11):
        expected = torch.nn.functional.layer_norm(hidden[depth][0, 1:], (384,))
        torch.testing.assert_close(ours[f"dino{depth}"][0].flatten(1).T, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("name", "error"), [("float32", 1e-5), ("bfloat16", 0.03), ("int8", 0.15), ("int7", 0.2)])
def test_resnet18_is_torchvisions_at_every_precision(name, error):
    try:
        precision.check(name, "cpu")
    except otbrun.OtbrunError:
        pytest.skip(f"this CPU cannot compute {name} exactly")
    backbone, model = BACKBONES["resnet18"], resnet18().eval()
    model.load_state_dict(load_file(source := weights.locate(backbone, None, "weights")))
    image = normalise(torch.from_numpy(photo("astronaut.png")[:256:2, 128:384:2]).permute(2, 0, 1)[None])
    request = LoadRequest(source, weights.calibration(backbone, source), frozenset(backbone.layers), 128, name, CPU)
    maps, scales = backbone.load(request)(image), backbone.scales(request)
    for layer, expected in create_feature_extractor(model, list(backbone.layers))(image).items():
        assert (maps[layer] * scales.get(layer, 1) - expected).norm() < error * expected.norm()


def test_the_documented_backbone(tmp_path, monkeypatch):
    names, shots = {}, occlusions.from_side("top")[:12]
    exec(doc_examples("docs/adding-a-tracker.md", "python")[0], names)
    monkeypatch.setitem(BACKBONES, "resnet50", names["Resnet50"]())
    (tmp_path / "resnet.yaml").write_text(doc_examples("docs/adding-a-tracker.md", "yaml")[0])
    assert centre_errors(track(otbrun.make_tracker(tmp_path / "resnet.yaml", device="cpu"), shots), shots).max() < 3


@pytest.mark.parametrize(("name", "error"), [("bfloat16", 0.05), ("float16", 0.05), ("int8", 0.2)])
def test_dinov2_at_a_lower_precision_is_near_float32(name, error):
    try:
        precision.check(name, "cpu")
    except otbrun.OtbrunError:
        pytest.skip(f"this CPU cannot compute {name} exactly")
    source = weights.locate(DINOV2, None, "dino_weights")
    ranges = load_file(weights.calibration(DINOV2, source))
    image = normalise(torch.from_numpy(PHOTO[:112, :112].copy()).permute(2, 0, 1)[None])
    ours, expected = (
        Dinov2Network(source, ["dino7"], 112, each, CPU, ranges)(image)["dino7"] for each in (name, "float32")
    )
    assert (ours - expected).norm() < error * expected.norm()


@pytest.mark.parametrize("name", ["bfloat16", "float32"])
def test_attention_does_not_depend_on_the_number_of_threads(name):
    heads = torch.randn(3, 1, 6, 197, 64, generator=torch.Generator().manual_seed(0)).to(precision.FLOATS[name])
    with threads(1):
        expected = precision.attention(*heads)
    with threads(8):
        assert torch.equal(precision.attention(*heads), expected)


# The first call runs on four threads and on one, to compare them. The other two calls run on whichever is safe.
@pytest.mark.parametrize(("rounding", "expected"), [(0, [4, 1, 4, 4]), (1e-6, [4, 1, 1, 1])])
def test_a_network_keeps_its_threads_only_if_they_change_no_bit(monkeypatch, rounding, expected):
    monkeypatch.setattr(FreeCores, "count", lambda cores: cores._most)
    counts = []

    def network(x):
        counts.append(torch.get_num_threads())
        return {"map": x + rounding * (counts[-1] - 1)}

    threaded = Threaded(network, 4)
    assert [threaded(torch.ones(1))["map"].item() for _ in range(3)] == [1, 1, 1]
    assert counts == expected


def test_vgg19_loads_from_a_local_file_and_is_never_taken_for_vgg16(tmp_path, monkeypatch):
    monkeypatch.setenv("OTBRUN_CACHE", str(tmp_path))
    torch.manual_seed(0)  # random weights, so only shapes are tested
    torch.save(make_layers(cfgs["E"]).state_dict(prefix="features."), path := str(tmp_path / "vgg19.pth"))
    tracker = otbrun.make_tracker("block-hcf-paper", weights=path)
    tracker.init(PHOTO, (100, 100, 40, 50))
    assert tracker.update(PHOTO).box[2:] == (40, 50)
    with pytest.raises(otbrun.OtbrunError, match=r"vgg19\.pth: not vgg16 weights"):
        otbrun.make_tracker("block-hcf", weights=path)


def test_weights_that_cannot_be_had_say_how_to_supply_them(otbrun, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    log = otbrun.start("track", "--tracker", "block-hcf-paper").communicate()[0]
    assert "timm/vgg19.tv_in1k and pass --set weights=FILE" in log
    Path("e.yaml").write_text("trackers: [block-hcf-paper]")
    log = otbrun.start("run", "e.yaml").communicate()[0]
    assert "timm/vgg19.tv_in1k and give its path as the tracker's setting 'weights'" in log


@pytest.mark.parametrize(
    ("local", "missing", "setting"),
    [({}, "sam2-tiny", "sam.weights"), ({"sam.weights": __file__}, "resnet18", "weights")],
)
def test_a_hub_that_fails_gives_one_whole_line(otbrun, tmp_path, monkeypatch, local, missing, setting):
    statuses = [503]  # which the hub's client tries again

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(statuses.pop() if statuses else 410)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")  # too large for a socket
        settings = [f"--set={key}={value}" for key, value in local.items()]
        log = otbrun.start("track", "--tracker", "sam-cf", *settings).communicate()[0]
        hub.shutdown()
    _, line = log.splitlines()
    assert line.startswith(f"Error: cannot download the {missing} weights (Client error '410 Gone' for url ")
    assert "/model.safetensors'); get model.safetensors from https://huggingface.co/" in line
    assert line.endswith(f" and pass --set {setting}=FILE")


def test_a_cpu_without_vnni_gets_int7_and_will_not_continue_an_int8_run(otbrun, tmp_path, monkeypatch):
    if precision.choose("auto", "cpu", True) != "int8":
        pytest.skip("needs a CPU with VNNI")
    command = ("track", "--tracker", "hcf", "--device", "cpu", "--seq")
    otbrun(*command, "west")
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert "precision is int8" in otbrun.start(*command, "north").communicate()[0]
    otbrun.start(*command, "north", "--name", "old").communicate()
    assert '"vgg16": "int7"' in (tmp_path / "results/old/run.json").read_text()
    assert otbrun.scores("--tracker", "old")["old"]["success"] == 1


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x40
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [damage, lambda path: path.write_bytes(b""), Path.unlink])
def test_a_damaged_calibration_is_made_again(tmp_path, monkeypatch, harm):
    monkeypatch.setenv("OTBRUN_CACHE", str(tmp_path))
    source = weights.locate(VGG16, None, "weights")
    sound = (path := weights.calibration(VGG16, source)).read_bytes()
    harm(path)
    assert weights.calibration(VGG16, source).read_bytes() == sound


def test_a_new_version_of_the_calibration_is_not_read_from_an_old_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OTBRUN_CACHE", str(tmp_path))
    for version in (1, 2):
        monkeypatch.setattr(weights, "CALIBRATION_VERSION", version)
        monkeypatch.setattr(weights, "_calibrate", lambda *_, made=bytes([version]): made)
        assert weights.calibration(VGG16, Path(__file__)).read_bytes() == bytes([version])


def test_damaged_hub_weights_are_fetched_again_at_the_pinned_revision(tmp_path, monkeypatch):
    sound, asked = weights.locate(DINOV2, None, "dino_weights"), []
    damage(cached := Path(shutil.copy(sound, tmp_path)))

    def download(repository, name, revision, force_download):
        asked.append((revision, force_download))
        return shutil.copy(sound, cached)

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(cached))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert weights.locate(DINOV2, None, "dino_weights").read_bytes() == sound.read_bytes()
    assert asked == [(DINOV2.hub.revision, True)]
    assert len(DINOV2.hub.revision) == 40  # a commit's hash, and not a branch that can move
