"""Which GPUs the installed torch can use. torch also lists unsupported GPUs, and fails only when one is used."""

import re
import warnings
from typing import NamedTuple

from otbrun.core.errors import first_sentence
from otbrun.vision.libraries import require

_NEWEST_FOR_CUDA_12_6 = (9, 0)
_REINSTALL = "run: pip uninstall -y torch torchvision && pip install"
# 2.14 is the last release of torch that is built for CUDA 12.6, and it has no build for Python 3.15.
_INSTALL_OLDER = (
    f"with Python 3.14, {_REINSTALL} 'torch==2.14.*' torchvision --index-url https://download.pytorch.org/whl/cu126"
)
_INSTALL_LATEST = f"{_REINSTALL} torch torchvision"


class Gpu(NamedTuple):
    device: str
    name: str
    problem: str | None
    """Why torch cannot use this GPU and how to fix that, or None if it can."""


def gpus() -> list[Gpu]:
    """The visible GPUs. No CUDA context is created, so this process takes none of their memory."""
    require("choosing a GPU", "torch")
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's long warnings would repeat `Gpu.problem`
        return [_examine(index) for index in range(torch.cuda.device_count())]


def _examine(index: int) -> Gpu:
    import torch

    device, build = f"cuda:{index}", f"torch {torch.__version__}"
    try:
        name, capability = torch.cuda.get_device_name(index), torch.cuda.get_device_capability(index)
    except (RuntimeError, AssertionError) as error:
        if re.search("driver.*(too old|insufficient)", str(error), re.IGNORECASE):
            return Gpu(device, "", f"the NVIDIA driver is too old for {build}; update it or, {_INSTALL_OLDER}")
        return Gpu(device, "", f"{build} cannot start CUDA ({first_sentence(error)}); check nvidia-smi")
    if torch.version.hip or _has_kernels(torch.cuda.get_arch_list(), capability):
        return Gpu(device, name, None)
    fix = _INSTALL_OLDER if capability <= _NEWEST_FOR_CUDA_12_6 else _INSTALL_LATEST
    return Gpu(device, name, f"{build} has no kernels for the {name} (sm_{capability[0]}{capability[1]}); {fix}")


def _has_kernels(architectures: list[str], capability: tuple[int, int]) -> bool:
    """A binary (sm_80) runs on later GPUs of its major version, and PTX (compute_90) on all later ones."""
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures)):
        if (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0]):
            return True
    return False
