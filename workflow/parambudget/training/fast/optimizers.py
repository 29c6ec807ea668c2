"""PyTorch's optimisers at their defaults, each as one pass over a flat buffer."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from parambudget.training.fast.buffer import Buffer, Floats
from parambudget.training.fast.compiling import compiled
from parambudget.training.mlp import parameter_shapes
from parambudget.training.state import Arrays

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# A dead unit's moments decay into denormal numbers, on which many processors crawl. A value this
# small is dropped instead: beside epsilon, it moves a weight by 1e-9 of the learning rate.
_NEGLIGIBLE = 1e-17


class Optimizer(Protocol):
    def step(self, weights: Floats, gradients: Floats) -> None: ...

    def state(self) -> Arrays: ...


class Adam:
    def __init__(self, learning_rate: float, sizes: tuple[int, ...], state: Arrays) -> None:
        self._learning_rate = learning_rate
        self._steps = int(state["0.step"]) if state else 0
        self._moments = {"exp_avg": Buffer(sizes), "exp_avg_sq": Buffer(sizes)}
        if state:
            positions = range(len(parameter_shapes(sizes)))
            for name, moment in self._moments.items():
                moment.write([state[f"{position}.{name}"] for position in positions])

    def step(self, weights: Floats, gradients: Floats) -> None:
        self._steps += 1
        means, squares = self._moments.values()
        step_size = self._learning_rate / (1 - _BETA_1**self._steps)
        root_correction = 1 / math.sqrt(1 - _BETA_2**self._steps)
        _adam_step(weights, gradients, means.flat, squares.flat, step_size, root_correction)

    def state(self) -> Arrays:
        state: Arrays = {}
        for name, moment in self._moments.items():
            for position, tensor in enumerate(moment.read()):
                state[f"{position}.{name}"] = tensor
                state[f"{position}.step"] = np.array(self._steps, np.float32)
        return state


class Sgd:
    def __init__(self, learning_rate: float, sizes: tuple[int, ...], state: Arrays) -> None:
        self._learning_rate = learning_rate

    def step(self, weights: Floats, gradients: Floats) -> None:
        weights -= self._learning_rate * gradients

    def state(self) -> Arrays:
        return {}


OPTIMIZERS: dict[str, Callable[[float, tuple[int, ...], Arrays], Optimizer]] = {
    "adam": Adam,
    "sgd": Sgd,
}


@compiled("f4(f4, f4)")
def _dropped_below(value: np.float32, limit: float) -> np.float32:
    return np.float32(0) if abs(value) < limit else value


@compiled("void(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4)")
def _adam_step(
    weights: Floats,
    gradients: Floats,
    means: Floats,
    squares: Floats,
    step_size: float,
    root_correction: float,
) -> None:
    """Algorithm 1 of Kingma and Ba (2015). A bare constant would make the arithmetic float64."""
    for i in range(len(weights)):
        gradient = _dropped_below(gradients[i], _NEGLIGIBLE)
        mean = means[i] + np.float32(1 - _BETA_1) * (gradient - means[i])
        square = np.float32(_BETA_2) * squares[i] + np.float32(1 - _BETA_2) * gradient * gradient
        means[i] = _dropped_below(mean, _NEGLIGIBLE)
        squares[i] = _dropped_below(square, _NEGLIGIBLE**2)
        weights[i] -= step_size * mean / (np.sqrt(square) * root_correction + np.float32(_EPSILON))
