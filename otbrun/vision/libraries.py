"""Checks for the libraries that an installation may lack."""

from importlib.util import find_spec

from otbrun.core.errors import OtbrunError


def require(purpose: str, *libraries: str) -> None:
    """Raise OtbrunError if any of `libraries` is missing, as after scripts/install_without_torch.py."""
    if missing := [name for name in libraries if not find_spec(name)]:
        raise OtbrunError(
            f"{purpose} needs {', '.join(missing)}, which this installation lacks; "
            "in your clone of otbrun, run: pip install ."
        )


def require_contrib(purpose: str) -> None:
    """Check for OpenCV's contrib modules. All builds install as `cv2`, so another build can overwrite them."""
    import cv2

    if not (hasattr(cv2, "TrackerCSRT") and hasattr(getattr(cv2, "ximgproc", None), "createSuperpixelSLIC")):
        raise OtbrunError(
            f"{purpose} needs OpenCV's contrib modules, but another OpenCV build has displaced them; run: "
            "pip uninstall -y opencv-python opencv-python-headless && "
            "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
