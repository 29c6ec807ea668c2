"""ReLU networks in exact arithmetic: built from fractions, or from stored weights."""

from dataclasses import dataclass
from fractions import Fraction

from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.exact.segments import Affine, bends_along
from parambudget.records.histories import Arrays

Vector = tuple[Fraction, ...]

ZERO, ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class ExactLayer:
    weights: tuple[Vector, ...]  # A row for each output.
    biases: Vector | None

    @property
    def offsets(self) -> Vector:
        """The biases, or zeros for a layer without any."""
        return self.biases or (ZERO,) * len(self.weights)

    def __call__(self, inputs: Vector) -> Vector:
        return tuple(
            sum((w * x for w, x in zip(row, inputs, strict=True) if x), bias)
            for row, bias in zip(self.weights, self.offsets, strict=True)
        )


@dataclass(frozen=True)
class ExactNetwork:
    hidden: tuple[ExactLayer, ...]
    output: ExactLayer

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
            values = tuple(max(value, ZERO) for value in layer(values))
        return self.output(values)[0]

    def on_interval(self, low: Fraction = ZERO, high: Fraction = ONE) -> PiecewiseLinear:
        layers = [Affine.of(layer.weights, layer.offsets) for layer in (*self.hidden, self.output)]
        bends = bends_along(layers, [low], [high])
        return PiecewiseLinear(tuple((low + t * (high - low), y) for t, (y,) in bends))


def exact_layers(weights: Arrays) -> list[Affine]:
    """Read an MLP's stored floats as the fractions that they are. It must have no layer norm."""
    return [
        Affine.of(weights[f"{position}.weight"].tolist(), weights[f"{position}.bias"].tolist())
        for position in range(0, len(weights), 2)
    ]


def on_unit_interval(weights: Arrays, residual: bool) -> PiecewiseLinear:
    """The function on [0, 1] of a stored MLP with one input and one output."""
    bends = bends_along(exact_layers(weights), [0], [1], residual)
    return PiecewiseLinear(tuple((x, y) for x, (y,) in bends))
