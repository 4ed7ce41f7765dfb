"""Which devices to use, and how to share them among workers."""

import math
import os
import re
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from otbrun.core.errors import OtbrunError, say
from otbrun.running.gpus import gpus
from otbrun.trackers.base import Runtime, TrackerConfig

LARGEST_BATCH = 64
_WORKER_BYTES = 1 << 30


class Hardware(NamedTuple):
    """Where tracking runs, as given on the command line."""

    device: str = "auto"
    workers: int | None = None
    batch: int | None = None
    shard: tuple[int, int] = (0, 1)
    cluster: Cluster | None = None


class Cluster(NamedTuple):
    """The resources to request from Slurm. Time, GPUs, CPUs and memory are per shard."""

    shards: int = 4
    partition: str | None = None
    minutes: int = 120
    gpus: int | None = None
    cpus: int | None = None
    memory_gb: int | None = None
    options: tuple[str, ...] = ()
    """Further sbatch options, each KEY=VALUE."""


def allowed_cpus() -> int:
    """The number of CPUs that the affinity mask, a container's quota and a Slurm allocation all allow."""
    from joblib import cpu_count

    cpus: int = cpu_count()
    return min(cpus, int(os.environ.get("SLURM_CPUS_PER_TASK") or cpus))


def parse_devices(text: str) -> list[str]:
    devices = list(dict.fromkeys(part.strip() for part in text.lower().split(",")))
    if devices not in (["auto"], ["all"], ["cpu"]) and not all(re.fullmatch(r"cuda(:\d+)?", name) for name in devices):
        raise OtbrunError(f"--device {text}: unknown; use auto, cpu, all, cuda, or a list such as cuda:0,cuda:1")
    return devices


def resolve_devices(text: str, config: TrackerConfig) -> list[str]:
    """The devices that --device selects. As in torch, CUDA indices are relative to CUDA_VISIBLE_DEVICES."""
    devices = parse_devices(text)
    automatic = devices[0] in ("auto", "all")
    if devices == ["cpu"] or (automatic and not config.can_use_gpu()):
        return ["cpu"]
    if not config.can_use_gpu() and ":" not in config.tracker:
        raise OtbrunError(f"--device {text}: {config.tracker} runs on the CPU only; leave --device out")
    present = {gpu.device: gpu for gpu in gpus()}
    if automatic:
        usable = [gpu.device for gpu in present.values() if not gpu.problem]
        if unusable := [gpu for gpu in present.values() if gpu.problem]:
            names = ", ".join(gpu.device for gpu in unusable)
            _say_once(f"Using {', '.join(usable) or 'the CPU'}, not {names}: {unusable[0].problem}")
        return usable or ["cpu"]
    devices = list(dict.fromkeys("cuda:0" if name == "cuda" else name for name in devices))
    for name in devices:
        if name not in present:
            raise OtbrunError(
                f"--device {name}: torch sees {len(present)} GPUs; check CUDA_VISIBLE_DEVICES, or use --device cpu"
            )
        if present[name].problem:
            raise OtbrunError(f"--device {name}: {present[name].problem}")
    return devices


_say_once = cache(say)  # an experiment resolves its devices for each run


def share_out(devices: Sequence[str], jobs: int, workers: int | None) -> list[str]:
    """Return a device for each worker.

    By default there is one worker per GPU or, on the CPU, one per core as far as memory allows. Tracking sequences in
    parallel scales better than using more threads for one sequence.
    """
    if workers is None:
        workers = _workers_that_fit(allowed_cpus()) if devices[0] == "cpu" else len(devices)
    return [devices[index % len(devices)] for index in range(min(workers, jobs))]


def threads_for_each(workers: int) -> int:
    return max(1, allowed_cpus() // workers)


def batch_size(
    config: TrackerConfig, asked: int | None, jobs: int, workers: Sequence[str], share_one_video: bool
) -> int:
    """The largest number of targets in a worker's batch. Targets in one video are batched, to decode it only once."""
    most = 1
    if share_one_video and config.is_self_contained:
        most = asked or LARGEST_BATCH
    elif config.batched:
        most = asked or (config.batch_on_cpu if workers[0] == "cpu" else LARGEST_BATCH)
    return min(most, math.ceil(jobs / len(workers)))


def _workers_that_fit(cpus: int) -> int:
    if os.name != "posix":
        return cpus
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(cpus, memory // _WORKER_BYTES))


def visible_for(device: str, visible: str | None) -> str:
    """The value of CUDA_VISIBLE_DEVICES that shows only `device`, given its current value `visible`."""
    index = device.partition(":")[2]
    return visible.split(",")[int(index)] if index and visible else index


def show_only(device: str) -> None:
    """Make a worker's GPU the only one that it sees, so that plug-ins use it."""
    os.environ["CUDA_VISIBLE_DEVICES"] = visible_for(device, os.environ.get("CUDA_VISIBLE_DEVICES"))


def limit_threads(runtime: Runtime) -> None:
    """Keep this process's libraries to their share of the cores."""
    import cv2
    from threadpoolctl import threadpool_limits

    # With a GPU, the cores are needed for decoding. More threads for the little CPU arithmetic would compete with it.
    threads = runtime.threads if runtime.device == "cpu" else 1
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    threadpool_limits(threads)
    cv2.setNumThreads(threads)
    if torch := sys.modules.get("torch"):  # if torch is already imported, the variables above come too late for it
        torch.set_num_threads(threads)
