"""Multi-channel correlation filters in the Fourier domain, over any leading axes.

Lengths are fractions of the search window, whose centre is 0, and pairs are (x, y) in the last axis. Maps of different
resolutions therefore share coordinates, and their responses can be added up.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from otbrun.vision.patches import cell_centres


class Filter(NamedTuple):
    """W = A / (B + lambda), as in Chu et al.'s section 2.3. A is kept as its two factors, since Y never changes.

    Spectra are cells x (cells / 2 + 1), as `rfft2` gives them.
    """

    label: Tensor
    """Y: the spectrum of the Gaussian label."""
    template: Tensor
    """... x channels x spectrum: the running mean of conj(X)."""
    energy: Tensor
    """B: the running mean of |X|^2, summed over channels."""

    @classmethod
    def fit(cls, label: Tensor, windowed: Tensor, shift: Tensor) -> Filter:
        """Fit to one sample, `windowed` (... x channels x cells x cells), with the target at `shift` (... x 2).

        A phase shift moves the target to the centre. Cropping again at the new position would cost a second network
        pass.
        """
        spectrum = torch.fft.rfft2(windowed)
        template = (spectrum * _centring_phase(windowed.shape[-1], shift)[..., None, :, :]).conj_physical_()
        squares = torch.view_as_real(spectrum).square_().sum(-4)
        return cls(label, template, squares[..., 0] + squares[..., 1])

    def learn(self, sample: Filter, eta: Tensor) -> None:
        """A = (1 - eta) A + eta Y conj(X), and B = (1 - eta) B + eta sum X conj(X). `eta` has the leading axes."""
        self.energy.lerp_(sample.energy, eta[..., None, None])
        torch.view_as_real(self.template).lerp_(torch.view_as_real(sample.template), eta[..., None, None, None, None])

    def blend(self, other: Filter, share: float) -> Filter:
        template = self.template + share * (other.template - self.template)
        return Filter(self.label, template, self.energy.lerp(other.energy, share))

    def respond(self, spectrum: Tensor, regularisation: Tensor | float) -> Tensor:
        """The spectrum of the response: W times the features' `spectrum`, summed over channels."""
        return (self.template * spectrum).sum(-3) * (self.label / (self.energy + regularisation))


def label_spectrum(cells: int, sigma: Tensor) -> Tensor:
    """Y: the spectrum of a Gaussian of height 1. The Nyquist frequency is zeroed, as it has no phase to shift."""
    frequencies = _frequencies(cells, sigma.device)
    axes = torch.exp(-2 * (math.pi * sigma[..., None] * frequencies).square()) * (frequencies.abs() < cells / 2)
    return _outer_product(axes / axes.sum(-1, keepdim=True))[..., : cells // 2 + 1]


def response_map(spectrum: Tensor, cells: int) -> Tensor:
    """A response on a finer grid, by zero padding. A shift of zero is at index 0, as in the FFT's own order."""
    half = spectrum.shape[-2] // 2
    padded = spectrum.new_zeros(*spectrum.shape[:-2], cells, cells // 2 + 1)
    padded[..., :half, : half + 1] = spectrum[..., :half, :]
    padded[..., cells - half :, : half + 1] = spectrum[..., -half:, :]
    return torch.fft.irfft2(padded, s=(cells, cells), norm="forward")


def find_peak(response: Tensor) -> Tensor:
    """The shift (... x 2) of a `response_map`'s maximum, with sub-cell precision."""
    cells, flat = response.shape[-1], response.flatten(-2)
    best = flat.argmax(-1, keepdim=True)
    x, y, around = best % cells, best // cells, torch.arange(-1, 2, device=best.device)
    # The peak with its two neighbours along x, and the same along y. The map wraps round.
    neighbours = torch.stack([y * cells + (x + around) % cells, (y + around) % cells * cells + x], dim=-2)
    samples = flat.gather(-1, neighbours.flatten(-2)).unflatten(-1, (2, 3))
    position = torch.cat([x, y], dim=-1) + _parabola_vertex(*samples.unbind(-1))
    return (position / cells + 0.5) % 1 - 0.5  # indices past the middle are negative shifts


def response_at(response: Tensor, shift: Tensor) -> Tensor:
    """The value (...) of a `response_map` in the cell that is nearest to `shift` (... x 2)."""
    cells = response.shape[-1]
    x, y = ((shift * cells).round().long() % cells).split(1, dim=-1)
    return response.flatten(-2).gather(-1, y * cells + x)[..., 0]


def mean_side(size: Tensor) -> Tensor:
    """sqrt(w * h), once for x and once for y."""
    return (size * size.flip(-1)).sqrt()


def hann(cells: int, centre: Tensor, extent: Tensor) -> Tensor:
    """A Hann window on a feature map, ... x cells x cells, which falls to 0 at `extent` / 2 from its `centre`."""
    return _hann((cell_centres(cells, centre.device) - centre[..., None]) / extent[..., None])


@cache
def taper(cells: int, device: torch.device) -> Tensor:
    """The Hann window over a whole feature map."""
    return _hann(cell_centres(cells, device).expand(2, -1))


def taper_on_response(cells: int, device: torch.device) -> Tensor:
    """The `taper` in a `response_map`'s index order: the factor by which it weakens a target at each shift."""
    return _hann(_shifts(cells, device).expand(2, -1))


def gaussian(cells: int, centre: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian of height 1 on a `response_map`'s grid."""
    offsets = (_shifts(cells, sigma.device) - centre[..., None]) / sigma[..., None]
    return _outer_product(torch.exp(-0.5 * offsets.square()))


def _outer_product(axes: Tensor) -> Tensor:
    """From profiles along x and y, ... x 2 x cells, to a map, ... x cells x cells."""
    return axes[..., 1, :, None] * axes[..., 0, None, :]


def _hann(offsets: Tensor) -> Tensor:
    return _outer_product(torch.cos(math.pi * offsets.clamp(-0.5, 0.5)).square())


@cache
def _shifts(cells: int, device: torch.device) -> Tensor:
    """The shift at each index of a `response_map`."""
    return torch.fft.fftfreq(cells, device=device)


@cache
def _frequencies(cells: int, device: torch.device) -> Tensor:
    return torch.fft.fftfreq(cells, 1 / cells, device=device)


def _centring_phase(cells: int, shift: Tensor) -> Tensor:
    """The phase factor that moves the content at `shift` to the centre. The shift may be a fraction of a cell."""
    angles = 2 * math.pi * shift[..., None] * _frequencies(cells, shift.device)
    return _outer_product(torch.polar(torch.ones_like(angles), angles))[..., : cells // 2 + 1]


def _parabola_vertex(before: Tensor, at: Tensor, after: Tensor) -> Tensor:
    """Where the parabola through three samples peaks, in samples from the middle one."""
    return (0.5 * (before - after) / (before - 2 * at + after).clamp_max(-1e-12)).clamp(-0.5, 0.5)
