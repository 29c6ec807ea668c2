"""Error rates and coverage, in seeded simulations of studies whose truth is known.

A bound is the nominal rate, widened by about three standard errors of its simulation.
"""

import numpy as np
import pytest

from parambudget.analysis.comparisons import PairTests
from parambudget.analysis.example_noise import collect_answers, joint_interval
from parambudget.analysis.groups import Group
from parambudget.analysis.interactions import interactions
from parambudget.analysis.metrics import METRICS
from parambudget.analysis.statistics import sum_of_means
from parambudget.study.model import Analysis

pytestmark = pytest.mark.parametrize("seeds", [3, 10, 30])

ACCURACY, ANALYSIS, STUDIES = METRICS["test_accuracy"], Analysis(), 1000
EQUAL, UNEQUAL = np.full((5, 1), 0.002), np.array([[1], [1.5], [2], [2.5], [3]]) / 1000
WORLDS = {
    "equal SDs": lambda random, shape: EQUAL * random.normal(size=shape),
    "unequal SDs": lambda random, shape: UNEQUAL * random.normal(size=shape),
    "skewed, in whole examples": lambda random, shape: -random.gamma(4, 0.001, shape).round(4),
}


def groups(study):
    return [Group(str(i), str(i), values) for i, values in enumerate(study)]


def compare(study):
    return PairTests(groups(study), ACCURACY, ANALYSIS, {}).comparisons()


@pytest.mark.parametrize("world", WORLDS)
def test_equal_architectures_rarely_have_a_winner_and_intervals_cover(seeds, world):
    studies = 0.977 + WORLDS[world](np.random.default_rng(0), (STUDIES, 5, seeds))
    outcomes = list(map(compare, studies))
    winners = [any(row.verdict in ("better", "worse") for row in rows) for rows in outcomes]
    covered = [row.low <= 0 <= row.high for rows in outcomes for row in rows]
    assert 0.005 < np.mean(winners) < 0.07
    assert 0.935 < np.mean(covered) < 0.98


def test_a_difference_of_the_margins_size_is_rarely_called_equivalent(seeds):
    studies = np.random.default_rng(0).normal([[0.977], [0.9785]], 0.0005, (STUDIES, 2, seeds))
    assert 0.02 < np.mean([compare(study)[0].p_equivalence < 0.05 for study in studies]) < 0.07


@pytest.mark.parametrize("conditions", [2, 3])
def test_effects_that_only_add_up_rarely_show_an_interaction(seeds, conditions):
    random, shape = np.random.default_rng(0), (STUDIES // 2, conditions, 5, seeds)
    shared_streams = random.normal(size=(shape[0], 1, *shape[2:]))
    effects = np.arange(conditions)[:, None, None] + np.arange(5)[:, None]
    studies = UNEQUAL * (shared_streams + random.normal(size=shape)) + effects / 100
    outcomes = [
        interactions({str(c): groups(part) for c, part in enumerate(study)}, ACCURACY, ANALYSIS)
        for study in studies
    ]
    assert 0.005 < np.mean([any(r.verdict == "changes" for r in rows) for rows in outcomes]) < 0.08
    assert 0.935 < np.mean([r.low <= 0 <= r.high for rows in outcomes for r in rows]) < 0.98


@pytest.mark.parametrize("own_difficulty", [0, 1.5])
def test_the_joint_interval_covers_over_seeds_and_test_sets(seeds, own_difficulty):
    """Two equally good networks. Each may find other examples hard, whatever its seed."""
    random, examples, joint, alone = np.random.default_rng(0), 500, [], []
    for _ in range(STUDIES):
        ease = random.normal(3, 2, examples) + random.normal(0, own_difficulty, (2, 1, examples))
        skill, luck = random.normal(0, 0.1, (2, seeds, 1)), random.normal(size=(2, seeds, examples))
        a, b = ease + skill + luck > 0
        estimate = sum_of_means([a.mean(axis=1), -b.mean(axis=1)])
        joint.append(joint_interval(estimate, collect_answers(a), collect_answers(b)))
        alone.append(estimate.interval())
    joint, alone = (np.mean([low <= 0 <= high for low, high in i]) for i in (joint, alone))
    assert 0.93 < joint < 0.985
    assert (alone < 0.9) == (own_difficulty > 0)
