"""All that follows a hidden layer's matrix product in a large network, in place."""

import math
from typing import NamedTuple

import numpy as np

from parambudget.records.specs import RunSpec
from parambudget.training.fast.activations import ACTIVATIONS, activate
from parambudget.training.fast.buffer import Floats, aligned_zeros
from parambudget.training.fast.compiling import compiled
from parambudget.training.fast.draws import dropout_factor
from parambudget.training.fast.kernel import NORM_EPSILON
from parambudget.training.fast.vectors import LANES

# The key of an epoch's dropout, the place of a batch in the epoch's order, and the rate.
Draw = tuple[int, int, float]

_VECTOR_SUMS = "contract", "reassoc"


class LayerViews(NamedTuple):
    weight: Floats  # inputs × outputs
    bias: Floats
    norm: tuple[Floats, ...] = ()  # The gain and bias of the layer norm that follows, if any.


class Hidden:
    """The bias, layer norm, the activation, dropout and a shortcut, each if the run has it."""

    def __init__(self, spec: RunSpec, number: int, rows: int, padded: int) -> None:
        self._activation, self._width = ACTIVATIONS.index(spec.activation), spec.widths[number]
        self._shortcut = (
            min(spec.widths[number - 1 : number + 1]) if spec.residual and number else 0
        )
        self._units = sum(spec.widths[:number]), sum(spec.widths)  # Earlier ones, and all.
        self._slopes = aligned_zeros(rows, padded)
        self._normalised = np.zeros((rows if spec.layer_norm else 0, padded), np.float32)
        self._scales = np.zeros(rows, np.float32)

    def forward(self, sums: Floats, inputs: Floats, weights: LayerViews, draw: Draw | None) -> None:
        """Turn the matrix product in `sums` into the layer's outputs."""
        bias = weights.bias
        if weights.norm:
            gain, shift = weights.norm
            _normalise(sums, bias, gain, self._width, self._normalised, self._scales)
            bias = shift
        add_row(sums, bias)
        activate(self._activation, sums, self._slopes, 0, math.ceil(sums.size / LANES))
        if draw:
            _drop(sums, self._slopes, *draw, self._width, *self._units)
        if self._shortcut:
            add_to(sums, inputs, self._shortcut)

    def backward(self, delta: Floats, weights: LayerViews, gradients: LayerViews) -> Floats | None:
        """Turn `delta` from the gradient of the outputs into that of the sums.

        Return the gradient that flows back through the shortcut, if there is one.
        """
        carried = delta[:, : self._shortcut].copy() if self._shortcut else None
        delta *= self._slopes[: len(delta)]
        if weights.norm:
            kept = self._normalised, self._scales
            _normalise_backward(delta, weights.norm[0], self._width, *kept, *gradients.norm)
        return carried


@compiled("void(f4[:, ::1], f4[::1])")
def add_row(values: Floats, row: Floats) -> None:
    for i in range(len(values)):
        for j in range(len(row)):
            values[i, j] += row[j]


@compiled("void(f4[:, ::1], f4[:, ::1], intp)")
def add_to(values: Floats, others: Floats, columns: int) -> None:
    for i in range(len(values)):
        for j in range(columns):
            values[i, j] += others[i, j]


@compiled("void(f4[:, ::1], f4[:, ::1], i8, i8, f8, i8, i8, i8)")
def _drop(
    outputs: Floats,
    slopes: Floats,
    key: int,
    place: int,
    rate: float,
    width: int,
    first_unit: int,
    units: int,
) -> None:
    for i in range(len(outputs)):
        for j in range(width):
            own = dropout_factor(key, (place + i) * units + first_unit + j, rate)
            outputs[i, j] *= own
            slopes[i, j] *= own


@compiled("void(f4[:, ::1], f4[::1], f4[::1], intp, f4[:, ::1], f4[::1])", _VECTOR_SUMS)
def _normalise(
    sums: Floats, bias: Floats, gain: Floats, width: int, normalised: Floats, scales: Floats
) -> None:
    """Layer norm (Ba et al., 2016) over the first `width` units. The caller adds its bias."""
    count = np.float32(width)
    for i in range(len(sums)):
        total = squares = np.float32(0)
        for j in range(width):
            sums[i, j] += bias[j]
            total += sums[i, j]
        mean = total / count
        for j in range(width):
            normalised[i, j] = deviation = sums[i, j] - mean
            squares += deviation * deviation
        scales[i] = np.float32(1) / np.sqrt(squares / count + np.float32(NORM_EPSILON))
    # A second loop is faster, since no row has to wait for its square root.
    for i in range(len(sums)):
        scale = scales[i]
        for j in range(width):
            normalised[i, j] = value = normalised[i, j] * scale
            sums[i, j] = value * gain[j]


@compiled("void(f4[:, ::1], f4[::1], intp, f4[:, ::1], f4[::1], f4[::1], f4[::1])", _VECTOR_SUMS)
def _normalise_backward(
    delta: Floats,
    gain: Floats,
    width: int,
    normalised: Floats,
    scales: Floats,
    of_gain: Floats,
    of_shift: Floats,
) -> None:
    of_gain[:] = 0
    of_shift[:] = 0
    count = np.float32(width)
    for i in range(len(delta)):
        mean = along = np.float32(0)
        for j in range(width):
            mean += delta[i, j] * gain[j]
            along += delta[i, j] * gain[j] * normalised[i, j]
        mean, along, scale = mean / count, along / count, scales[i]
        for j in range(width):
            own, value = delta[i, j], normalised[i, j]
            of_gain[j] += own * value
            of_shift[j] += own
            delta[i, j] = scale * (own * gain[j] - mean - value * along)
