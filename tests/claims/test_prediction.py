"""What three-seed studies would find, against known distributions."""

import numpy as np
import pytest
from scipy import stats

from parambudget.claims.paper import figures
from parambudget.claims.paper.rules import Accuracies


@pytest.mark.parametrize("seeds", [3, 10, 30])
def test_for_one_mean_the_interval_is_students(seeds):
    runs = np.random.default_rng(0).normal(size=(1, seeds))
    half = stats.t.isf(0.025, seeds - 1) * runs.std(ddof=1) * np.sqrt(1 / seeds + 1 / 3)
    interval = figures.prediction_interval(figures.lowest, runs, 0.95)
    assert (interval - runs.mean()).tolist() == pytest.approx([-half, half], rel=0.05)


def test_simulated_studies_allow_for_few_runs_and_keep_a_runs_measures_together():
    test = {"a": np.array([97.0, 97.5, 98.3])}
    ours = Accuracies(test, test, test, {"a": test["a"] + 2})
    studies = figures.three_seed_studies(ours)
    expected = stats.t(2, test["a"].mean(), test["a"].std(ddof=1) * np.sqrt(2 / 3))
    assert stats.kstest(studies.test["a"].mean(axis=1), expected.cdf).statistic < 0.015
    assert studies.gap["a"] == pytest.approx(2, abs=1e-4)


def test_noise_alone_gives_the_expected_range_of_five_normal_means():
    runs = np.tile([-1.0, 0.0, 1.0], (5, 1)) + np.arange(5)[:, None]
    # 2.326 is d2, the control-chart constant for five values.
    assert figures.spread_from_noise(runs) == pytest.approx(2.326 / np.sqrt(3), rel=0.01)
