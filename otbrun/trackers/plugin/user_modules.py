"""Keeping each plug-in's modules separate from other plug-ins' modules of the same name."""

import importlib
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import ClassVar

_OTBRUN = Path(__file__).parents[2]
_STANDARD_LIBRARY = Path(str(importlib.__file__)).parents[1]


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, to an installed library or to otbrun, and so is not the user's own."""
    in_library = "site-packages" in path.parts or "dist-packages" in path.parts
    return in_library or path.is_relative_to(_STANDARD_LIBRARY) or path.is_relative_to(_OTBRUN)


class Project:
    """The user's modules that are imported from a given list of folders.

    In sys.modules, v1/tracker.py and v2/tracker.py would both be `tracker`. So only one project is active at a time:
    its modules are in sys.modules, and its folders are on sys.path.
    """

    _active: ClassVar[Project | None] = None

    def __init__(self, folders: tuple[str, ...]) -> None:
        self._path = list(folders)
        self._modules: dict[str, ModuleType] = {}
        self.imported_torch = False

    def activate(self) -> None:
        if Project._active is self:
            return
        Project.deactivate()
        self._outer_path, self._outer_modules = list(sys.path), dict(sys.modules)
        sys.path[:0] = self._path
        sys.modules.update(self._modules)
        importlib.invalidate_caches()
        Project._active = self

    @staticmethod
    def deactivate() -> None:
        """Remove the active project from sys.modules and sys.path. Its libraries stay, as they are slow to import."""
        if (project := Project._active) is None:
            return
        new = {name: module for name, module in sys.modules.items() if module is not project._outer_modules.get(name)}
        project.imported_torch |= "torch" in new
        project._modules |= {name: module for name, module in new.items() if _is_users(module)}
        for name in project._modules:
            sys.modules.pop(name, None)
            if name in project._outer_modules:
                sys.modules[name] = project._outer_modules[name]
        # Folders that the plug-in added to sys.path are removed with it. Folders that libraries added stay.
        installed = [entry for entry in sys.path if entry not in project._outer_path and is_installed(Path(entry))]
        project._path = list(dict.fromkeys(e for e in sys.path if e in project._path or e not in project._outer_path))
        sys.path[:] = project._outer_path + installed
        Project._active = None


@cache
def project(*folders: str) -> Project:
    """One `Project` for all plug-ins in the same folders, because importing a module twice may be unsafe."""
    return Project(folders)


def _is_users(module: object) -> bool:
    # Reading an attribute of a lazy module can trigger imports, so read its __dict__ directly.
    spec = object.__getattribute__(module, "__dict__").get("__spec__") if isinstance(module, ModuleType) else None
    if spec is None:
        return False
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    return any(not is_installed(Path(place)) for place in places)
