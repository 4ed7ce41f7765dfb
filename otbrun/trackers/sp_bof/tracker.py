"""sp-bof: section 2 of the paper with our changes, all of which docs/sp-bof.md lists.

A "pair of similarities" is the array [Psi_sp, Psi_BoF]. The "usual" similarities are their running means.
"""

import numpy as np

from otbrun.core.box import Box
from otbrun.core.tracker import Estimate, Frame
from otbrun.core.views import Views
from otbrun.trackers.sp_bof import equations
from otbrun.trackers.sp_bof.dictionaries import Dictionaries, FrameMaps, Sample, Similarities, ramp
from otbrun.trackers.sp_bof.observation import Observation, observe
from otbrun.trackers.sp_bof.saving import SavedAttributes
from otbrun.trackers.sp_bof.settings import SpBofSettings
from otbrun.trackers.sp_bof.views import views_of
from otbrun.vision.codebook import single_threaded
from otbrun.vision.superpixels import Array, Bins


class SpBof(SavedAttributes):
    state_classes = (Sample, Observation, Dictionaries)

    def __init__(self, settings: SpBofSettings, seed: int) -> None:
        self._settings, self._seed, self._bins = settings, seed, Bins(**settings.bins.model_dump())
        self._size_particle_pairs = int(settings.particles * settings.resizing.particle_share / 2)

    @single_threaded
    def init(self, frame: Frame, box: Box) -> None:
        self._random, min_pixels = np.random.default_rng(self._seed), self._settings.resizing.min_pixels
        self._box = np.array([*box.centre, max(box.w, min_pixels), max(box.h, min_pixels)], float)
        self._frame_number, self._frames_occluded = 1, 0
        self._usual_similarities: Array | None = None
        observation = self._observe(frame, widening=1)
        local_box = observation.local(self._box)
        self._first_sample = Sample(observation, local_box, *observation.areas(local_box), occluded=False)
        self._samples: list[Sample] = []
        self._rebuild(None)

    @single_threaded
    def update(self, frame: Frame) -> Estimate:
        settings, rule, frame_size = self._settings, self._settings.occlusion_rule, frame.shape[1::-1]
        self._frame_number += 1

        # Sections 2.1 and 2.2: find the best particles. The search widens for as long as the target is occluded.
        widening = min(1 + rule.widening * self._frames_occluded, rule.max_widening)
        observation = self._observe(frame, widening)
        maps = self._dictionaries.maps(observation)
        centre, similarities = self._locate(observation, maps, widening)

        # Section 2.3: the occlusion test.
        usual = similarities if self._usual_similarities is None else self._usual_similarities
        relative = self._relative(similarities, usual)
        occluded = self._is_occluded(relative)
        lost = bool(occluded and relative[0] < rule.lost_below)
        self._usual_similarities = self._updated_usual_similarities(usual, similarities, occluded)
        self._frames_occluded = self._frames_occluded + 1 if occluded else 0

        if not lost:
            self._box[:2] = centre.clip(0, frame_size)
        if not occluded:
            self._resize(observation, maps, usual, frame_size)

        # Section 2.3: the online update.
        sample = self._labelled_sample(observation, maps, occluded)
        equations.add_sample(self._samples, sample, settings.sample_set, settings.protected_samples)
        if self._frame_number == settings.training_frames or self._frame_number % settings.rebuild_every == 0:
            self._rebuild(self._dictionaries)
        confidence = min(float(equations.fused_similarity(relative[0], relative[1], settings.mu2)), 1.0)
        self._last_seen = observation, maps.target_probability, relative
        return Estimate(Box.around(*self._box), confidence, occluded, lost)

    def inspect(self) -> Views:
        return views_of(*self._last_seen, self._settings)

    def _observe(self, frame: Frame, widening: float) -> Observation:
        settings = self._settings
        side = settings.region * widening * np.hypot(*self._box[2:])
        found = observe(
            frame, self._box[:2], side, settings.region_pixels, self._bins, settings, settings.bin_smoothing
        )
        return found._replace(features=np.sqrt(found.features))  # Euclidean distances then become Hellinger distances

    def _locate(self, observation: Observation, maps: FrameMaps, widening: float) -> tuple[Array, Array]:
        """Find the centre, with particles of the current size. Returns the centre and its pair of similarities."""
        settings, centre, size = self._settings, self._box[:2], self._box[2:]
        count = settings.particles - 2 * self._size_particle_pairs
        moves = self._random.standard_normal((count, 2)) * settings.spread  # in units of sqrt(w * h)
        moves[:: settings.far_every] *= settings.far_spread
        wider = widening**settings.occlusion_rule.spread_power
        centres = equations.predict_particles(centre, moves * np.sqrt(size.prod()) * wider)

        boxes = np.hstack([centres, np.broadcast_to(size, centres.shape)])
        found = self._dictionaries.similarities(maps, observation.local(boxes))
        core_weight, ring_weight = settings.similarity.core_weight, settings.similarity.ring_weight
        psi_sp = (core_weight * found.core + found.box - ring_weight * found.ring) / (core_weight + 1)
        psi = equations.fused_similarity(psi_sp, found.bof, settings.mu2)
        best = equations.best_particles(psi - settings.motion_penalty * np.square(moves).sum(1), settings.elite)
        return centres[best].mean(0), _mean_pair(found, best)

    def _relative(self, similarities: Array, usual: Array) -> Array:
        """sqrt((Psi - Psi of no target) / (usual Psi - Psi of no target)).

        The paper's thresholds assume a range from 0 (no target) to 1 (the target as it usually looks).
        """
        floor = self._dictionaries.similarities_of_no_target
        usual_range = np.maximum(usual - floor, self._settings.occlusion_rule.min_range)
        return np.sqrt(np.maximum(similarities - floor, 0) / usual_range)

    def _is_occluded(self, relative: Array) -> bool:
        settings = self._settings
        if not settings.occlusion or self._frame_number <= settings.training_frames:
            return False
        lambda_bof = settings.lambda_bof if settings.mu2 else np.inf  # without BoF, Psi_sp decides alone
        return equations.is_occluded(relative[0], relative[1], settings.lambda_sp, lambda_bof)

    def _updated_usual_similarities(self, usual: Array, similarities: Array, occluded: bool) -> Array:
        """The running means rise quickly and fall slowly, so that a gradual occlusion is still detected."""
        rule = self._settings.occlusion_rule
        fall_rate = rule.occluded_fall_rate if occluded else max(rule.fall_rate, 1 / self._frame_number)
        return usual + (similarities - usual) * np.where(similarities > usual, rule.rise_rate, fall_rate)

    def _resize(self, observation: Observation, maps: FrameMaps, usual: Array, frame_size: tuple[int, ...]) -> None:
        rules, size = self._settings.resizing, self._box[2:]
        change, similarities = self._preferred_change_of_size(maps, observation.local(self._box))
        # A smaller box also fits a partly occluded target. So shrink only if the similarities are near their usual
        # values.
        if change.sum() <= 0 and not (similarities >= rules.shrink_above * usual).all():
            return
        change -= self._size_bias
        change -= change.clip(-rules.dead_zone, rules.dead_zone)
        # The first box is in local pixels. That scales width and height equally, so subtracting the mean cancels it.
        log_size = np.log(size / self._first_sample.box[2:])
        change_of_aspect = log_size - log_size.mean()
        factors = np.exp(self._settings.size_rate * change - rules.aspect_pull * change_of_aspect)
        self._box[2:] = (size * factors).clip(rules.min_pixels, np.maximum(frame_size, size))

    def _preferred_change_of_size(self, maps: FrameMaps, local_box: Array) -> tuple[Array, Array]:
        """Find the size, with the remaining particles.

        Returns the change of log (w, h) and its pair of similarities.
        """
        settings = self._settings
        noise = self._random.standard_normal((self._size_particle_pairs, 4))
        noise = np.concatenate([noise, -noise])  # opposite pairs, so that chance favours neither direction
        changes = noise[:, 2:3] * settings.scale_spread + noise[:, 3:] * settings.aspect_spread * np.array([1, -1])
        centres = local_box[:2] + noise[:, :2] * settings.resizing.jitter
        found = self._dictionaries.similarities(maps, np.hstack([centres, local_box[2:] * np.exp(changes)]))
        # A sum over the box would favour large boxes, and a mean small ones. The contrast with the ring does neither.
        psi = equations.fused_similarity(found.box - found.ring, found.bof, settings.mu2)
        best = equations.best_particles(psi, settings.resizing.elite_factor * settings.elite)
        return changes[best].mean(0), _mean_pair(found, best)

    def _labelled_sample(self, observation: Observation, maps: FrameMaps, occluded: bool) -> Sample:
        """Label this frame for training. The box may be wrong, so labels that contradict the dictionary weigh less."""
        rules, box = self._settings.labelling, observation.local(self._box)
        inside, outside = observation.areas(box)
        # The area outside the box that may still be target: a margin around the box or, under occlusion, all of it.
        doubtful = outside if occluded else observation.areas(box * [1, 1, rules.margin, rules.margin])[0] - inside
        outside = outside - doubtful * ramp(maps.target_probability, rules.background_from, rules.ramp)
        agreement = ramp(maps.target_probability, 0, rules.ramp)
        inside_weight = 0 if occluded else rules.min_inside_weight + (1 - rules.min_inside_weight) * agreement
        return Sample(observation, box, inside * inside_weight, outside, occluded)

    def _rebuild(self, old: Dictionaries | None) -> None:
        first = self._first_sample
        self._dictionaries = Dictionaries([first, *self._samples], old, self._settings, self._random)
        # The first box is ground truth, so any change of size that is preferred for it is bias, to be subtracted later.
        self._size_bias, _ = self._preferred_change_of_size(self._dictionaries.maps(first.observation), first.box)


def _mean_pair(found: Similarities, particles: Array) -> Array:
    return np.array([found.box[particles].mean(), found.bof[particles].mean()])
