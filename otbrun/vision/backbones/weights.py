"""Finding pretrained weights, on the hub or in a local file, and caching their calibration."""

import os
from functools import cache
from pathlib import Path

from filelock import FileLock

from otbrun.core.digests import file_digest, sha256
from otbrun.core.errors import DISK_FULL, MissingFileError, OtbrunError, first_sentence
from otbrun.core.files import atomic, cache_folder, write_text, writing_in
from otbrun.vision.backbones.base import Pretrained

CALIBRATION_VERSION = 3
"""Increase this when any network's `calibrate` changes, so that cached calibrations are computed again."""
_FILE = "model.safetensors"
_MAX_TIMEOUT_SECONDS = 24 * 60 * 60


def locate(network: Pretrained, local: str | None, setting: str) -> Path:
    """The weights file for `network`: `local` if given, else the hub's. `setting` is the config key for `local`."""
    if local:
        path = Path(local).expanduser().absolute()
        if not path.is_file():
            raise OtbrunError(f"{path}: no such weights file; correct the setting '{setting}'")
        return path

    # Try the cache first, so that a compute node without internet access does not wait for a connection.
    cached = downloaded(network)
    if cached and is_intact(network, cached):
        return cached
    repository, revision, _ = network.hub
    advice = f"get {_FILE} from https://huggingface.co/{repository}"
    from huggingface_hub import constants, hf_hub_download

    # Some clusters set these timeouts to years, which overflows in the client's socket calls. The variables override
    # the client's arguments, so its constants are limited instead.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    with writing_in(Path(constants.HF_HUB_CACHE)):
        try:
            path = Path(hf_hub_download(repository, _FILE, revision=revision, force_download=bool(cached)))
        except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                raise
            damaged = f"{cached} is damaged, and otbrun " if cached else ""
            cause = first_sentence(error.__cause__ or error)  # the hub's own error says only that it found no file
            message = f"{damaged}cannot download the {network.name} weights ({cause}); {advice}"
            raise MissingFileError(message, setting) from None
    if not is_intact(network, path):
        message = f"{path}: not the published {network.name} weights, even after a new download; {advice}"
        raise MissingFileError(message, setting)
    return path


def downloaded(network: Pretrained) -> Path | None:
    """The network's file in the hub's cache, if it is there."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # otherwise the client prints two lines for each retry
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(network.hub.repository, _FILE, revision=network.hub.revision)
    return Path(cached) if isinstance(cached, str) else None


def is_intact(network: Pretrained, path: Path) -> bool:
    return network.hub.sha256 in (None, file_digest(path))


def calibration(network: Pretrained, source: Path) -> Path:
    """The path of the cached calibration of the weights file `source`, computed if it is missing or damaged.

    A lock ensures that only one process computes it.
    """
    path = cache_folder() / f"{network.name}-{file_digest(source)[:16]}-v{CALIBRATION_VERSION}.safetensors"
    if not _matches_its_checksum(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _matches_its_checksum(path):
                with atomic(path) as scratch:
                    scratch.write_bytes(_calibrate(network, source))
                write_text(path.with_suffix(".sha256"), sha256(path))
    return path


def _matches_its_checksum(path: Path) -> bool:
    try:
        state = path.stat()
        digest = _sha256_once(path, state.st_ino, state.st_size, state.st_ctime_ns)
        return path.with_suffix(".sha256").read_bytes() == digest.encode()
    except FileNotFoundError:
        return False


@cache
def _sha256_once(path: Path, *_state: int) -> str:
    """The file's SHA-256, cached until `_state` changes, so that a sweep does not read the file for every run."""
    return sha256(path)


def _calibrate(network: Pretrained, source: Path) -> bytes:
    from safetensors.torch import save

    from otbrun.vision.backbones.precision import full_float32
    from otbrun.vision.threads import threads

    with threads(1), full_float32():  # so that the result depends on neither the core count nor the caller's settings
        return save(network.calibrate(source))
