"""The settings of the two superpixel trackers. configs/sp-bof.yaml and configs/sp-bof-paper.yaml explain each."""

from typing import Annotated

from pydantic import Field

from otbrun.core.config import NonNegative, Positive, Settings, Share

Cells = Annotated[int, Field(ge=1, le=8)]


class HsiBins(Settings):
    hue: int = Field(ge=1, le=16)
    saturation: int = Field(ge=1, le=8)
    intensity: int = Field(ge=1, le=16)


class SharedSettings(Settings):
    region: float = Field(ge=1, le=10)
    superpixels: int = Field(ge=10, le=5000)
    compactness: float = Field(gt=0, le=1000)
    slic_iterations: int = Field(ge=1, le=100)

    clusters: int = Field(ge=2, le=1000)
    codewords: int = Field(ge=1, le=120)
    kmeans_iterations: int = Field(ge=1, le=1000)
    bof_cell: int = Field(ge=1, le=16)
    training_frames: int = Field(ge=1)
    sample_set: int = Field(ge=4, le=1000)
    protected_samples: int = Field(ge=0, le=1000)
    rebuild_every: int = Field(ge=1)

    particles: int = Field(ge=16, le=100_000)
    mu2: Share
    lambda_sp: Share
    lambda_bof: Share


class PaperSettings(SharedSettings):
    region_max_pixels: int = Field(ge=32, le=4096)
    region_min_pixels: int = Field(ge=32, le=4096)
    bins: HsiBins
    spread_pixels: Positive


class GreyAwareBins(HsiBins):
    grey: int = Field(ge=1, le=64)
    min_chroma: NonNegative
    max_saturation: Annotated[float, Field(gt=0, le=1)]


class Similarity(Settings):
    sharpness: Positive
    core: Annotated[float, Field(gt=0, le=1)]
    core_weight: NonNegative
    ring: float = Field(gt=1, le=10)
    ring_weight: NonNegative
    first_frame_share: Share
    codeword_from: Share
    codeword_ramp: Positive


class Resizing(Settings):
    particle_share: float = Field(ge=0.125, le=0.75)
    elite_factor: int = Field(ge=1, le=100)
    jitter: NonNegative
    dead_zone: NonNegative
    aspect_pull: Share
    shrink_above: NonNegative
    min_pixels: Positive


class OcclusionRule(Settings):
    rise_rate: Share
    fall_rate: Share
    occluded_fall_rate: Share
    min_range: Positive
    lost_below: Share
    widening: NonNegative
    max_widening: float = Field(ge=1, le=10)
    spread_power: float = Field(ge=0, le=10)


class Labelling(Settings):
    foreground_weight: Positive
    margin: float = Field(ge=1, le=10)
    background_from: Share
    ramp: Positive
    min_inside_weight: Annotated[float, Field(gt=0, le=1)]


class SpBofSettings(SharedSettings):
    region_pixels: int = Field(ge=32, le=1024)
    bins: GreyAwareBins
    bin_smoothing: float = Field(ge=0.01, le=10)

    bof_grid: tuple[Cells, Cells]
    first_frame_weight: float = Field(gt=0, le=1000)
    memory: float = Field(ge=0, lt=1)
    labelling: Labelling
    similarity: Similarity

    spread: float = Field(gt=0, le=5)
    far_every: int = Field(ge=1)
    far_spread: Positive
    motion_penalty: NonNegative
    elite: int = Field(ge=1)
    scale_spread: Share
    aspect_spread: Share
    size_rate: Share
    resizing: Resizing

    occlusion: bool
    occlusion_rule: OcclusionRule
