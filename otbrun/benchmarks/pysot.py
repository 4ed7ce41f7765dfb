"""pysot keeps a benchmark's ground truth in one JSON file, such as OTB100.json, beside the folders of frames."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from otbrun.benchmarks.catalogue import Names, Target, plain
from otbrun.core.errors import OtbrunError
from otbrun.core.files import parse_json, visible_names

_LIMIT_MB = 512  # even LaSOT's file, which lists the name of every frame, is far smaller


def find_json(root: Path, benchmark_names: Collection[str]) -> Path | None:
    files = (name for name in visible_names(root) if name.lower().endswith(".json"))
    return next((root / name for name in files if plain(name[: -len(".json")]) in benchmark_names), None)


def entries(path: Path, names: Names) -> Iterator[tuple[Target, dict[str, Any]]]:
    sequences = parse_json(path, _LIMIT_MB)
    if not isinstance(sequences, dict) or not all(isinstance(e, dict) and "gt_rect" in e for e in sequences.values()):
        raise OtbrunError(f"{path}: not pysot's JSON, which has a 'gt_rect' for each sequence; check the file")
    return ((target, entry) for name, entry in sequences.items() if (target := names.one(name)))


def frames_path(path: Path, entry: dict[str, Any]) -> Path:
    images = entry.get("img_names")
    first = str(images[0]) if isinstance(images, list) and images else f"{entry.get('video_dir')}/img/first"
    return path.parent / Path(first).parent
