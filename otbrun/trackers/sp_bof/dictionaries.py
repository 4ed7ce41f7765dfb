"""Sections 1.1, 1.2 and 2.2 with our changes: the two dictionaries, and the similarities that they give a box.

M is the number of boxes. Boxes are in local pixels, which are those of the resampled region.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from otbrun.trackers.sp_bof import equations
from otbrun.trackers.sp_bof.observation import Observation
from otbrun.trackers.sp_bof.settings import SpBofSettings
from otbrun.vision.codebook import cluster, nearest
from otbrun.vision.integrals import Integral
from otbrun.vision.superpixels import Array


class Sample(NamedTuple):
    """A frame that the dictionaries are built from."""

    observation: Observation
    box: Array
    inside: Array
    """The area of each superpixel that counts as target. `outside` is the area that counts as background."""
    outside: Array
    occluded: bool


class FrameMaps(NamedTuple):
    """One frame matched against the dictionaries, from which any number of boxes can be scored."""

    target_probability: Array
    """For each superpixel, 0.5 + (c - 0.5) omega: its cluster's confidence c, moved towards 0.5 for a poor match."""
    confidence_map: Integral
    codeword_votes: Integral | None


class Similarities(NamedTuple):
    """The scores of M boxes.

    `core`, `box` and `ring` are equation 5, as a mean over the box's central part, the whole box, and a ring around the
    box. `bof` is equation 7.
    """

    core: Array
    box: Array
    ring: Array
    bof: Array


class Dictionaries:
    def __init__(
        self,
        samples: Sequence[Sample],
        old: Dictionaries | None,
        settings: SpBofSettings,
        random: np.random.Generator,
    ) -> None:
        """`samples[0]` is the first frame.

        The `old` clusters are added as samples, weighted by the setting `memory`.
        """
        self._settings = settings
        weights = [settings.first_frame_weight] + [1.0] * (len(samples) - 1)
        evidence = [
            (s.observation.features, w * s.inside, w * s.outside) for s, w in zip(samples, weights, strict=True)
        ]
        if old:
            evidence.append((old._clusters, settings.memory * old._inside, settings.memory * old._outside))
        features, inside, outside = map(np.concatenate, zip(*evidence, strict=True))

        # Section 1.1, step 4. The target is a small part of the region, so it needs extra weight to get enough
        # clusters.
        areas = settings.labelling.foreground_weight * inside + outside + 1e-9
        self._clusters: Array = cluster(features, areas, settings.clusters, settings.kmeans_iterations, random)
        members, _ = nearest(features, self._clusters)
        self._inside: Array = np.bincount(members, inside, len(self._clusters))
        self._outside: Array = np.bincount(members, outside, len(self._clusters))
        self._confidence = equations.cluster_confidence(self._inside, self._outside)

        self.similarities_of_no_target = np.zeros(2)
        """Psi_sp and Psi_BoF of a box that holds nothing of the target."""
        self._codewords = None
        if settings.mu2:
            # Section 1.2, steps 3 and 4.
            target_areas = inside * self._confidence[members] + 1e-9
            self._codewords = cluster(features, target_areas, settings.codewords, settings.kmeans_iterations, random)
            clear = [sample for sample in samples if not sample.occluded]
            self._histograms = np.concatenate(
                [self._bof_histograms(self.maps(s.observation), s.box[None]) for s in clear]
            )
            only_background = np.tile(np.eye(len(self._codewords) + 1)[-1], settings.bof_grid[0] * settings.bof_grid[1])
            only_background /= np.linalg.norm(only_background)
            self.similarities_of_no_target[1] = self._bof_similarity(only_background[None])[0]

    def maps(self, observation: Observation) -> FrameMaps:
        members, omega = equations.match_clusters(
            observation.features, self._clusters, self._settings.similarity.sharpness
        )
        confidence = self._confidence[members]
        return FrameMaps(
            target_probability=0.5 + (confidence - 0.5) * omega,
            confidence_map=equations.confidence_map(observation.labels, omega, confidence, observation.in_frame),
            codeword_votes=self._codeword_votes(observation, confidence),
        )

    def similarities(self, maps: FrameMaps, boxes: Array) -> Similarities:
        settings = self._settings.similarity
        scales = np.array([[1, 1, scale, scale] for scale in (settings.core, 1, settings.ring)])
        found = equations.superpixel_similarity(maps.confidence_map, (boxes * scales[:, None]).reshape(-1, 4))
        sums, areas = (values.reshape(3, -1) for values in found)
        sums[2] -= sums[1]  # the ring is the enlarged box minus the box itself
        areas[2] -= areas[1]
        core, box, ring = sums / np.maximum(areas, 1)
        if maps.codeword_votes is None:
            return Similarities(core, box, ring, np.zeros(len(boxes)))
        return Similarities(core, box, ring, self._bof_similarity(self._bof_histograms(maps, boxes)))

    def _codeword_votes(self, observation: Observation, confidence: Array) -> Integral | None:
        """Equation 6 with soft votes, as an integral image.

        A cell's vote for its codeword is its similarity times a ramp of its confidence. The rest of its vote goes to an
        extra codeword, "background".
        """
        if self._codewords is None:
            return None
        settings, cell = self._settings.similarity, self._settings.bof_cell
        words, similarity = equations.match_codewords(observation.features, self._codewords)
        share = similarity * ramp(confidence, settings.codeword_from, settings.codeword_ramp)
        votes = np.zeros((len(words), len(self._codewords) + 1), np.float32)
        votes[np.arange(len(words)), words] = share
        votes[:, -1] = 1 - share
        return Integral(votes[observation.labels[::cell, ::cell]])

    def _bof_histograms(self, maps: FrameMaps, boxes: Array) -> Array:
        """The histograms b (M x values), with unit norm: a square-rooted histogram for each part of the box."""
        assert maps.codeword_votes
        columns, rows = self._settings.bof_grid
        counts = np.maximum(maps.codeword_votes.grid_sums(boxes / self._settings.bof_cell, columns, rows)[0], 0)
        # A product with ones is a much faster sum over so short an axis.
        totals = np.maximum(counts @ np.ones(counts.shape[-1], np.float32), 1e-3) * (columns * rows)
        return np.sqrt(counts / totals[..., None]).reshape(len(boxes), -1)

    def _bof_similarity(self, histograms: Array) -> Array:
        return equations.bof_similarity(histograms, self._histograms, self._settings.similarity.first_frame_share)


def ramp(values: Array, start: float, width: float) -> Array:
    """0 for values up to `start`, rising linearly to 1 at `start` + `width`."""
    return np.clip((values - start) / width, 0, 1)
