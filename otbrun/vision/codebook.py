"""K-means codebooks."""

import warnings
from contextlib import ContextDecorator

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from otbrun.vision.superpixels import Array

# Threads do not speed up arrays this small, and K-means' sums would depend on the number of threads.
single_threaded: ContextDecorator = ThreadpoolController().wrap(limits=1)


def cluster(points: Array, weights: Array, count: int, iterations: int, random: np.random.Generator) -> Array:
    """Up to `count` K-means centres of weighted `points` (points x features).

    A uniformly coloured target has fewer distinct points than centres, so scikit-learn's warning about that is ignored.
    """
    points, weights = points[weights > 0], weights[weights > 0]
    start = points[random.choice(len(points), min(count, len(points)), replace=False, p=weights / weights.sum())]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        means = KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0)
        return means.fit(points, sample_weight=weights).cluster_centers_


def squared_distances(points: Array, centres: Array) -> Array:
    """Points x centres. scikit-learn's version is several times slower, because it validates and converts its input."""
    products = points @ (-2 * centres.T)
    return np.maximum(products + np.square(centres).sum(1) + np.einsum("ij,ij->i", points, points)[:, None], 0)


def nearest(points: Array, centres: Array) -> tuple[Array, Array]:
    """The index of each point's nearest centre, and the squared distance to that centre."""
    distances = squared_distances(points, centres)
    index = distances.argmin(1)
    return index, distances[np.arange(len(points)), index]
