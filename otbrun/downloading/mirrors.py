"""Fetching OTB2015's zips."""

import sys
import zipfile
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm

from otbrun.core.errors import OtbrunError
from otbrun.core.files import writing_in
from otbrun.downloading.install import SIZE_LIMIT, install_zip, is_installed

_ORIGINAL = "http://cvlab.hanyang.ac.kr/tracker_benchmark/seq"
MIRRORS = (f"https://web.archive.org/web/20221118171918id_/{_ORIGINAL}", _ORIGINAL)
_FRUITLESS_TRIES = 3
_TIMEOUT_SECONDS = (15, 60)


def download(folder: str, root: Path, mirrors: Sequence[str]) -> bool:
    """Install one sequence from the first mirror that has a complete copy. Returns False if already installed."""
    downloads = root / ".downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(downloads / f"{folder}.lock"):
        if is_installed(folder, root):
            return False
        failures = []
        for mirror in mirrors:
            url = f"{mirror.rstrip('/')}/{folder}.zip"
            # Mirrors may have different zips, so a partial download is resumed only from the same URL.
            part = downloads / f"{folder}-{sha256(url.encode()).hexdigest()[:8]}.zip"
            try:
                with writing_in(downloads):
                    _fetch(url, part, folder)
                if not install_zip(part, root, [folder]):
                    raise OtbrunError(f"{url}: does not hold {folder}")
            except requests.RequestException as error:
                status = error.response.status_code if error.response is not None else None
                failures.append(f"{url}: {f'HTTP {status}' if status else type(error).__name__}")
            except OtbrunError as error:
                part.unlink(missing_ok=True)
                failures.append(str(error).replace(str(part), url).partition("; ")[0])
            else:
                for leftover in downloads.glob(f"{folder}-*.zip"):
                    leftover.unlink()
                return True
    raise OtbrunError(f"{folder}: {', '.join(failures)}; run it again to resume, or use --mirror URL or --from ZIP")


def _fetch(url: str, part: Path, title: str) -> None:
    """Download `url` to `part`, and resume after each broken connection for as long as the file keeps growing."""
    fruitless = longest = 0
    while True:
        try:
            _continue(url, part, title)
            if zipfile.is_zipfile(part) or _size(part) <= longest:  # a transfer can end early without an error
                return
        except requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError:
            fruitless = 0 if _size(part) > longest else fruitless + 1
            if fruitless == _FRUITLESS_TRIES:
                raise
        longest = max(longest, _size(part))


def _continue(url: str, part: Path, title: str) -> None:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={_size(part)}-"} if _size(part) else {})
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == 416 and _size(part):  # the partial file is already complete
            return
        response.raise_for_status()
        have = _size(part) if response.status_code == 206 else 0
        total = have + int(response.headers.get("Content-Length", 0))
        with (
            part.open("ab" if have else "wb") as file,
            tqdm(
                desc=title, initial=have, total=total, unit="B", unit_scale=True, file=sys.stderr, disable=None
            ) as bar,
        ):
            for chunk in response.iter_content(1 << 14):
                bar.update(file.write(chunk))
                if max(total, file.tell()) > SIZE_LIMIT:
                    raise OtbrunError(f"{url}: larger than the limit of {SIZE_LIMIT >> 30} GB")


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0
