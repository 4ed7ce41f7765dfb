"""Run, score and plot single-object trackers on benchmarks or on your own videos."""

# ruff: noqa: F403, F405 (type checkers get the names in __all__ from otbrun.api)

from typing import TYPE_CHECKING, Any

from otbrun.version import __version__ as __version__

__all__ = [
    "Box",
    "Chart",
    "Dataset",
    "Estimate",
    "Map",
    "OtbrunError",
    "Results",
    "Score",
    "Sequence",
    "StoredRun",
    "Tracker",
    "evaluate",
    "load_benchmark",
    "load_run",
    "load_sequence",
    "make_tracker",
    "score",
]

if TYPE_CHECKING:
    from otbrun.api import *


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that `otbrun --help` starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'otbrun' has no attribute '{name}'")
    from otbrun import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
