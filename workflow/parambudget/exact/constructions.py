"""The tent map from its definition, and the networks that the tutorial reasons about."""

import random
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from parambudget.exact.network import ONE, ZERO, ExactLayer, ExactNetwork
from parambudget.exact.piecewise import PiecewiseLinear, Point
from parambudget.learners.tent import tent_layers

_HALF = Fraction(1, 2)

# One term a·σ(wx + b) of a shallow network, as (a, w, b).
Unit = tuple[Fraction, Fraction, Fraction]


def tent(t: Fraction) -> Fraction:
    return 2 * t if t <= _HALF else 2 - 2 * t


def iterated_tent(depth: int) -> PiecewiseLinear:
    """T^depth by composition. No network is involved, so networks can be checked against it."""
    points: list[Point] = [(ZERO, ZERO), (ONE, ONE)]
    for _ in range(depth):
        refined = points[:1]
        for (x0, y0), (x1, y1) in pairwise(points):
            if min(y0, y1) < _HALF < max(y0, y1):
                refined.append((x0 + (x1 - x0) * (_HALF - y0) / (y1 - y0), _HALF))
            refined.append((x1, y1))
        points = [(x, tent(y)) for x, y in refined]
    return PiecewiseLinear.through(points)


def tent_network(depth: int) -> ExactNetwork:
    """The network of width 3 that computes T^depth."""
    *hidden, output = (ExactLayer(weights, biases) for weights, biases in tent_layers(depth))
    return ExactNetwork(tuple(hidden), output)


def shallow_network(units: Sequence[Unit], offset: Fraction = ZERO) -> ExactNetwork:
    outgoing, incoming, biases = zip(*units, strict=True)
    hidden = ExactLayer(tuple((weight,) for weight in incoming), biases)
    return ExactNetwork((hidden,), ExactLayer((outgoing,), (offset,)))


def shallow_follower(target: PiecewiseLinear, units: int) -> ExactNetwork:
    """A shallow network that matches the target's first pieces, with one unit for each."""
    turns = zip(target.points[:-1], [target.slopes[0], *target.slope_changes], strict=True)
    needed = [(turn, ONE, -x) for (x, _), turn in turns]
    idle = [(ZERO, ZERO, ZERO)] * units
    return shallow_network((needed + idle)[:units], offset=target.points[0][1])


def shallow_zigzag(units: int) -> ExactNetwork:
    """A shallow network with the most pieces: each unit adds its own breakpoint in (0, 1)."""
    places = range(1, units + 1)
    return shallow_network([(Fraction((-1) ** k), ONE, -Fraction(k, units + 1)) for k in places])


def random_shallow(units: int, generator: random.Random) -> ExactNetwork:
    """Draw weights from small fractions, so that zeros and shared breakpoints occur too."""

    def weight() -> Fraction:
        return Fraction(generator.randint(-20, 20), generator.randint(1, 10))

    return shallow_network([(weight(), weight(), weight()) for _ in range(units)], weight())


def single_unit(outgoing: Fraction, incoming: Fraction = ONE) -> ExactNetwork:
    """a·σ(wx), without biases."""
    return ExactNetwork((ExactLayer(((incoming,),), None),), ExactLayer(((outgoing,),), None))


def least_squared_error(depth: int, pieces: int) -> Fraction:
    """A lower bound on the integral of (f − T^L)², for any f with so few linear pieces.

    Let N = 2^L, and let f have k pieces. T^L has slopes ±N and its kinks at j/N. In a window of
    half-width r/N around a kink, with r ≤ 1, T^L is symmetric, so the best line is flat. The values
    of T^L there are uniform over a length r, so a window without a breakpoint of f adds at least
    (2r/N)·r²/12 = r³/6N. Among disjoint windows, each of the k − 1 breakpoints lies in at most one:

    - With r = ½ around all N − 1 kinks, at least N − k windows each add 1/48N.
    - With r = 1 around the N/2 peaks, at least N/2 − k + 1 windows each add 1/6N.
    """
    needed = 1 << depth
    around_kinks = Fraction(needed - pieces, 48 * needed)
    over_teeth = Fraction(needed - 2 * (pieces - 1), 12 * needed)
    return max(around_kinks, over_teeth, Fraction(0))
