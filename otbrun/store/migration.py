"""Bringing the runs of earlier versions of otbrun up to date, as they are read."""

import re
from typing import Any

import numpy as np

from otbrun.core.box import Box, transform_boxes
from otbrun.data.footage import Footage

# Settings of block-hcf-plus that old block-hcf manifests also contain: motion_sigma before otbrun 0.5, and the others
# before 0.3. At these values they had no effect, so they are dropped.
_SWITCHED_OFF = {
    "motion_sigma": None,
    "dino_weights": None,
    "dino_patches": 14,
    "shun_rivals": False,
    "momentum": 0,
    "first_frame_share": 0,
    "relative_regularisation": None,
    "sizing": None,
    "occlusion": None,
}

# Manifests from before otbrun 0.3 lack these settings, which were constants with these values.
_BLOCK_HCF_CONSTANTS = {
    "channel_choice": {"region": 2, "min_target_share": 0.08, "preference_power": 4},
    "window_limits": {"min_target_pixels": 6, "min_padding": 1.5, "min_target_share": 0.03125, "min_train_share": 0.2},
    "confidence": {"min_taper": 0.4, "peak_radius": 0.125, "rate": 0.03, "occluded_share": 0.1},
}
_SP_BOF_CONSTANTS = {
    "slic_iterations": 2,
    "kmeans_iterations": 2,
    "bof_cell": 2,
    "protected_samples": 3,
    "far_every": 2,
    "far_spread": 2.5,
    "motion_penalty": 0.05,
    "bins": {"min_chroma": 8, "max_saturation": 0.6},
    "labelling": {
        "foreground_weight": 3,
        "margin": 1.3,
        "background_from": 0.25,
        "ramp": 0.5,
        "min_inside_weight": 0.1,
    },
    "similarity": {
        "sharpness": 0.3,
        "core": 0.6,
        "core_weight": 1,
        "ring": 1.5,
        "ring_weight": 1,
        "first_frame_share": 0.4,
        "codeword_from": 0.1,
        "codeword_ramp": 0.3,
    },
    "resizing": {
        "particle_share": 0.25,
        "elite_factor": 2,
        "jitter": 0.5,
        "dead_zone": 0.04,
        "aspect_pull": 0.15,
        "shrink_above": 0.93,
        "min_pixels": 4,
    },
    "occlusion_rule": {
        "rise_rate": 0.1,
        "fall_rate": 0.01,
        "occluded_fall_rate": 0.004,
        "min_range": 0.02,
        "lost_below": 0.7,
        "widening": 0.08,
        "max_widening": 2,
        "spread_power": 2,
    },
}


def up_to_date(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return `manifest` as this version would write it, so that no other code has to handle older manifests."""
    if "config" not in manifest:
        return manifest
    config, is_before_0_3 = manifest["config"], "revision" not in manifest
    if config.get("tracker") == "block-hcf":
        config = {key: value for key, value in config.items() if (key, value) not in _SWITCHED_OFF.items()}
        config = _BLOCK_HCF_CONSTANTS | config if is_before_0_3 else config
    if config.get("tracker") == "sp-bof" and is_before_0_3:
        config = _SP_BOF_CONSTANTS | config | {"bins": _SP_BOF_CONSTANTS["bins"] | config.get("bins", {})}
    return {"revision": 1} | manifest | {"config": config}


def is_before_0_7(version: object) -> bool:
    """Whether `version` of otbrun ignored a container's crop, and took CVAT's frames and pixels for the video's."""
    return re.match(r"0\.[0-6]\.", str(version or "0.0.")) is not None


def find_crop_of_old_track(version: str | None, footage: Footage) -> Box | None:
    """If `version` tracked `footage` without its crop, return the displayed region of those uncropped frames."""
    if not (is_before_0_7(version) and footage.conversion == "cropped"):
        return None
    from otbrun.data.video import Video

    assert isinstance(footage, Video)
    matrix = footage.geometry.remove_crop().compute_matrix_from(footage.geometry)
    return Box.of(transform_boxes(np.array([[0, 0, *footage.geometry.display_size]], float), matrix).round())
