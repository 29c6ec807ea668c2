"""All that follows a hidden layer's matrix product, forward and backward, in place."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from parambudget.records.specs import RunSpec
from parambudget.records.streams import DRAW_BITS
from parambudget.training.fast import compiled
from parambudget.training.fast.activations import ACTIVATIONS
from parambudget.training.fast.buffer import Floats, LayerViews, aligned_zeros

_NORM_EPSILON = 1e-5  # PyTorch's

# The key of an epoch's dropout, and the place of a batch's first example in the epoch's order.
Draw = tuple[int, int]


class Hidden(Protocol):
    def forward(self, sums: Floats, inputs: Floats, draw: Draw | None) -> None:
        """Turn the matrix product in `sums` into the layer's outputs. Dropout needs a `draw`."""

    def backward(self, delta: Floats, outputs: Floats) -> Floats | None:
        """Turn `delta` from the gradient of the outputs into that of the sums.

        Return the gradient that flows back through the shortcut, if there is one.
        """


def hidden_layer(
    spec: RunSpec, number: int, weights: LayerViews, gradients: LayerViews, rows: int
) -> Hidden:
    if spec.is_plain:
        return _Plain(spec, weights)
    return _General(spec, number, weights, gradients, rows)


class _Plain:
    """Only the bias and an activation whose slope follows from its output."""

    def __init__(self, spec: RunSpec, weights: LayerViews) -> None:
        _, forward, backward = ACTIVATIONS[spec.activation]
        assert forward
        assert backward
        self._forward, self._backward, self._bias = forward, backward, weights.bias

    def forward(self, sums: Floats, inputs: Floats, draw: Draw | None) -> None:
        self._forward(sums, self._bias)

    def backward(self, delta: Floats, outputs: Floats) -> None:
        self._backward(delta, outputs)


class _General:
    """Layer norm, the activation, dropout and a shortcut, each if the run has it."""

    def __init__(
        self, spec: RunSpec, number: int, weights: LayerViews, gradients: LayerViews, rows: int
    ) -> None:
        self._weights, self._gradients = weights, gradients
        self._activate = ACTIVATIONS[spec.activation].with_slopes
        self._width, padded = spec.widths[number], len(weights.bias)
        self._shortcut = (
            min(spec.widths[number - 1 : number + 1]) if spec.residual and number else 0
        )
        self._dropout = spec.dropout
        self._units = sum(spec.widths[:number]), sum(spec.widths)  # Earlier ones, and all.
        self._slopes = aligned_zeros(rows * padded).reshape(rows, padded)
        self._normalised = np.zeros((rows if spec.layer_norm else 0, padded), np.float32)
        self._scales = np.zeros(rows, np.float32)

    def forward(self, sums: Floats, inputs: Floats, draw: Draw | None) -> None:
        bias, slopes = self._weights.bias, self._slopes[: len(sums)]
        if self._weights.norm:
            gain, shift = self._weights.norm
            _normalise(sums, bias, gain, self._width, self._normalised, self._scales)
            bias = shift
        self._activate(sums, bias, slopes)
        if self._dropout and draw:
            threshold, factor = int(self._dropout * 2**DRAW_BITS), 1 / (1 - self._dropout)
            _drop(sums, slopes, *draw, self._width, *self._units, threshold, factor)
        if self._shortcut:
            add_to(sums, inputs, self._shortcut)

    def backward(self, delta: Floats, outputs: Floats) -> Floats | None:
        carried = delta[:, : self._shortcut].copy() if self._shortcut else None
        delta *= self._slopes[: len(delta)]
        if self._weights.norm:
            kept = self._normalised, self._scales
            _normalise_backward(
                delta, self._weights.norm[0], self._width, *kept, *self._gradients.norm
            )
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


@compiled("u8(i8, i8)")
def _splitmix64(key: int, position: int) -> np.uint64:
    """The generator of records/streams.py, compiled. The tests check that the two agree."""
    z = np.uint64(key) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@compiled("u8[::1](i8, i8)")
def stream(key: int, count: int) -> NDArray[np.uint64]:
    words = np.empty(count, np.uint64)
    for n in range(count):
        words[n] = _splitmix64(key, n + 1)
    return words


@compiled("void(f4[:, ::1], f4[:, ::1], i8, i8, i8, i8, i8, i8, f4)")
def _drop(
    outputs: Floats,
    slopes: Floats,
    key: int,
    place: int,
    width: int,
    first_unit: int,
    units: int,
    threshold: int,
    factor: float,
) -> None:
    """Drop units by the draws of `streams.dropout_draws`."""
    for i in range(len(outputs)):
        for j in range(width):
            word = _splitmix64(key, (place + i) * units + first_unit + j + 1)
            draw = word >> np.uint64(64 - DRAW_BITS)
            own = factor if draw >= np.uint64(threshold) else np.float32(0)
            outputs[i, j] *= own
            slopes[i, j] *= own


@compiled("void(f4[:, ::1], f4[::1], f4[::1], intp, f4[:, ::1], f4[::1])", vector_sums=True)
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
        scales[i] = np.float32(1) / np.sqrt(squares / count + np.float32(_NORM_EPSILON))
    # A second loop is faster, since no row has to wait for its square root.
    for i in range(len(sums)):
        scale = scales[i]
        for j in range(width):
            normalised[i, j] = value = normalised[i, j] * scale
            sums[i, j] = value * gain[j]


@compiled(
    "void(f4[:, ::1], f4[::1], intp, f4[:, ::1], f4[::1], f4[::1], f4[::1])", vector_sums=True
)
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
