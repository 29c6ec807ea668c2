from fractions import Fraction
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parambudget.claims.tutorial import risk
from parambudget.claims.tutorial.tent import examine_depth
from parambudget.exact import constructions
from parambudget.exact.network import ExactLayer, ExactNetwork

WEIGHT = st.fractions(-4, 4, max_denominator=4)


@st.composite
def networks(draw):
    def vector(length):
        return tuple(draw(WEIGHT) for _ in range(length))

    sizes = [1, *draw(st.lists(st.integers(1, 4), min_size=1, max_size=3)), 1]
    layers = [ExactLayer(tuple(vector(a) for _ in range(b)), vector(b)) for a, b in pairwise(sizes)]
    return ExactNetwork(tuple(layers[:-1]), layers[-1])


@given(networks(), st.fractions(0, 1, max_denominator=97))
def test_the_pieces_are_the_network_everywhere(network, share):
    function = network.on_interval(Fraction(-3), Fraction(3))
    for (x0, y0), (x1, y1) in pairwise(function.points):
        for t in (0, share, Fraction(1, 2), 1):
            assert network(x0 + t * (x1 - x0)) == y0 + t * (y1 - y0)
    assert 0 not in function.slope_changes


@pytest.mark.parametrize("depth", [1, 2, 5, 9])
def test_the_iterated_tent_is_the_known_sawtooth(depth):
    sawtooth = tuple((Fraction(k, 2**depth), k % 2) for k in range(2**depth + 1))
    assert constructions.iterated_tent(depth).points == sawtooth
    assert constructions.tent_network(depth).on_interval().points == sawtooth


def test_one_step_beyond_the_text():
    rows = [examine_depth(depth) for depth in range(1, 6)]
    reach = ["computes"] * 3 + ["wrong first slope", "too few breakpoints"]
    assert [row.reach for row in rows] == reach
    assert [row.units_needed for row in rows] == [2, 4, 8, 16, 32]


def test_no_choice_of_directions_lets_a_unit_per_breakpoint_make_the_tent():
    target = constructions.iterated_tent(3)
    bends = list(zip(target.breakpoints, target.slope_changes, strict=True))
    for faces in product([Fraction(1), Fraction(-1)], repeat=len(bends)):
        units = [(change, w, -w * x) for (x, change), w in zip(bends, faces, strict=True)]
        function = constructions.shallow_network(units).on_interval()
        assert function.slope_changes == target.slope_changes
        assert function.slopes[0] != target.slopes[0]


@given(st.fractions(0, 10**9), st.fractions(Fraction(1, 1000), 1))
def test_the_amplitude_is_the_smallest_that_beats_the_bound(bound, p):
    a = risk.amplitude_beating(bound, p)
    assert p * (a - 1) ** 2 <= bound < p * a**2


def test_the_chance_of_zero_risk_is_exact():
    network = constructions.single_unit(Fraction(20))
    assert risk.zero_risk_probability(network, Fraction(1, 20), 10) == Fraction(19**10, 20**10)


def test_a_bound_that_is_met_exactly_is_not_beaten():
    assert risk.amplitude_beating(Fraction(500), Fraction(1, 20)) == 101
