"""The activations and their slopes, for both kernels."""

import math

from parambudget.training.fast.buffer import Floats
from parambudget.training.fast.compiling import compiled, inner
from parambudget.training.fast.vectors import (
    Vector,
    exp_in_parts,
    fused,
    load,
    magnitude,
    store,
    vector,
    where,
)

ACTIVATIONS = ("relu", "tanh", "gelu")  # Compiled code knows them by their positions.
_RELU, _TANH, _GELU = range(3)

_TANH_IS_FLAT = 10.0  # From here on, float32 cannot tell it from 1.
# GELU's tail is cut off here. It changes no result, and could become denormal, which is slow.
_LEAST_EXPONENT = -40.0
# Formula 26.2.17 of Abramowitz and Stegun (1964) gives the normal distribution to within 7.5e-8.
_TAIL_SCALE = 0.2316419
_TAIL_SERIES = (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)


@inner
def _tanh(x: Vector) -> tuple[Vector, Vector]:
    size = magnitude(x)
    power, excess = exp_in_parts(2 * where(vector(_TANH_IS_FLAT) < size, _TANH_IS_FLAT, size))
    less_one = fused(power, excess, power - 1)  # exp(2|x|) − 1, which stays exact near 0.
    value = less_one / (less_one + 2)
    return where(x < 0, 0 - value, value), 1 - value * value


@inner
def _gelu(x: Vector) -> tuple[Vector, Vector]:
    exponent = -0.5 * x * x
    is_far = exponent < _LEAST_EXPONENT
    power, excess = exp_in_parts(where(is_far, 0, exponent))
    density = where(is_far, 0, fused(power, excess, power) * (1 / math.sqrt(2 * math.pi)))
    t, series = 1 / fused(magnitude(x), _TAIL_SCALE, 1), vector(0)
    for coefficient in _TAIL_SERIES:
        series = fused(series, t, coefficient)
    tail = density * t * series
    below = where(x < 0, tail, 1 - tail)
    return x * below, fused(x, density, below)


@compiled("void(intp, f4[:, ::1], f4[:, ::1], intp, intp)")
def activate(activation: int, sums: Floats, slopes: Floats, first: int, end: int) -> None:
    """Turn the sums into the activation's values, in the vectors from `first` up to `end`."""
    for i in range(first, end):
        x = load(sums, i)
        if activation == _RELU:
            value, slope = where(x < 0, 0, x + 0), where(x <= 0, 0, 1)  # + 0: see `where`.
        elif activation == _TANH:
            value, slope = _tanh(x)
        else:
            value, slope = _gelu(x)
        store(sums, i, value)
        store(slopes, i, slope)
