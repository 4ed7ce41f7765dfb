"""What must go right on a GPU server, with stand-ins for torch's view of the driver."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import otbrun as api
from otbrun.running import arithmetic_check, devices, smoke_test
from otbrun.trackers.block_hcf.tracker import BlockHcf
from otbrun.trackers.registry import load_config
from otbrun.vision.backbones import precision
from tests import fake_cuda, occlusions
from tests.support import ROOT, centre_errors, track

V100, A10, H100, FUTURE = ("V100", (7, 0)), ("A10", (8, 6)), ("H100", (9, 0)), ("Future", (13, 0))
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver"


def oldest_torch():
    return re.search(r'"torch>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())[1]


@pytest.fixture
def server(monkeypatch):
    def install(*gpus, error=None):
        def properties(index):
            if error:
                raise RuntimeError(error)
            return gpus[index]

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: properties(index)[0])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: properties(index)[1])
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"])
        monkeypatch.setattr(devices, "_say_once", devices.say, raising=False)

    return install


def test_devices_count_within_the_visible_ones(server):
    server(H100, A10)
    assert devices.resolve_devices("all", load_config("hcf")) == ["cuda:0", "cuda:1"]
    assert devices.resolve_devices("auto", load_config("sp-bof")) == ["cpu"]
    with pytest.raises(api.OtbrunError, match="torch sees 2"):
        devices.resolve_devices("cuda:2", load_config("hcf"))
    assert [devices.visible_for(name, "5,7") for name in ("cuda:1", "cpu")] == ["7", ""]
    assert devices.visible_for("cuda:1", None) == "1"


def test_a_plug_in_gets_a_gpu_only_if_it_imports_torch_itself(otbrun, server):
    server(H100)
    Path("deep.py").write_text("import torch\nfrom plugins import Still")
    assert [devices.resolve_devices("auto", load_config(spec)) for spec in ("plugins:Still", "deep:Still")] == [
        ["cpu"],
        ["cuda:0"],
    ]


def test_only_the_gpus_that_torch_has_kernels_for_are_taken(server):
    # sm_80's kernels run on any 8.x, and compute_120's code on anything later. Nothing fits 7.0 or 10.0.
    server(V100, A10, FUTURE, ("B200", (10, 0)))
    assert devices.resolve_devices("auto", load_config("hcf")) == ["cuda:1", "cuda:2"]
    with pytest.raises(api.OtbrunError, match=r"no kernels for the B200 .* pip install torch torchvision$"):
        devices.resolve_devices("cuda:3", load_config("hcf"))


@pytest.mark.parametrize(
    ("gpu", "error", "cause"),
    [(V100, None, "no kernels for the V100 (sm_70)"), (H100, OLD_DRIVER, "driver is too old")],
)
def test_an_unusable_gpu_gives_the_cpu_and_one_line(otbrun, server, gpu, error, cause):
    server(gpu, gpu, error=error)
    command = ("track", "--tracker", "hcf", "--seq", "west")
    assert cause in otbrun.refuses(*command, "--device", "cuda")
    (line,) = [line for line in otbrun(*command).stderr.splitlines() if "cuda" in line]
    assert line.startswith("Using the CPU, not cuda:0, cuda:1: ")
    assert cause in line
    assert "with Python 3.14, run: " in line
    assert line.endswith(f"'torch=={oldest_torch()}.*' torchvision --index-url https://download.pytorch.org/whl/cu126")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that fails")
def test_the_precision_is_recorded_only_with_the_runs_first_result(otbrun, server):
    server(H100)  # which the worker, being another process, does not find
    command = ("track", "--tracker", "hcf", "--seq", "west")
    otbrun.refuses(*command)
    otbrun(*command, "--device", "cpu")
    chosen = json.loads(Path("results/hcf/run.json").read_text())["precision"]
    assert chosen == {"vgg16": precision.choose("auto", "cpu", True)} != {"vgg16": "float16"}  # which is the GPU's


@pytest.mark.parametrize(
    "message",
    [
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "CUDA error: out of memory",
    ],
)
def test_each_librarys_way_to_run_out_of_memory_is_known(monkeypatch, message):
    def fail(*_):
        raise RuntimeError(message)

    monkeypatch.setattr(BlockHcf, "__init__", fail)
    with pytest.raises(MemoryError):
        api.make_tracker("hcf", device="cpu")


def test_float32_is_not_tf32_and_the_callers_choice_is_put_back(monkeypatch, request):
    def settings():
        return torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision

    seen, conv2d = set(), torch.conv2d
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    request.addfinalizer(lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "none"))
    monkeypatch.setattr(torch, "conv2d", lambda *args, **kwargs: seen.add(settings()) or conv2d(*args, **kwargs))
    track(api.make_tracker("hcf", device="cpu", precision="float32"), occlusions.from_side("top")[:2])
    assert seen == {("ieee", "ieee")}
    assert settings() == ("tf32", "tf32")


def test_a_torch_without_onednns_private_operators_uses_floats(monkeypatch):
    for namespace in ("onednn", "mkldnn"):
        monkeypatch.setattr(torch.ops, namespace, SimpleNamespace())
    assert precision.choose("auto", "cpu", True) in precision.FLOATS
    shots = occlusions.from_side("top")[:4]
    assert centre_errors(track(api.make_tracker("block-hcf-plus", device="cpu"), shots), shots).max() < 2


@pytest.mark.slow
def test_doctor_lists_the_machine_and_tracks_on_the_cpu(otbrun):
    lines = [" ".join(line.split()) for line in otbrun("doctor").stdout.splitlines()]
    assert f"torch {torch.__version__.partition('+')[0]}" in [line.partition("+")[0] for line in lines]
    tried = [line.partition(" on cpu ")[0] for line in lines if " on cpu " in line and " fps" in line]
    assert tried == ["sp-bof", "block-hcf", "block-hcf-plus", "hcf-fast", "sam-cf"]
    assert {"vgg16", "resnet18", "dinov2", "sam2-tiny"} <= {line.partition(" /")[0] for line in lines}
    assert lines[-2].endswith("ground truth for 3 sequences, frames for 3")


def test_doctor_names_each_gpu_that_fails_or_disagrees(otbrun, server, monkeypatch):
    """cuda:1 differs as another precision does, cuda:2 lags by a frame, cuda:3 crashes, and cuda:4 gives NaN."""

    def try_tracker(name, config, device, folder):
        if device == "cuda:3":
            raise api.OtbrunError("it crashed")
        offset = {"cpu": 0, "cuda:1": 2.45, "cuda:2": 12, "cuda:4": np.nan}[device]
        return smoke_test.SmokeTest(np.tile([offset, 0, 56.0, 64], (3, 1)), {}, 50)

    def measure_relative_errors(device):
        if device == "cuda:3":
            raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
        return {"FFT": 1e-7, "convolution": {"cuda:1": 2e-4, "cuda:2": 0.3, "cuda:4": np.nan}[device]}

    server(V100, H100, H100, H100, H100)
    monkeypatch.setattr(smoke_test, "try_tracker", try_tracker)
    monkeypatch.setattr(arithmetic_check, "measure_relative_errors", measure_relative_errors)
    report = " ".join(otbrun("doctor", status=1).stdout.split())
    assert "cuda:0 PROBLEM: torch" in report
    assert "cuda:1 arithmetic within a relative error of 2.0e-04 of the CPU's" in report
    assert "cuda:2 arithmetic PROBLEM: relative error of 3.0e-01 in convolution; use another --device" in report
    assert "cuda:3 arithmetic PROBLEM: CUDA error: uncorrectable ECC error" in report
    assert "cuda:4 arithmetic PROBLEM: relative error of nan in convolution" in report
    assert "block-hcf on cuda:1 50 fps; its boxes have a mean IoU of 0.916 with the CPU's" in report  # 53.55 / 58.45
    assert "block-hcf on cuda:2 PROBLEM: 50 fps; its boxes have a mean IoU of 0.647" in report  # 44 / 68
    assert "block-hcf on cuda:3 PROBLEM: it crashed" in report
    assert "block-hcf on cuda:4 PROBLEM: 50 fps; its boxes have a mean IoU of 0.000" in report


@pytest.mark.parametrize(
    ("broken_operator", "expected_failures"),
    [(None, []), ("conv2d", ["convolution"]), ("matmul", ["matrix product"]), ("fft_rfft2", ["FFT"])],
)
def test_arithmetic_check_finds_a_broken_kernel(monkeypatch, broken_operator, expected_failures):
    """The broken kernel writes zeros to one row in 32 of its output."""
    compute = fake_cuda.compute

    def compute_with_fault(function, args, kwargs):
        result = compute(function, args, kwargs)
        if function.overloadpacket.__name__ == broken_operator:
            result[:, :, 0] = 0
        return result

    monkeypatch.setattr(fake_cuda, "compute", compute_with_fault)
    with fake_cuda.FakeCuda("cuda:99").installed():
        errors = arithmetic_check.measure_relative_errors("cuda:99")
    assert [name for name, error in errors.items() if error > arithmetic_check.MAX_RELATIVE_ERROR] == expected_failures
