"""Converting decoded frames to the picture that a video player shows. Boxes refer to that picture's pixels."""

import struct
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorTrc, Interpolation, VideoReformatter

from otbrun.core.box import Floats
from otbrun.core.errors import OtbrunError
from otbrun.core.tracker import Frame
from otbrun.data.intensity import FULL_16_BIT_RANGE, IntensityRange

_HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ and HLG
_TO_SDR = "out_transfer=bt709:out_primaries=bt709"


class Orientation(NamedTuple):
    """A video's display matrix as three steps, applied in this order. They cover all 90° rotations and mirrorings."""

    transpose: bool = False
    flip_across: bool = False
    flip_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Orientation:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The stored point (x, y) is shown at (a x + c y, b x + d y).
        (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @classmethod
    def from_rotation(cls, degrees: int) -> Orientation:
        """`degrees` is counterclockwise."""
        quarter_turns = round(degrees / 90) % 4
        return cls(quarter_turns % 2 == 1, quarter_turns >= 2, quarter_turns in (1, 2))

    def transform_size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transpose else (width, height)

    def to_matrix(self, width: int, height: int) -> Floats:
        """Return the 3 x 3 matrix that moves points as `apply` moves the pixels of an image of this size."""
        matrix = np.eye(3)[[1, 0, 2]] if self.transpose else np.eye(3)
        for axis, length in enumerate(self.transform_size(width, height)):
            if (self.flip_across, self.flip_down)[axis]:
                matrix[axis] = length * matrix[2] - matrix[axis]
        return matrix

    @property
    def is_mirrored(self) -> bool:
        return sum(self) % 2 == 1

    def apply(self, image: Frame) -> Frame:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_across:
            image = cv2.flip(image, 1)
        if self.flip_down:
            image = cv2.flip(image, 0)
        return image


class Geometry(NamedTuple):
    """How a decoded frame becomes the displayed one: it is scaled to square pixels, cropped, and then oriented.

    The first frame fixes this for the whole video, so that all of its boxes use the same coordinates.
    """

    decoded_size: tuple[int, int]
    scaled_size: tuple[int, int]
    crop: tuple[int, int, int, int]
    """The left, top, width and height of the container's crop, in the scaled frame."""
    orientation: Orientation
    rotation: Orientation
    """The rotation that FFmpeg reads from the display matrix, without any mirroring."""

    @classmethod
    def read(cls, stream: av.VideoStream, first: av.VideoFrame) -> Geometry:
        aspect_ratio = float(stream.sample_aspect_ratio or 1)
        scaled_width = max(1, round(first.width * aspect_ratio))
        margins = stream.codec_context.coded_side_data.get("frame_cropping", bytes(16))
        top, bottom, left, right = struct.unpack("<4I", margins[:16])
        if left + right >= first.width or top + bottom >= first.height:  # players ignore an impossible crop
            top = bottom = left = right = 0
        width = max(1, round((first.width - left - right) * aspect_ratio))
        crop = (min(round(left * aspect_ratio), scaled_width - width), top, width, first.height - top - bottom)
        sizes = (first.width, first.height), (scaled_width, first.height)
        return cls(*sizes, crop, Orientation.of(first), Orientation.from_rotation(first.rotation))

    @property
    def display_size(self) -> tuple[int, int]:
        return self.orientation.transform_size(*self.crop[2:])

    @property
    def is_cropped(self) -> bool:
        return self.crop[2:] != self.scaled_size

    def remove_crop(self) -> Geometry:
        return self._replace(crop=(0, 0, *self.scaled_size))

    def keep_only_rotation(self) -> Geometry:
        """Return the geometry of a program that only rotates decoded frames, as CVAT does."""
        return self._replace(scaled_size=self.decoded_size, orientation=self.rotation).remove_crop()

    def compute_matrix_from(self, other: Geometry) -> Floats:
        """Return the 3 x 3 matrix from the displayed pixels of `other`, for the same video, to this geometry's."""
        return self._compute_matrix() @ np.linalg.inv(other._compute_matrix())

    def _compute_matrix(self) -> Floats:
        left, top, width, height = self.crop
        scale_and_crop = np.array([[self.scaled_size[0] / self.decoded_size[0], 0, -left], [0, 1, -top], [0, 0, 1]])
        return self.orientation.to_matrix(width, height) @ scale_and_crop


class FirstFrameProperties(NamedTuple):
    geometry: Geometry
    is_hdr: bool

    @classmethod
    def read(cls, stream: av.VideoStream, first: av.VideoFrame) -> FirstFrameProperties:
        return cls(Geometry.read(stream, first), first.color_trc in _HDR_TRANSFERS)

    @property
    def only_turns(self) -> bool:
        """Whether the picture before cropping equals the stored one, except for rotation by a multiple of 90°."""
        is_scaled = self.geometry.scaled_size != self.geometry.decoded_size
        return not (self.geometry.orientation.is_mirrored or self.is_hdr or is_scaled)


def is_deep_grey(pixel_format: av.VideoFormat | None) -> bool:
    """Whether the format is grey with more than 8 bits, as from a thermal camera."""
    return pixel_format is not None and pixel_format.name.startswith("gray") and pixel_format.components[0].bits > 8


def read_deep_grey(frame: av.VideoFrame) -> Frame:
    return frame.to_ndarray(format="gray16le")


class Display:
    """Converts decoded frames to upright RGB images with square pixels and standard dynamic range."""

    def __init__(
        self, path: Path, stream: av.VideoStream, properties: FirstFrameProperties, grey_range: IntensityRange
    ) -> None:
        self._path = path
        self._stream = stream
        self._geometry, self._is_hdr = properties
        self._grey_range = grey_range
        self._reformatter = VideoReformatter()
        self._to_sdr: Graph | None = None

    def show(self, frame: av.VideoFrame) -> Frame:
        try:
            image = self._convert_to_rgb(frame)
        except OSError, av.FFmpegError:
            raise OtbrunError(
                f"{self._path}: FFmpeg cannot convert its colours to RGB (pixel format {frame.format.name}, matrix "
                f"coefficients {frame.colorspace}); export it again with BT.709 colours"
            ) from None
        left, top, width, height = self._geometry.crop
        if self._geometry.is_cropped:
            image = np.ascontiguousarray(image[top : top + height, left : left + width])
        return self._geometry.orientation.apply(image)

    def _convert_to_rgb(self, frame: av.VideoFrame) -> Frame:
        size = self._geometry.scaled_size
        if self._grey_range != FULL_16_BIT_RANGE:
            return cv2.cvtColor(cv2.resize(self._grey_range.convert(read_deep_grey(frame)), size), cv2.COLOR_GRAY2RGB)
        if self._is_hdr:
            return self._in_sdr(frame).to_ndarray()
        return self._reformatter.reformat(frame, *size, "rgb24", interpolation=Interpolation.BILINEAR).to_ndarray()

    def _in_sdr(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Convert HDR to SDR with FFmpeg's scale filter. PyAV's reformatter would only relabel the transfer curve."""
        if self._to_sdr is None:
            width, height = self._geometry.scaled_size
            graph = self._to_sdr = Graph()
            graph.link_nodes(
                graph.add_buffer(template=self._stream),
                graph.add("scale", f"{width}:{height}:{_TO_SDR}"),
                graph.add("format", "rgb24"),
                graph.add("buffersink"),
            ).configure()
        self._to_sdr.vpush(frame)
        return self._to_sdr.vpull()
