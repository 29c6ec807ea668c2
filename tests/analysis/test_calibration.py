"""The benchmark's simulations, with fewer studies.

A bound is the nominal rate, widened by about three standard errors of its simulation.
"""

import numpy as np
import pytest

from benchmarks import calibration
from parambudget.claims.paper import figures

pytestmark = pytest.mark.parametrize("seeds", calibration.SEEDS)


@pytest.mark.parametrize("noise", calibration.NOISES)
def test_equal_architectures_rarely_have_a_winner_and_intervals_cover(seeds, noise):
    winners, covered = calibration.false_winners(noise, seeds, studies=500)
    assert 0.005 < winners < 0.08
    assert 0.935 < covered < 0.98


def test_a_difference_of_the_margins_size_is_rarely_called_equivalent(seeds):
    assert 0.02 < calibration.false_equivalence(seeds, studies=1000) < 0.07


def test_effects_that_only_add_up_rarely_show_an_interaction(seeds):
    found, covered = calibration.false_interactions(seeds, studies=300)
    assert 0.005 < found < 0.09
    assert 0.935 < covered < 0.98


@pytest.mark.parametrize("own_difficulty", [0, 1.5])
def test_the_joint_interval_covers_over_seeds_and_test_sets(seeds, own_difficulty):
    joint, over_seeds = calibration.coverage_over_test_sets(own_difficulty, seeds, studies=1000)
    assert 0.93 < joint < 0.985
    assert (over_seeds < 0.9) == (own_difficulty > 0)


def test_the_joint_interval_covers_a_difference_in_rmse(seeds):
    joint, over_seeds = calibration.coverage_of_rmse(0.3, seeds, studies=500)
    assert over_seeds < 0.9 < 0.92 < joint < 0.99


@pytest.mark.parametrize("world", calibration.WORLDS)
def test_prediction_intervals_cover_new_three_seed_studies(seeds, world, monkeypatch):
    monkeypatch.setattr(figures, "SIMULATED_STUDIES", 1000)
    coverages = calibration.prediction_coverage(world, seeds, studies=300)
    # An extreme's distribution depends on the unknown gaps, so no interval is exact for all.
    assert 0.92 < np.mean(coverages) < 0.985
    assert min(coverages) > (0.89 if seeds == 3 else 0.93)
