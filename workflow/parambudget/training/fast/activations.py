"""Activations and losses, with their derivatives. All work in place."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parambudget.training.fast import compiled
from parambudget.training.fast.buffer import Floats

# Smaller probabilities become zero. They change no float32 result, and could become denormal
# numbers, which are slow.
_NEGLIGIBLE_PROBABILITY = 1e-20
_LEAST_EXPONENT = -40.0  # The same kind of cut-off, for the tail of GELU.


class Activation(NamedTuple):
    # (sums, bias, slopes): sums ← f(sums + bias), and slopes ← f' there
    with_slopes: Callable[[Floats, Floats, Floats], None]
    # A quicker pair, for a function whose slope follows from its output.
    forward: Callable[[Floats, Floats], None] | None = None  # (sums, bias)
    backward: Callable[[Floats, Floats], None] | None = None  # (gradient, outputs)


@compiled("void(f4[:, ::1], f4[::1])")
def _relu(sums: Floats, bias: Floats) -> None:
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            value = sums[i, j] + bias[j]
            sums[i, j] = np.float32(0) if value < 0 else value


@compiled("void(f4[:, ::1], f4[:, ::1])")
def _relu_backward(gradient: Floats, outputs: Floats) -> None:
    for i in range(gradient.shape[0]):
        for j in range(gradient.shape[1]):
            gradient[i, j] = np.float32(0) if outputs[i, j] <= 0 else gradient[i, j]


def _tanh(sums: Floats, bias: Floats) -> None:
    sums += bias
    np.tanh(sums, out=sums)


def _tanh_backward(gradient: Floats, outputs: Floats) -> None:
    gradient *= 1 - outputs * outputs


@compiled("void(f4[:, ::1], f4[::1], f4[:, ::1])")
def _relu_with_slopes(sums: Floats, bias: Floats, slopes: Floats) -> None:
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            value = sums[i, j] + bias[j]
            sums[i, j] = np.float32(0) if value < 0 else value
            slopes[i, j] = np.float32(0) if value <= 0 else np.float32(1)


def _tanh_with_slopes(sums: Floats, bias: Floats, slopes: Floats) -> None:
    _tanh(sums, bias)
    np.subtract(1, sums * sums, out=slopes)


def _gelu_with_slopes(sums: Floats, bias: Floats, slopes: Floats) -> None:
    """GELU, x·Φ(x), takes three passes, since NumPy's exp is vectorised and Numba's is not."""
    _add_and_halve_squares(sums, bias, slopes)
    np.exp(slopes, out=slopes)
    _gelu_from_bell(sums, slopes)


@compiled("void(f4[:, ::1], f4[::1], f4[:, ::1])")
def _add_and_halve_squares(sums: Floats, bias: Floats, exponents: Floats) -> None:
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            sums[i, j] = value = sums[i, j] + bias[j]
            exponents[i, j] = max(np.float32(-0.5) * value * value, np.float32(_LEAST_EXPONENT))


@compiled("void(f4[:, ::1], f4[:, ::1])")
def _gelu_from_bell(sums: Floats, bell: Floats) -> None:
    """Turn `sums`, which holds x, into GELU, and `bell`, which holds exp(−x²/2), into its slope.

    Φ is formula 26.2.17 of Abramowitz and Stegun (1964), which is as exact as float32 (7.5e-8).
    """
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            x = np.float64(sums[i, j])
            density = 0.0 if x * x > -2 * _LEAST_EXPONENT else bell[i, j] / math.sqrt(2 * math.pi)
            t = 1 / (1 + 0.2316419 * abs(x))
            series = 1.781477937 + t * (-1.821255978 + t * 1.330274429)
            tail = density * t * (0.319381530 + t * (-0.356563782 + t * series))
            below = tail if x < 0 else 1 - tail
            sums[i, j], bell[i, j] = x * below, below + x * density


ACTIVATIONS = {
    "relu": Activation(_relu_with_slopes, _relu, _relu_backward),
    "tanh": Activation(_tanh_with_slopes, _tanh, _tanh_backward),
    "gelu": Activation(_gelu_with_slopes),
}


@compiled("Tuple((f8, i8))(f4[:, ::1], i8[::1])")
def cross_entropy(logits: Floats, labels: NDArray[np.int64]) -> tuple[float, int]:
    """The summed loss and the number of right answers. `logits` becomes the mean's gradient."""
    loss, correct = 0.0, 0
    exponentials = np.empty(logits.shape[1])
    for i, label in enumerate(labels):
        row, best, total = logits[i], 0, 0.0
        for j in range(len(row)):
            best = j if row[j] > row[best] else best
        for j in range(len(row)):
            behind = np.float64(row[j]) - row[best]
            exponentials[j] = math.exp(behind) if behind else 1.0
            total += exponentials[j]
        loss += math.log(total) + (np.float64(row[best]) - row[label])
        correct += best == label
        for j in range(len(row)):
            probability = exponentials[j] / total
            if probability < _NEGLIGIBLE_PROBABILITY:
                probability = 0.0
            row[j] = (probability - (j == label)) / len(labels)
    return loss, correct


def squared_error(outputs: Floats, targets: Floats) -> tuple[float, int]:
    """The summed loss, and 0 right answers. `outputs` becomes the gradient of the mean."""
    errors = outputs[:, 0] - targets.astype(np.float64)
    outputs[:, 0] = errors * (2 / len(targets))
    return float(errors @ errors), 0
