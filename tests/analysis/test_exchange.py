import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import exchange as simulation
from parambudget.analysis.exchange import (
    NO_CLEAR_FALL,
    NOT_REACHED,
    Curve,
    Point,
    curves_over_datasets,
    exchange,
)
from parambudget.analysis.groups import Group, Splits
from parambudget.analysis.overall import DatasetResults
from parambudget.tasks import REGRESSION

BUDGETS = (1000, 2000, 4000, 8000)
NOISE = np.array([-0.002, 0.001, 0.001, 0.003, -0.003])


def curve(name, means, noise=NOISE, budgets=BUDGETS, **details):
    groups = (Group(name, f"{name} {n}", mean + noise, **details) for n, mean in enumerate(means))
    return Curve([Point(n, n, group) for n, group in zip(budgets, groups, strict=True)])


# Each doubling gains 0.1, and b is 0.15 behind: it needs 2 ** 1.5 times the parameters.
A, B = np.array([0.5, 0.4, 0.3, 0.2]), np.array([0.65, 0.55, 0.45, 0.35])


def test_on_straight_lines_the_interval_is_welchs_in_other_units():
    a, b = curve("a", A), curve("b", B, 2 * NOISE)
    ends = stats.ttest_ind(B[0] + 2 * NOISE, A[0] + NOISE, equal_var=False).confidence_interval()
    expected = 2 ** (np.array([0.15, *ends]) / 0.1)
    row, back = exchange(a, 0, b), exchange(b, 3, a)
    assert [row.factor, row.low, row.high] == pytest.approx(expected, rel=1e-4)
    assert [back.factor, back.high, back.low] == pytest.approx(1 / expected, rel=1e-4)


def test_over_splits_it_has_their_correction_and_cancels_what_they_share():
    splits, hardness = Splits(0.25, 1, math.nan), np.array([0.1, -0.1, 0, 0.05, -0.05])
    a, b = curve("a", A, hardness, splits=splits), curve("b", B, hardness + NOISE, splits=splits)
    half = stats.t.ppf(0.975, 4) * math.sqrt(1 / 5 + 0.25) * NOISE.std(ddof=1)
    row = exchange(a, 0, b)
    assert [row.low, row.high] == pytest.approx(2 ** ((0.15 + np.array([-half, half])) / 0.1), 1e-4)


def test_beyond_the_budgets_there_is_only_a_bound():
    a, b = curve("a", A), curve("b", B)
    assert tuple(vars(exchange(a, 2, b)).values()) == pytest.approx(
        (math.nan, 2, math.nan, NOT_REACHED), nan_ok=True
    )
    row = exchange(b, 1, a)
    assert (row.factor, row.low, row.high) == pytest.approx((math.nan, math.nan, 0.5), nan_ok=True)


def test_a_curve_that_rises_again_is_read_where_it_first_gets_there():
    row = exchange(curve("a", [0.4] * 4), 0, curve("b", [0.6, 0.3, 0.31, 0.32]))
    assert 1 <= row.low < row.factor < row.high <= 2


def test_a_sudden_drop_is_bounded_by_the_budgets_around_it():
    row = exchange(curve("a", [0.3] * 4), 0, curve("b", [0.5, 0.49, 0.1, 0.09]))
    assert (row.low, row.high) == pytest.approx((2, 4))


def test_flat_curves_give_no_factor_however_far_apart():
    row = exchange(curve("a", [0.3] * 4), 1, curve("b", [0.5] * 4))
    assert (math.isnan(row.factor), row.low, row.note) == (True, pytest.approx(4), NO_CLEAR_FALL)


@pytest.mark.parametrize(
    ("b", "note"),
    [
        (curve("b", B, diverged=1), "a run diverged"),
        (curve("b", B, np.zeros(1)), "one seed"),
        (curve("b", B, budgets=[1000] * 4), "b has one size"),
    ],
)
def test_where_no_test_is_possible_there_is_no_number(b, note):
    row = exchange(curve("a", A), 0, b)
    assert np.isnan([row.factor, row.low, row.high]).all()
    assert row.note.startswith(note)


def test_over_datasets_no_targets_units_count_and_one_that_diverged_is_left_out():
    def results(budget, unit, luck, status="ok"):
        errors = unit * np.array([budget**-0.2, luck * (budget / 3) ** -0.2])
        runs = pd.DataFrame({"architecture": ["a", "b"], "test_rmse": errors, "run": ["1", "2"]})
        runs = runs.assign(parameters=budget, flops=1, family="", widths="", options="")
        return DatasetResults(REGRESSION.test, runs.assign(status=["ok", status]), pd.DataFrame())

    datasets = [(1e-3, 1.01), (1, 1 / 1.01), (1e6, 1), (1, 99, "diverged")]
    a, b = curves_over_datasets([[results(n, *d) for d in datasets] for n in BUDGETS]).values()
    low, high = stats.ttest_1samp(np.log([1.01, 1 / 1.01, 1]), 0).confidence_interval()
    row = exchange(a, 0, b)
    assert [row.factor, row.low, row.high] == pytest.approx(3 * np.exp([0, low, high]) ** 5, 1e-3)


@pytest.mark.parametrize("over", ["seeds", "splits"])
def test_the_interval_covers_and_flat_curves_are_called_flat(over):
    for shape in ("power law", "sudden drop"):
        assert simulation.rates(shape, 6, 0.002, over, studies=40).covered > 0.85
    flat = simulation.rates("flat", 1, 0.02, over, studies=100)
    assert min(flat.called_flat, flat.covered) > 0.92
