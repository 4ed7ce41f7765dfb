from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import otbrun
from otbrun.core.box import Box
from otbrun.data.clip import generate_clip
from otbrun.trackers.sp_bof import equations
from tests import occlusions
from tests.support import centre_errors, track


def test_equation_1_is_the_share_of_a_clusters_area_inside_the_box():
    confidence = equations.cluster_confidence(np.array([30.0, 0, 25]), np.array([0.0, 40, 75]))
    np.testing.assert_allclose(confidence, [1, 0, 0.25], atol=1e-6)


def test_equations_2_and_3_spread_particles_around_the_last_result_and_take_the_best():
    particles = equations.predict_particles(np.array([100.0, 50]), np.array([[0.0, 0], [3, -4], [-1, 2]]))
    assert particles[equations.best_particles(np.array([0.2, 0.9, 0.5]), 1)].tolist() == [[103, 46]]
    assert equations.best_particles(np.array([0.2, 0.9, 0.5]), 2).tolist() == [1, 2]


# Squared distances from the two histograms to the two centres: 0.08 and 1.28, then 0.98 and 0.18.
HISTOGRAMS, CENTRES = np.array([[0.8, 0.2], [0.3, 0.7]]), np.eye(2)


@pytest.mark.parametrize("match", [equations.match_clusters, equations.match_codewords])
def test_equations_4_and_6_take_the_most_similar_centre(match):
    index, similarity = match(HISTOGRAMS, CENTRES)
    assert index.tolist() == [0, 1]
    np.testing.assert_allclose(similarity, np.exp([-0.08, -0.18]), atol=1e-6)


def test_equation_5_weights_each_superpixel_by_its_pixels():
    labels = np.array([[0, 0, 0, 1]] * 4)
    terms = equations.confidence_map(labels, np.array([0.9, 0.5]), np.array([1, 0.2]), np.ones((4, 4), bool))
    sums, areas = equations.superpixel_similarity(terms, np.array([[2.0, 2, 4, 4], [3, 1, 2, 2]]))
    np.testing.assert_allclose(sums, [12 * 0.9 * 1 + 4 * 0.5 * 0.2, 2 * 0.9 * 1 + 2 * 0.5 * 0.2], rtol=1e-6)
    assert areas.tolist() == [16, 4]


def test_equation_7_takes_the_most_similar_training_frame():
    np.testing.assert_allclose(equations.bof_similarity(HISTOGRAMS, CENTRES), np.exp([-0.08, -0.18]), atol=1e-6)
    anchored = equations.bof_similarity(HISTOGRAMS, CENTRES, first_frame_share=0.4)
    np.testing.assert_allclose(anchored, [np.exp(-0.08), 0.6 * np.exp(-0.18) + 0.4 * np.exp(-0.98)], atol=1e-6)


def test_equation_8_and_the_occlusion_test():
    assert equations.fused_similarity(np.array([0.9]), np.array([0.5]), mu2=0.25) == pytest.approx(
        [0.75 * 0.9 + 0.25 * 0.5]
    )
    # Each similarity must be strictly under its own threshold.
    pairs = list(product([0.5, 0.6, 0.7, 0.8, 0.9], repeat=2))
    for lambda_bof, under in ((0.8, [0.5, 0.6, 0.7]), (0.6, [0.5])):
        occluded = [pair for pair in pairs if equations.is_occluded(*pair, 0.8, lambda_bof)]
        assert occluded == list(product([0.5, 0.6, 0.7], under))


def test_the_printed_method_follows_a_target_at_a_fixed_size():
    shots = list(generate_clip([Box(150 + 3 * step, 140, 56, 64) for step in range(30)], [None] * 30))
    estimates = track(otbrun.make_tracker("sp-bof-paper"), shots)
    assert centre_errors(estimates, shots).max() < 10
    assert {estimate.box[2:] for estimate in estimates} == {(56, 64)}


def test_the_sample_set_keeps_its_last_three_through_occlusion():
    samples = []
    for number in range(16):
        equations.add_sample(samples, SimpleNamespace(number=number, occluded=number >= 14), 12, 3)
    # The twelve newest stay, and each occluded frame (14 and 15) goes in fourth from last.
    assert [sample.number for sample in samples] == [4, 5, 6, 7, 8, 9, 10, 14, 15, 11, 12, 13]


def test_the_seed_alone_decides_the_boxes():
    shots, tracker = occlusions.from_side("top"), otbrun.make_tracker("sp-bof", seed=1)
    assert track(tracker, shots) == track(tracker, shots) != track(otbrun.make_tracker("sp-bof", seed=2), shots)


# It follows shrinking slowly, and the particles' draws move the result by 2%, so that case takes the mean over seeds.
@pytest.mark.parametrize(("last", "seeds"), [((96, 108), 1), ((60, 66), 1), ((40, 44), 12)])
def test_it_follows_size_and_invents_no_change(last, seeds):
    path = [Box.around(200 + step / 2, 160, *size) for step, size in enumerate(np.geomspace((60, 66), last, 100))]
    shots = list(generate_clip(path, [None] * 100))
    sizes = [track(otbrun.make_tracker("sp-bof", seed=seed), shots)[-1].box[2:] for seed in range(seeds)]
    np.testing.assert_allclose(np.mean(sizes, axis=0), last, rtol=0.15)


@pytest.mark.parametrize("settings", [{}, {"mu2": 0}])
def test_it_tracks_grey_video(settings):
    shots = [
        shot._replace(frame=cv2.cvtColor(shot.frame, cv2.COLOR_RGB2GRAY)) for shot in occlusions.leaving("face")[:15]
    ]
    assert centre_errors(track(otbrun.make_tracker("sp-bof", **settings), shots), shots).max() < 12


def test_it_waits_out_an_occlusion_unless_that_is_switched_off():
    wall = [Box(180, 100, 120, 120) if 20 <= frame < 60 else None for frame in range(70)]
    shots = list(generate_clip([Box(210, 130, 56, 64)] * 70, wall, occlusions.PHOTO_SETS["cat"]))
    estimates = track(otbrun.make_tracker("sp-bof"), shots)
    assert min(occlusions.precision_and_recall(estimates, shots)) > 0.9
    assert centre_errors(estimates, shots)[-1] < 8
    assert not any(estimate.occluded for estimate in track(otbrun.make_tracker("sp-bof", occlusion=False), shots))
