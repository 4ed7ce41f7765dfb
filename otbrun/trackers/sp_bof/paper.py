"""sp-bof-paper: the method as published, with a box of fixed size. Section and equation numbers are the paper's."""

from typing import NamedTuple

import numpy as np

from otbrun.core.box import Box
from otbrun.core.tracker import Estimate, Frame
from otbrun.core.views import Views
from otbrun.trackers.sp_bof import equations
from otbrun.trackers.sp_bof.observation import Observation, observe, window_of
from otbrun.trackers.sp_bof.saving import SavedAttributes
from otbrun.trackers.sp_bof.settings import PaperSettings
from otbrun.trackers.sp_bof.views import views_of
from otbrun.vision.codebook import cluster, nearest, single_threaded
from otbrun.vision.integrals import Integral
from otbrun.vision.superpixels import Array, Bins, histograms, segment


class Sample(NamedTuple):
    """What one frame adds to the dictionaries."""

    features: Array
    """The histograms of the region's superpixels. `inside` and `outside` are their areas in and out of the box."""
    inside: Array
    outside: Array
    cell_features: Array
    """The histograms of the box's cells."""
    occluded: bool


class SpBofAsPrinted(SavedAttributes):
    state_classes = (Sample,)

    def __init__(self, settings: PaperSettings, seed: int) -> None:
        self._settings, self._seed, self._bins = settings, seed, Bins(**settings.bins.model_dump())

    @single_threaded
    def init(self, frame: Frame, box: Box) -> None:
        self._random, self._frame_number = np.random.default_rng(self._seed), 1
        self._box = np.array([*box.centre, box.w, box.h], float)
        self._samples = [self._sample(self._observe(frame), occluded=False)]
        self._build_dictionaries()

    @single_threaded
    def update(self, frame: Frame) -> Estimate:
        settings, observation = self._settings, self._observe(frame)
        self._frame_number += 1

        # Sections 2.1 and 2.2: the best of the particles is the result.
        moves = self._random.normal(0, settings.spread_pixels, (settings.particles, 2))
        centres = equations.predict_particles(self._box[:2], moves)
        boxes = observation.local(np.hstack([centres, np.broadcast_to(self._box[2:], centres.shape)]))
        members, omega = equations.match_clusters(observation.features, self._clusters)
        confidence = self._confidence[members]
        psi_sp = self._superpixel_similarity(observation, omega, confidence, boxes)
        psi_bof = self._bof_similarity(observation, boxes)
        psi = equations.fused_similarity(psi_sp, psi_bof, settings.mu2)
        (best,) = equations.best_particles(psi, 1)
        self._box[:2] = centres[best].clip(0, frame.shape[1::-1])

        # Section 2.3: the occlusion test and the online update.
        is_training = self._frame_number <= settings.training_frames
        is_low = equations.is_occluded(psi_sp[best], psi_bof[best], settings.lambda_sp, settings.lambda_bof)
        occluded = is_low and not is_training
        sample = self._sample(observation, occluded)
        equations.add_sample(self._samples, sample, settings.sample_set, settings.protected_samples)
        if self._frame_number == settings.training_frames or self._frame_number % settings.rebuild_every == 0:
            self._build_dictionaries()
        self._last_seen = observation, omega * confidence, np.array([psi_sp[best], psi_bof[best]])
        return Estimate(Box.around(*self._box), float(np.clip(psi[best], 0, 1)), occluded)

    def inspect(self) -> Views:
        return views_of(*self._last_seen, self._settings)

    def _observe(self, frame: Frame) -> Observation:
        """Section 1.1, steps 1 to 3, at the frame's own resolution unless the region is tiny or huge."""
        settings = self._settings
        side = settings.region * np.hypot(*self._box[2:])
        pixels = max(min(round(side), settings.region_max_pixels), settings.region_min_pixels)
        return observe(frame, self._box[:2], side, pixels, self._bins, settings)

    def _sample(self, observation: Observation, occluded: bool) -> Sample:
        """Section 1.2, steps 1 and 2: segment the box itself, and give each cell the histogram under its centre."""
        settings, cell, side = self._settings, self._settings.bof_cell, len(observation.image)
        box = observation.local(self._box)
        box[:2] = box[:2].clip(0, side - 1)
        target = np.ascontiguousarray(observation.image[window_of(box)])
        # The paper gives no number of superpixels for the box, so they keep the size that they have in the region.
        count = settings.superpixels * target.shape[0] * target.shape[1] / side**2
        if min(target.shape[:2]) > side / np.sqrt(settings.superpixels):
            labels = segment(target, count, settings.compactness, settings.slic_iterations)
        else:  # thinner than one superpixel
            labels = np.zeros(target.shape[:2], np.int32)
        first_row, first_column = (min(cell, length) // 2 for length in labels.shape)
        cell_features = histograms(target, labels, self._bins)[labels[first_row::cell, first_column::cell].ravel()]
        return Sample(observation.features, *observation.areas(box), cell_features, occluded)

    def _build_dictionaries(self) -> None:
        settings, samples = self._settings, self._samples

        # Section 1.1, step 4.
        features = np.concatenate([sample.features for sample in samples])
        self._clusters = self._kmeans(features, settings.clusters)
        members, _ = nearest(features, self._clusters)
        inside = np.bincount(members, np.concatenate([sample.inside for sample in samples]), len(self._clusters))
        outside = np.bincount(members, np.concatenate([sample.outside for sample in samples]), len(self._clusters))
        self._confidence = equations.cluster_confidence(inside, outside)

        # Section 1.2, steps 3 and 4.
        self._codewords = self._kmeans(np.concatenate([sample.cell_features for sample in samples]), settings.codewords)
        words = [equations.match_codewords(sample.cell_features, self._codewords)[0] for sample in samples]
        self._histograms = np.array([np.bincount(each, minlength=len(self._codewords)) / len(each) for each in words])

    def _kmeans(self, points: Array, count: int) -> Array:
        return cluster(points, np.ones(len(points)), count, self._settings.kmeans_iterations, self._random)

    def _superpixel_similarity(self, observation: Observation, omega: Array, confidence: Array, boxes: Array) -> Array:
        """Equations 4 and 5, divided by the box's area, because the threshold of 0.8 implies a range of 0 to 1."""
        terms = equations.confidence_map(observation.labels, omega, confidence, observation.in_frame)
        sums, areas = equations.superpixel_similarity(terms, boxes)
        return sums / np.maximum(areas, 1)

    def _bof_similarity(self, observation: Observation, boxes: Array) -> Array:
        """Equations 6 and 7."""
        cell, (words, _) = self._settings.bof_cell, equations.match_codewords(observation.features, self._codewords)
        votes = np.eye(len(self._codewords), dtype=np.float32)[
            words[observation.labels[cell // 2 :: cell, cell // 2 :: cell]]
        ]
        counts = Integral(votes).grid_sums(boxes / cell, 1, 1)[0].reshape(len(boxes), -1)
        return equations.bof_similarity(counts / np.maximum(counts.sum(1, keepdims=True), 1), self._histograms)
