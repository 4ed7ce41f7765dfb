"""Finding, importing and calling the class or function that a plug-in names."""

import importlib
import importlib.util
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from otbrun.core.errors import OtbrunError, describe, did_you_mean
from otbrun.trackers.plugin import toolkits
from otbrun.trackers.plugin.user_modules import Project, project
from otbrun.trackers.plugin.watch import Watch


class PluginCode:
    def __init__(self, spec: str, folder: str) -> None:
        """`spec` is module:name or file.py:name. A module is looked up in `folder`, then in the current folder."""
        self._spec, self._folder = spec, folder
        module, _, self._name = spec.rpartition(":")
        self._file = folder / Path(module).expanduser() if module.endswith(".py") else None
        self._module_name = self._file.stem if self._file else module
        self._project = project(str(self._file.parent)) if self._file else project(folder, str(Path.cwd()))
        self.package = self._module_name.partition(".")[0]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wrap every call into the user's code, so that its modules are importable and its file reads are recorded."""
        self._project.activate()
        Watch.inside_plugin = True
        try:
            yield
        except SystemExit as error:
            raise OtbrunError(
                f"{self._spec}: its code tried to end the program ({describe(error)}); raise an exception instead, "
                "and put a script's own work under if __name__ == '__main__'"
            ) from None
        finally:
            Watch.inside_plugin = False

    @contextmanager
    def inspecting(self) -> Iterator[None]:
        """Like `running`, but restores sys.path afterwards, so that other plug-ins' workers do not inherit it."""
        try:
            with self.running():
                yield
        finally:
            Project.deactivate()

    def root(self) -> Path:
        """The folder that holds the top-level module. Nothing is imported."""
        with self.inspecting():
            found = importlib.util.find_spec(self.package)
            places = list(found.submodule_search_locations or [found.origin or ""]) if found else []
        return Path(places[0]).absolute().parent if places and places[0] else Path.cwd()

    def imports_torch(self) -> bool:
        with self.inspecting():
            self.load()
        if self._project.imported_torch or "torch" not in sys.modules:
            return self._project.imported_torch
        # torch was already imported, so only a new Python process can show whether the plug-in imports it.
        return _imports_torch_when_alone(self._spec, self._folder, Path.cwd())

    def load(self) -> Callable[..., Any]:
        """The class or function that creates the tracker. Call this inside `running` or `inspecting`."""
        if self._file and not self._file.is_file():
            raise OtbrunError(f"{self._file}: no such file; check the path in '{self._spec}'")
        try:
            module = importlib.import_module(self._module_name)
        except Exception as error:
            raise OtbrunError(
                f"{self._spec}: cannot import it ({describe(error)}); "
                "run otbrun in the module's folder, or give dir/file.py:Class"
            ) from None
        found = getattr(module, "__file__", None)
        if self._file and not (found and self._file.samefile(found)):
            raise OtbrunError(
                f"{self._file}: Python already has a module '{module.__name__}' ({found}); rename your file"
            )
        create = getattr(module, self._name, None)
        if not callable(create):
            hint = did_you_mean(self._name, (name for name, value in vars(module).items() if callable(value)))
            raise OtbrunError(f"{found}: has no class or function '{self._name}'; {hint}")
        if isinstance(create, type) and not toolkits.is_tracker(create):
            raise OtbrunError(f"{self._spec}: not a tracker; {toolkits.NEEDED_METHODS}")
        return create


@cache
def _imports_torch_when_alone(spec: str, folder: str, current_folder: Path) -> bool:
    question = f"import os, {__name__} as code; os._exit(code.PluginCode({spec!r}, {folder!r}).imports_torch())"
    # A failure counts as "imports torch", because a tracker that needs a GPU cannot run if it is given none.
    return subprocess.run([sys.executable, "-c", question], cwd=current_folder, capture_output=True).returncode != 0
