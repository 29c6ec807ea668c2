"""Continuous piecewise-linear functions on an interval, in exact arithmetic."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

Point = tuple[Fraction, Fraction]


@dataclass(frozen=True)
class PiecewiseLinear:
    """A function given by its two ends and its changes of slope, so `==` compares functions."""

    points: tuple[Point, ...]

    @classmethod
    def through(cls, points: Iterable[Point]) -> "PiecewiseLinear":
        """Join points that are given from left to right."""
        first, *inner, last = knots = list(points)
        slopes = pairwise(_slope(a, b) for a, b in pairwise(knots))
        bends = (knot for knot, (left, right) in zip(inner, slopes, strict=True) if left != right)
        return cls((first, *bends, last))

    @property
    def breakpoints(self) -> list[Fraction]:
        return [x for x, _ in self.points[1:-1]]

    @property
    def pieces(self) -> int:
        return len(self.points) - 1

    @property
    def slopes(self) -> list[Fraction]:
        return [_slope(a, b) for a, b in pairwise(self.points)]

    @property
    def slope_changes(self) -> list[Fraction]:
        return [right - left for left, right in pairwise(self.slopes)]

    def __call__(self, x: Fraction) -> Fraction:
        right = bisect_left(self.points, x, lo=1, hi=self.pieces, key=lambda point: point[0])
        a, b = self.points[right - 1 : right + 1]
        return a[1] + (x - a[0]) * _slope(a, b)

    def squared_distance(self, other: "PiecewiseLinear") -> Fraction:
        """The integral of the squared difference, over the interval that the two share."""
        places = sorted({x for x, _ in self.points + other.points})
        differences = pairwise((x, self(x) - other(x)) for x in places)
        parts = ((x1 - x0) * (a * a + a * b + b * b) / 3 for (x0, a), (x1, b) in differences)
        return sum(parts, Fraction(0))

    def as_floats(self) -> list[tuple[float, float]]:
        return [(float(x), float(y)) for x, y in self.points]


def _slope(a: Point, b: Point) -> Fraction:
    return (b[1] - a[1]) / (b[0] - a[0])
