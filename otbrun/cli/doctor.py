from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click

from otbrun.cli import options

_TRACKERS = ("sp-bof", "block-hcf", "block-hcf-plus", "hcf-fast", "sam-cf")
_LIBRARIES = ("torch", "torchvision", "transformers", "numpy", "opencv-contrib-python-headless", "av")


class Finding(NamedTuple):
    subject: str
    text: str
    is_problem: bool = False


@click.command("doctor")
@options.data
def command(data: options.Data) -> None:
    """Check that otbrun works on this machine.

    The command lists the library versions, devices, weights and data that it finds. It also tracks a short generated
    clip on each device with five of the built-in trackers, and downloads their weights if they are missing. The exit
    status is 1 if there is a problem.

    \b
    Example:
      otbrun doctor
    """
    from otbrun.core.errors import describe

    sections: dict[str, Callable[[], Iterator[Finding]]] = {
        "Versions": _versions,
        "Devices": _devices,
        "Tracking": _tracking,
        "Weights": _weights,
        "Data": lambda: _data(data),
    }
    problems = 0
    for title, examine in sections.items():
        findings: list[Finding] = []
        try:
            for finding in examine():
                findings.append(finding)
        except Exception as error:  # report any error, since finding a broken installation is the point
            findings.append(Finding("stopped", describe(error), True))
        click.secho(title, bold=True)
        width = max(len(finding.subject) for finding in findings)
        for subject, text, is_problem in findings:
            click.echo(f"  {subject:{width}}  {'PROBLEM: ' if is_problem else ''}{text}")
            problems += is_problem
    click.echo(f"Problems found: {problems}" if problems else "No problem found.")
    raise SystemExit(bool(problems))


def _versions() -> Iterator[Finding]:
    import platform
    from importlib.metadata import PackageNotFoundError, version

    from otbrun.version import __version__

    yield Finding("otbrun", __version__)
    yield Finding("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for library in _LIBRARIES:
        try:
            yield Finding(library, version(library))
        except PackageNotFoundError:
            yield Finding(library, "not installed under this name")


def _devices() -> Iterator[Finding]:
    from otbrun.running.devices import allowed_cpus

    if not find_spec("torch"):
        yield Finding("cpu", f"{allowed_cpus()} cores; without torch, no tracker with a network can run")
        return

    import torch

    from otbrun.running.gpus import gpus
    from otbrun.vision.backbones import precision

    def precisions(device: str) -> str:
        return f"VGG in {precision.choose('auto', device, True)}, DINOv2 in {precision.choose('auto', device, False)}"

    yield Finding("cpu", f"{allowed_cpus()} cores; {precisions('cpu')}")
    for device, name, problem in (found := gpus()):
        yield Finding(device, problem or f"{name}; {precisions(device)}", bool(problem))
        if not problem:
            yield _check_arithmetic(device)
    build = f"built for CUDA {torch.version.cuda}" if torch.version.cuda else "built without CUDA"
    yield Finding("GPUs", f"{len(found)} visible to torch, which is {build}")


def _check_arithmetic(device: str) -> Finding:
    from otbrun.core.errors import first_sentence
    from otbrun.running.arithmetic_check import MAX_RELATIVE_ERROR, measure_relative_errors

    subject = f"{device} arithmetic"
    try:
        errors = measure_relative_errors(device)
    except RuntimeError as error:
        return Finding(subject, f"{first_sentence(error)}; check nvidia-smi", True)
    failures = [f"{error:.1e} in {name}" for name, error in errors.items() if not error <= MAX_RELATIVE_ERROR]
    if failures:
        return Finding(subject, f"relative error of {', '.join(failures)}; use another --device", True)
    return Finding(subject, f"within a relative error of {max(errors.values()):.1e} of the CPU's")


def _tracking() -> Iterator[Finding]:
    from tempfile import TemporaryDirectory

    from otbrun.core.errors import describe
    from otbrun.metrics.frames import compute_iou
    from otbrun.running.gpus import gpus
    from otbrun.running.smoke_test import MIN_MEAN_IOU, try_tracker
    from otbrun.trackers.registry import load_config

    with TemporaryDirectory() as scratch:
        for name in _TRACKERS:
            config, on_cpu = load_config(name), None
            if config.can_use_gpu() and not find_spec("torch"):
                continue
            usable = [gpu.device for gpu in gpus() if not gpu.problem] if config.can_use_gpu() else []
            for device in ("cpu", *usable):
                subject = f"{name} on {device}"
                try:
                    tried = try_tracker(name, config, device, Path(scratch))
                except Exception as error:
                    yield Finding(subject, describe(error), True)
                    continue
                text = " ".join([f"{tried.fps:.0f} fps", *tried.precision.values()])
                mean_iou = 1.0
                if device == "cpu":
                    on_cpu = tried
                elif on_cpu:
                    mean_iou = float(compute_iou(tried.boxes, on_cpu.boxes).mean())
                    text += f"; its boxes have a mean IoU of {mean_iou:.3f} with the CPU's"
                disagrees = mean_iou < MIN_MEAN_IOU
                yield Finding(subject, text + ("; use --device cpu" if disagrees else ""), disagrees)


def _weights() -> Iterator[Finding]:
    from otbrun.core.files import cache_folder
    from otbrun.vision.backbones import weights
    from otbrun.vision.backbones.registry import BACKBONES
    from otbrun.vision.sam2.checkpoints import CHECKPOINTS

    for network in (*BACKBONES.values(), *CHECKPOINTS.values()):
        path = weights.downloaded(network)
        if path and not weights.is_intact(network, path):
            yield Finding(network.name, f"{path} is damaged; it will be downloaded again when a tracker needs it", True)
        else:
            yield Finding(network.name, str(path or "not downloaded"))
    yield Finding("cache", str(cache_folder()))


def _data(data: options.Data) -> Iterator[Finding]:

    from otbrun.core.errors import OtbrunError

    try:
        dataset = data.open()
        dataset.require_truth()
    except OtbrunError as error:  # not a problem with the machine, and --video works without a data set
        yield Finding("none", str(error))
        return
    with_frames = sum(sequence.has_frames for sequence in dataset.sequences.values())
    counts = f"ground truth for {len(dataset.sequences)} sequences, frames for {with_frames}"
    yield Finding(str(dataset.root), f"{dataset.name}: {counts}")
