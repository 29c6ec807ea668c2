"""ReLU networks with one input, one output and fractions for weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from parambudget.claims.tutorial.piecewise import PiecewiseLinear

Vector = tuple[Fraction, ...]
# An input and a layer's values there. Between two neighbouring knots, every value is linear.
Knot = tuple[Fraction, Vector]

ZERO, ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class Layer:
    weights: tuple[Vector, ...]  # a row for each output
    biases: Vector | None

    def __call__(self, inputs: Vector) -> Vector:
        biases = self.biases or (ZERO,) * len(self.weights)
        return tuple(
            sum((w * x for w, x in zip(row, inputs, strict=True) if x), bias)
            for row, bias in zip(self.weights, biases, strict=True)
        )


@dataclass(frozen=True)
class ExactNetwork:
    hidden: tuple[Layer, ...]
    output: Layer

    @property
    def widths(self) -> list[int]:
        return [len(layer.weights) for layer in self.hidden]

    @property
    def parameters(self) -> list[Fraction]:
        layers = (*self.hidden, self.output)
        return [x for layer in layers for row in (*layer.weights, layer.biases or ()) for x in row]

    def __call__(self, x: Fraction) -> Fraction:
        values: Vector = (x,)
        for layer in self.hidden:
            values = _relu(layer(values))
        return self.output(values)[0]

    def on_interval(self, low: Fraction = ZERO, high: Fraction = ONE) -> PiecewiseLinear:
        """The whole function, found by carrying the knots through the layers."""
        knots: list[Knot] = [(low, (low,)), (high, (high,))]
        for layer in self.hidden:
            before_relu = [(x, layer(values)) for x, values in knots]
            knots = [(x, _relu(values)) for x, values in _with_zero_crossings(before_relu)]
        return PiecewiseLinear.through((x, self.output(values)[0]) for x, values in knots)


def _relu(values: Vector) -> Vector:
    return tuple(max(value, ZERO) for value in values)


def _with_zero_crossings(knots: list[Knot]) -> Iterator[Knot]:
    """A ReLU can bend only where its input changes sign."""
    yield knots[0]
    for (left, starts), (right, ends) in pairwise(knots):
        lines = list(zip(starts, ends, strict=True))
        for share in sorted({a / (a - b) for a, b in lines if a < 0 < b or b < 0 < a}):
            yield left + share * (right - left), tuple(a + share * (b - a) for a, b in lines)
        yield right, ends
