"""Activations and losses, with their derivatives. All work in place."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parambudget.training.fast import compiled
from parambudget.training.fast.buffer import Floats

# Far below float32's resolution of a probability, and far enough from the slow denormal numbers.
_NEGLIGIBLE_PROBABILITY = 1e-20


class Activation(NamedTuple):
    forward: Callable[[Floats, Floats], None]  # (sums, bias): sums ← f(sums + bias)
    backward: Callable[[Floats, Floats], None]  # (gradient, outputs): gradient ← gradient · slope


@compiled("void(f4[:, ::1], f4[::1])")
def _relu(sums: Floats, bias: Floats) -> None:
    for row in sums:
        for j in range(len(row)):
            value = row[j] + bias[j]
            row[j] = np.float32(0) if value < 0 else value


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


ACTIVATIONS = {"relu": Activation(_relu, _relu_backward), "tanh": Activation(_tanh, _tanh_backward)}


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
            exponentials[j] = math.exp(np.float64(row[j]) - row[best])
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
