"""Recording which of the user's files a plug-in reads, through Python's audit events."""

import os
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

from otbrun.core.digests import ABSENT, OUTPUT
from otbrun.trackers.plugin.sources import FILE_LIMIT, Sources, is_checkpoint
from otbrun.trackers.plugin.user_modules import is_installed

_EVENTS = frozenset({"open", "exec", "import", "ctypes.dlopen", "os.listdir", "os.scandir"})
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/user/", "/usr/lib/", "/usr/share/", "/lib/", "/lib64/")


class Watch:
    """Records each file's digest when the file is read, so later edits do not affect a worker that has loaded it."""

    installed: ClassVar[Watch | None] = None
    inside_plugin: ClassVar[bool] = False
    sequence_began: ClassVar[float] = float("inf")

    def __init__(self, sources: Sources, package: str, settings: dict[str, Any]) -> None:
        """`package` is the plug-in's top-level module, which counts as the user's own even if it is installed."""
        self._sources, self._package, self._settings = sources, package, settings
        self._at_start = sources.digests(sources.named_in(settings))
        self._read: dict[str, str] = {}
        self._written: set[str] = set()
        self._noting = threading.local()

    def install(self) -> None:
        """An audit hook cannot be removed, so only a worker process should do this."""
        Watch.installed = self
        sys.addaudithook(self._on_audit_event)

    def digests(self, recorded: Collection[str]) -> dict[str, str]:
        """The digest of each source.

        It is OUTPUT for a file that the plug-in writes, and ABSENT for a missing checkpoint.
        """
        # Compiled code may have read these files again without an audit event, so check that they are unchanged.
        digests = self._sources.digests([*self._at_start, *self._sources.named_in(self._settings)])
        for name, digest in digests.items():
            if digest != self._at_start.get(name) and not is_checkpoint(name) and not name.endswith("*"):
                digests[name] = OUTPUT  # for example, a log file or a folder of debug images
        digests = dict.fromkeys(self._sources.checkpoints_named_in(self._settings), ABSENT) | digests | self._read
        written_lists = {f"{name.rpartition('/')[0] or '.'}/*" for name in self._written if is_checkpoint(name)}
        return digests | dict.fromkeys((self._written | written_lists) & {*digests, *recorded}, OUTPUT)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not Watch.inside_plugin or getattr(self._noting, "now", False):
            return
        self._noting.now = True  # hashing a file opens it, which would call this hook again
        try:
            with suppress(OSError, ValueError):  # the plug-in will get the same error itself, and may handle it
                self._note(event, arguments, caller=sys._getframe(1).f_globals.get("__name__", ""))
        finally:
            self._noting.now = False

    def _note(self, event: str, arguments: tuple[Any, ...], caller: str) -> None:
        if event == "exec":
            if isinstance(code := arguments[0], CodeType) and self._is_users(Path(code.co_filename), is_code=True):
                self._note_module(code)
            return
        target = arguments[1] if event == "import" else arguments[0]
        # Ignore otbrun's own reading of frames, and the import system's folder listings and .pyc files.
        by_others = event != "import" and caller.startswith(("otbrun.", "importlib._", "_frozen_importlib"))
        if by_others or not isinstance(target, str | bytes | os.PathLike):
            return
        path = Path(os.fsdecode(target))
        if not self._is_users(path, is_code=event == "import") or not (name := self._sources.name(path)):
            return
        if event in ("os.listdir", "os.scandir"):  # a plug-in may list a folder to find the latest checkpoint
            if any(map(is_checkpoint, os.listdir(path))):  # noqa: PTH208
                self._read |= self._sources.digests([f"{name}/*"])
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(name)
        elif is_checkpoint(path) or event != "open":
            self._read |= self._sources.digests([name])
        elif path.stat().st_ctime > Watch.sequence_began:  # written during this sequence, so it is an output
            self._written.add(name)
        elif name in self._read or len(self._read) < FILE_LIMIT:
            self._read |= self._sources.digests([name])

    def _note_module(self, code: CodeType) -> None:
        path = Path(code.co_filename)
        if name := self._sources.name(path.absolute()):
            self._read |= self._sources.digests([name])
        for text in set(_strings_in(code)):
            self._at_start = self._sources.digests(self._sources.models_named_by(text, path.parent)) | self._at_start

    def _is_users(self, path: Path, is_code: bool) -> bool:
        path = path.absolute()
        if path.is_relative_to(self._sources.root / self._package):
            return "__pycache__" not in path.parts
        if is_installed(path) or (is_code and not path.is_file()):
            return False
        if is_code or is_checkpoint(path):
            return True
        # Libraries keep caches and preferences in hidden folders, and may change them at any time.
        bases = [base for base in (self._sources.root, self._sources.current) if path.is_relative_to(base)]
        parts = path.relative_to(bases[0]).parts if bases else path.parts
        is_hidden = any(part == "__pycache__" or (part.startswith(".") and part != "..") for part in parts)
        # A project may be inside a system folder such as /dev/shm. But "/" is never a project, although it is the
        # current folder in many containers.
        in_project = any(base.parent != base for base in bases)
        return not is_hidden and (in_project or not path.as_posix().startswith(_SYSTEM_FOLDERS))


def _strings_in(constant: Any) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple | frozenset):
        for inner in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _strings_in(inner)
