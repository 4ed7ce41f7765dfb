"""Equations 1 to 8 of the paper, and its rule for updating the sample set. M is the number of particles."""

from typing import Protocol

import numpy as np

from otbrun.vision.codebook import nearest, squared_distances
from otbrun.vision.integrals import Integral
from otbrun.vision.superpixels import Array


def cluster_confidence(area_inside: Array, area_outside: Array) -> Array:
    """Equation 1: c = s+ / (s+ + s-), from each cluster's area inside and outside the target's box."""
    return (area_inside / (area_inside + area_outside + 1e-6)).astype(np.float32)


def predict_particles(last_centre: Array, moves: Array) -> Array:
    """Equation 2, the prediction: the last result plus `moves` (M x 2), drawn from the motion model p(X_t | X_t-1).

    The paper keeps only the best particle of each frame, so the integral over X_t-1 has this one term.
    """
    return last_centre + moves


def best_particles(similarity: Array, count: int) -> Array:
    """Equation 3, the update: the indices of the `count` most probable particles. With 1, that is the MAP estimate.

    The particles were drawn from the prediction, so the posterior ranks them by p(Y_t | X_t), which is equation 8.
    """
    return np.argsort(-similarity)[:count]


def match_clusters(features: Array, cluster_centres: Array, sharpness: float = 1) -> tuple[Array, Array]:
    """Equation 4: each superpixel's nearest cluster i, and omega = exp(-sharpness |f_j - f_i|^2).

    `features` is superpixels x bins. In the paper, `sharpness` is 1.
    """
    index, distances = nearest(features, cluster_centres)
    return index, np.exp(-sharpness * distances)


def confidence_map(labels: Array, omega: Array, confidence: Array, in_frame: Array) -> Integral:
    """The terms of equation 5, as an integral image in which each pixel holds omega c of its superpixel.

    A sum over a box then counts each superpixel epsilon times, where epsilon is its number of pixels in the box.
    """
    return Integral((confidence * omega)[labels] * in_frame)


def superpixel_similarity(terms: Integral, boxes: Array) -> tuple[Array, Array]:
    """Equation 5: Psi_sp = sum of epsilon omega c over each box (M x 4). Also returns each box's number of pixels."""
    sums, areas = terms.grid_sums(boxes, 1, 1)
    return sums.ravel(), areas


def match_codewords(features: Array, codewords: Array) -> tuple[Array, Array]:
    """Equation 6: each superpixel's nearest codeword I_j, and the similarity exp(-|D_i - f_j|^2) between them."""
    index, distances = nearest(features, codewords)
    return index, np.exp(-distances)


def bof_similarity(histograms: Array, training_histograms: Array, first_frame_share: float = 0) -> Array:
    """Equation 7: Psi_BoF = max over n of exp(-|b_m - b_n|^2), for each row b_m of `histograms`.

    A fraction `first_frame_share` of the result comes from the first training frame alone. In the paper it is 0.
    """
    similarities = np.exp(-squared_distances(histograms, training_histograms))
    return (1 - first_frame_share) * similarities.max(1) + first_frame_share * similarities[:, 0]


def fused_similarity(psi_sp: Array, psi_bof: Array, mu2: float) -> Array:
    """Equation 8: Psi = mu1 Psi_sp + mu2 Psi_BoF, with mu1 + mu2 = 1."""
    return (1 - mu2) * psi_sp + mu2 * psi_bof


def is_occluded(psi_sp: float, psi_bof: float, lambda_sp: float, lambda_bof: float) -> bool:
    """Section 2.3: both of the best particle's similarities are under their thresholds."""
    return bool(psi_sp < lambda_sp and psi_bof < lambda_bof)


class _Sample(Protocol):
    @property
    def occluded(self) -> bool: ...


def add_sample[Sample: _Sample](samples: list[Sample], sample: Sample, size: int, protected: int) -> None:
    """Section 2.3: add `sample`, and drop the oldest sample if the set is full.

    An occluded frame is inserted before the last `protected` samples, so a long occlusion cannot push those out.
    """
    if len(samples) >= size:
        del samples[0]
    if sample.occluded:
        samples.insert(max(len(samples) - protected, 0), sample)
    else:
        samples.append(sample)
