from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from parambudget.exact.constructions import iterated_tent, least_squared_error
from parambudget.exact.network import exact_layers
from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.exact.segments import Affine, bends_along, most_pieces
from parambudget.learners.builders.mlp import build_network
from parambudget.learners.mlp import random_weights
from tests.samples import make_spec


@pytest.mark.parametrize(
    ("widths", "residual"), [((30,), False), ((14, 9, 11), False), ((8, 12, 5, 5), True)]
)
def test_the_bends_between_two_digits_are_those_that_autograd_finds(small_data, widths, residual):
    spec = make_spec(widths=widths, residual=residual, init="he_uniform")
    weights = random_weights(spec, small_data.description)
    start, end = torch.from_numpy(small_data.test.inputs[:2]).double()
    bends = bends_along(exact_layers(weights), start.tolist(), end.tolist(), residual)
    network = build_network(spec, small_data.description, weights).double()

    def along(t):
        return network(start + t[:, None] * (end - start))

    places = torch.tensor([float(t) for t, _ in bends], dtype=torch.float64)
    outputs = torch.tensor([[float(y) for y in ys] for _, ys in bends], dtype=torch.float64)
    torch.testing.assert_close(along(places), outputs, rtol=0, atol=1e-11)
    grid = torch.linspace(0, 1, 5001, dtype=torch.float64)
    _, slopes = torch.autograd.functional.jvp(along, grid, torch.ones_like(grid))
    changes = (slopes.diff(dim=0).abs() > 1e-9).any(dim=1)
    assert changes.nonzero()[:, 0].tolist() == (5000 * places[1:-1]).long().tolist()
    assert 5 < len(bends) - 1 <= most_pieces(widths)


def test_only_a_true_change_of_slope_in_some_output_counts():
    # Units bend at 1/4, at 1/4 and at 3/4. The first two cancel.
    hidden = Affine.of([[1.0], [2.0], [1.0]], [-0.25, -0.5, -0.75])
    output = Affine.of([[2.0, -1.0, 0.0], [0.0, 0.0, 2.0**-140]], [1.0, 1.0])
    assert [t for t, _ in bends_along([hidden, output], [0], [1])] == [0, Fraction(3, 4), 1]
    assert len(bends_along([hidden, output], [0.5], [0.5])) == 2


def test_bends_that_no_float_could_tell_apart_are_two():
    hidden = Affine.of([[1.0, 0.0], [1.0, 2.0**-100]], [-0.5, -0.5])
    bends = bends_along([hidden, Affine.of([[1.0, 1.0]], [0.0])], [0, 1], [1, 1])
    assert bends[2][0] - bends[1][0] == Fraction(1, 2**100)


@given(st.integers(1, 4), st.lists(st.fractions(-1, 2, max_denominator=9), min_size=2, max_size=9))
def test_the_squared_error_is_scipys_integral_and_never_below_the_bound(depth, heights):
    places = [Fraction(k, len(heights) - 1) for k in range(len(heights))]
    function = PiecewiseLinear.through(zip(places, heights, strict=True))

    def squared(x):
        target = np.arccos(np.cos(np.pi * 2**depth * x)) / np.pi
        return (np.interp(x, np.array(places, float), np.array(heights, float)) - target) ** 2

    kinks = sorted({*map(float, places), *np.linspace(0, 1, 2**depth + 1)})
    error = function.squared_distance(iterated_tent(depth))
    assert error == pytest.approx(sum(quad(squared, *ends)[0] for ends in pairwise(kinks)))
    assert error >= least_squared_error(depth, function.pieces)


@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5])
def test_not_even_the_best_lines_with_jumps_between_them_beat_the_bound(depth):
    """By dynamic programming, over breakpoints on a grid of 8 cells for each piece of T^L."""
    cells = 8 << depth
    # Two Gauss points in a cell integrate a squared error exactly.
    x = ((np.arange(cells)[:, None] + 0.5 + np.array([-1, 1]) / 12**0.5) / cells).ravel()
    y = np.arccos(np.cos(np.pi * 2**depth * x)) / np.pi
    sums = np.cumsum(np.pad([x**0, x, y, x * x, x * y, y * y], ((0, 0), (1, 0))), axis=1)[:, ::2]
    n, sx, sy, sxx, sxy, syy = sums[:, None, :] - sums[:, :, None]
    with np.errstate(all="ignore"):
        residual = syy - sy**2 / n - (sxy - sx * sy / n) ** 2 / (sxx - sx**2 / n)
    one_line = np.where(n > 0, residual / len(x), np.where(n == 0, 0, np.inf))
    best, errors = one_line[0], []
    for _ in range(2**depth):
        errors.append(best[-1])
        best = (best[:, None] + one_line).min(axis=0)
    bounds = np.array([float(least_squared_error(depth, k + 1)) for k in range(2**depth)])
    assert (np.array(errors) >= bounds - 1e-9).all()
    assert (errors[0], bounds[0]) == (pytest.approx(1 / 12), 1 / 12)
    assert (bounds[:-1] > 0).all()
    assert errors[-1] == pytest.approx(0, abs=1e-9)


def test_the_bounds_for_the_shallow_networks_of_equal_count():
    bounds = [least_squared_error(depth, most_pieces([4 * depth - 1])) for depth in (4, 5, 6)]
    assert bounds == [0, Fraction(1, 128), Fraction(3, 128)]
