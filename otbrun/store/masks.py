"""A target's masks on disk: a line of JSON for each frame, in COCO's run-length encoding."""

import json
import warnings
from pathlib import Path

import numpy as np

from otbrun.core.box import Box
from otbrun.core.tracker import Mask
from otbrun.store.json_files import Damaged


def mask_line(number: int, mask: Mask | None) -> str:
    from pycocotools.mask import encode

    if mask is None:
        return json.dumps({"frame": number}) + "\n"
    coded = encode(np.asfortranarray(mask).view(np.uint8))
    return json.dumps({"frame": number, "size": coded["size"], "counts": coded["counts"].decode()}) + "\n"


class StoredMasks:
    """Reads masks on demand. Only the offset of each line is kept in memory."""

    def __init__(self, path: Path, crop: Box | None = None) -> None:
        """If the masks are larger than the frames, `crop` is the region to return."""
        self._path = path
        self._crop = crop
        with path.open("rb") as file:
            self._starts = np.cumsum([0, *map(len, file)])[:-1]

    def at(self, index: int, shape: tuple[int, ...]) -> Mask | None:
        """The mask in row `index` of the track, or None if that frame has none. `shape` is the frame's shape."""
        from pycocotools.mask import decode

        try:
            with self._path.open("rb") as file:
                file.seek(self._starts[index])
                coded = json.loads(file.readline())
            if "counts" not in coded:
                return None
            if tuple(coded["size"]) != shape[:2] and not self._crop:
                raise ValueError
            # Pycocotools uses a deprecated numpy feature.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                mask = decode(coded).view(bool)
            x, y, width, height = map(int, self._crop or (0, 0, shape[1], shape[0]))
            return mask[y : y + height, x : x + width]
        except IndexError, KeyError, TypeError, ValueError:
            raise Damaged(self._path, f"line {index + 1} is not a valid mask for its frame") from None
