"""A method: everything that determines a run's boxes, except the footage, the seed and the hardware."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from otbrun.core.digests import OUTPUT


@dataclass(frozen=True, eq=False)
class Method:
    """A run holds the tracks of one method. Resuming, seeds, sweeps and `runs diff` all compare methods here."""

    config: dict[str, Any]
    """The tracker's name, under the key "tracker", and all of its settings."""
    revision: int = 1
    weights: Mapping[str, str] = field(default_factory=dict)
    """The digest of each network's weights."""
    code: str | None = None
    """The digest of a plug-in's module."""
    opencv: str | None = None
    """OpenCV's version, if the tracker is OpenCV's."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The digest of each of the user's files that a plug-in is known to depend on."""
    title: str = ""
    """The text that tables show beside a run's name, such as the backbone. It is ignored when methods are compared."""

    @property
    def tracker(self) -> str:
        return str(self.config.get("tracker"))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings by their dotted keys, as `--set` takes them."""
        return {key: value for key, value in flattened(self.config) if key != "tracker"}

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Every value by which two methods are compared, by its dotted key."""
        files = {"weights": dict(self.weights), "code": self.code, "opencv": self.opencv, "sources": dict(self.sources)}
        known = {key: value for key, value in flattened(files) if value is not None}
        return {"tracker": self.tracker, "revision": self.revision} | self.settings | known

    def differences(self, other: Method) -> list[str]:
        """The keys of `facts` whose values differ between the two methods."""
        ours, theirs = self.facts, other.facts

        def differs(key: str) -> bool:
            # Sources are discovered during tracking, so a file that only one method lists is not a difference.
            if key.startswith("sources."):
                digests = {ours.get(key, OUTPUT), theirs.get(key, OUTPUT)}
                return len(digests) == 2 and OUTPUT not in digests
            return key not in ours or key not in theirs or ours[key] != theirs[key]

        return list(filter(differs, ours | theirs))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Method) and self.config == other.config and not self.differences(other)


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
