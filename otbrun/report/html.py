"""Writing self-contained HTML pages."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from otbrun.core.files import write_text
from otbrun.core.tracker import Frame
from otbrun.version import __version__


def write_page(path: Path, template: str, **values: Any) -> Path:
    environment = Environment(loader=PackageLoader("otbrun.report"), autoescape=True, undefined=StrictUndefined)
    write_text(path, environment.get_template(template).render(version=__version__, **values))
    return path


def as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{as_base64(data)}"


def jpeg_url(frame: Frame, quality: int) -> str:
    import cv2  # imported here because `otbrun report` does not need OpenCV

    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return data_url(encoded.tobytes(), "image/jpeg")
