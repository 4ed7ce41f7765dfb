"""Users' own trackers, written for otbrun, got10k, pytracking or pysot."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pydantic import Field, JsonValue

from otbrun.core.digests import file_digest
from otbrun.core.errors import OtbrunError
from otbrun.core.method import Method
from otbrun.core.tracker import Batch
from otbrun.trackers.base import OneByOne, Runtime, TrackerConfig
from otbrun.trackers.plugin.code import PluginCode
from otbrun.trackers.plugin.instance import Plugin, PluginSupply
from otbrun.trackers.plugin.sources import Sources
from otbrun.trackers.plugin.watch import Watch


class PluginConfig(TrackerConfig):
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for the class, or for the function that makes the tracker."""
    ignore: list[str] = Field(default_factory=list, exclude=True)
    """Files and folders whose changes have no effect on the boxes."""
    folder: str = Field(".", exclude=True)
    """The first folder in which to look for the module. A run does not record it, so that the project can be moved."""

    @property
    def _code(self) -> PluginCode:
        return PluginCode(self.tracker, self.folder)

    @property
    def has_masks(self) -> bool:
        return True  # whether a plug-in returns masks is unknown until it runs

    @property
    def is_self_contained(self) -> bool:
        return False

    @property
    def shares_workers(self) -> bool:
        return False  # the plug-in's modules may hold state, and an audit hook cannot be removed

    def can_use_gpu(self) -> bool:
        return self._code.imports_torch()

    def prepare(self) -> None:
        with self._code.inspecting():
            create = self._code.load()
        try:
            # FORWARDREF, because the annotations may use names that are imported only for type checking.
            inspect.signature(create, annotation_format=Format.FORWARDREF).bind(**self.params)
        except TypeError as error:
            raise OtbrunError(f"{self.tracker}: {error}; change its settings ('params' in a YAML file)") from None

    def method(self) -> Method:
        with self._code.inspecting():
            source = getattr(sys.modules[self._code.load().__module__], "__file__", None)
        return replace(super().method(), code=source and file_digest(Path(source)))

    def watch_sources(self) -> None:
        Watch(Sources(self._code.root(), self.ignore), self._code.package, self.params).install()

    def sources(self, recorded: Collection[str]) -> dict[str, str]:
        if Watch.installed:
            return Watch.installed.digests(recorded)
        sources = Sources(self._code.root(), self.ignore)
        return sources.digests(dict.fromkeys([*sources.named_in(self.params), *recorded]))

    def create(self, runtime: Runtime) -> Plugin:
        return Plugin(self._code, self.params, runtime)

    def create_batch(self, runtime: Runtime) -> Batch:
        return OneByOne(PluginSupply(lambda: self.create(runtime)))
