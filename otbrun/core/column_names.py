"""Finding the columns of a box file or of MOT's ground truth by the headings that people give them."""

import re

_HEADINGS = {
    "frame": {"frame", "frameid", "frameno", "framenumber", "frameindex"},
    "id": {"id", "trackid", "objectid", "targetid", "identity", "track", "target"},
    "x": {"x", "x0", "x1", "xmin", "left", "l"},
    "y": {"y", "y0", "y1", "ymin", "top", "t"},
    "w": {"w", "width"},
    "h": {"h", "height"},
    "flag": {"flag", "mark", "conf", "confidence", "score", "notignored"},
}
_BOX_COLUMNS = ["x", "y", "w", "h"]


def select_box_columns(headings: list[str]) -> list[int] | None:
    """Other columns are ignored, except a frame number or an id: a box file has a row for every frame of one target."""
    names = _identify_columns(headings)
    indices = _find_columns(headings, _BOX_COLUMNS)
    if indices and {"frame", "id"} & set(names):
        raise ValueError("a box file has no frame or id column; keep only x,y,w,h, with a row for each frame")
    return indices


def select_mot_columns(headings: list[str]) -> list[int] | None:
    """Return the indices of frame, id, x, y, w and h, and that of the flag if there is one."""
    names = _identify_columns(headings)
    indices = _find_columns(headings, ["frame", "id", *_BOX_COLUMNS])
    if indices and "flag" in names:
        return [*indices, names.index("flag")]
    return [*indices, 6] if indices and max(indices) < 6 else indices


def _find_columns(headings: list[str], required_names: list[str]) -> list[int] | None:
    """Return None if the headings are a title, and raise ValueError if they name only some of the columns."""
    names = _identify_columns(headings)
    if len(headings) < len(required_names) or not set(names) & set(_BOX_COLUMNS):
        return None
    if not all(names.count(name) == 1 for name in required_names):
        expected = ",".join(required_names)
        raise ValueError(f"the columns are '{','.join(headings):.60}'; convert them to {expected} (left, top and size)")
    return [names.index(name) for name in required_names]


def _identify_columns(headings: list[str]) -> list[str | None]:
    normalised = (re.sub(r"\(.*\)|^(bbox|bb|box|gt)|[\W_]", "", heading.lower()) for heading in headings)
    return [next((name for name, known in _HEADINGS.items() if heading in known), None) for heading in normalised]
