"""A ReLU network along a line segment: every place where it bends.

A knot is a row of unbounded integers (q, q·t, q·values), where t runs from 0 to 1 along the
segment. Between two neighbouring knots, every value is linear in t. One denominator for a whole row
makes this fast enough for MNIST's networks, which a fraction for each value is not.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.object_]
Number = Fraction | float  # A float is read as the exact fraction that it holds.
Bend = tuple[Fraction, tuple[Fraction, ...]]  # A position t, and the network's outputs there.

_HEAD = 2  # The columns q and q·t, which come before a knot's values.


@dataclass(frozen=True)
class Affine:
    """(weights · x + biases) / denominator."""

    weights: Integers  # A row for each output.
    biases: Integers
    denominator: int

    @classmethod
    def of(cls, weights: Sequence[Sequence[Number]], biases: Sequence[Number]) -> "Affine":
        rows, denominator = _whole([(*row, b) for row, b in zip(weights, biases, strict=True)])
        return cls(rows[:, :-1], rows[:, -1], denominator)

    def __call__(self, knots: Integers) -> Integers:
        values = knots[:, _HEAD:] @ self.weights.T + knots[:, :1] * self.biases
        return np.hstack([knots[:, :_HEAD] * self.denominator, values])


def bends_along(
    layers: Sequence[Affine], start: Sequence[Number], end: Sequence[Number], residual: bool = False
) -> list[Bend]:
    """Find both ends and each change of slope of a network with ReLUs in its hidden layers."""
    ends, denominator = _whole([(0, *start), (1, *end)])
    knots = np.hstack([np.full((2, 1), denominator, object), ends])
    for number, layer in enumerate(layers[:-1]):
        knots = _through_hidden(layer, knots, shortcut=residual and number > 0)
    knots = layers[-1](knots)
    return [
        (Fraction(t, q), tuple(Fraction(value, q) for value in values))
        for q, t, *values in knots[[True, *_changes_slope(knots), True]]
    ]


def most_pieces(widths: Sequence[int]) -> int:
    """A bound on the linear pieces along a segment: each unit splits a piece at most once."""
    return math.prod(width + 1 for width in widths)


def _whole(rows: Sequence[Sequence[Number]]) -> tuple[Integers, int]:
    """Turn rows of fractions into integers over one common denominator."""
    ratios = [[number.as_integer_ratio() for number in row] for row in rows]
    common = math.lcm(*{below for row in ratios for _, below in row})
    scaled = [[above * (common // below) for above, below in row] for row in ratios]
    return np.array(scaled, dtype=object), common


def _through_hidden(layer: Affine, knots: Integers, shortcut: bool) -> Integers:
    width = len(layer.biases)
    # A shortcut's values go into extra columns, so that they are interpolated at new knots too.
    carried_width = width if shortcut else 0
    carried = knots[:, _HEAD : _HEAD + carried_width] * layer.denominator
    knots = np.array(list(_with_zero_crossings(np.hstack([layer(knots), carried]), width)))
    head, values, carried = np.hsplit(knots, [_HEAD, _HEAD + width])
    values = np.maximum(values, 0)
    values[:, : carried.shape[1]] += carried
    return np.hstack([head, values])


def _with_zero_crossings(knots: Integers, units: int) -> Iterator[Integers]:
    """Add a knot wherever a unit's input changes sign, since only there can its ReLU bend."""
    yield knots[0]
    for left, right in pairwise(knots):
        lines = zip(left[_HEAD : _HEAD + units], right[_HEAD:], strict=False)
        # A unit is zero at left + odds · right. Larger odds lie further to the right.
        for odds in sorted({Fraction(-a, b) for a, b in lines if a < 0 < b or b < 0 < a}):
            crossing = odds.denominator * left + odds.numerator * right
            yield crossing // math.gcd(*crossing)
        yield right


def _changes_slope(knots: Integers) -> NDArray[Any]:
    """For each inner knot, whether any output changes its slope there."""
    steps = knots[1:, 1:] * knots[:-1, :1] - knots[:-1, 1:] * knots[1:, :1]
    runs, rises = steps[:, :1], steps[:, 1:]
    return np.asarray((rises[1:] * runs[:-1] != rises[:-1] * runs[1:]).any(axis=1))
