"""PyTorch's optimisers, over a flat buffer."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from parambudget.learners.mlp import parameter_shapes
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.training.fast import compiled
from parambudget.training.fast.buffer import Buffer, Floats

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# A dead unit's moments decay into denormal numbers, on which many processors crawl. A value this
# small is dropped instead: beside epsilon, it moves a weight by 1e-9 of the learning rate.
_NEGLIGIBLE = 1e-17


class Optimizer(Protocol):
    def step(self, weights: Floats, gradients: Floats, rate: float) -> None: ...

    def state(self) -> Arrays: ...


class Moments:
    """An optimiser's running averages, saved under the names that PyTorch gives them."""

    def __init__(
        self, names: Sequence[str], spec: RunSpec, sizes: tuple[int, ...], state: Arrays
    ) -> None:
        self._buffers = {name: Buffer(sizes, spec.layer_norm) for name in names}
        self.flat = [buffer.flat for buffer in self._buffers.values()]
        self.positions = range(len(parameter_shapes(sizes, spec.layer_norm)))
        if state:
            for name, buffer in self._buffers.items():
                buffer.write([state[f"{position}.{name}"] for position in self.positions])

    def state(self) -> Arrays:
        return {
            f"{position}.{name}": tensor
            for name, buffer in self._buffers.items()
            for position, tensor in enumerate(buffer.read())
        }


class Adam:
    def __init__(self, spec: RunSpec, sizes: tuple[int, ...], state: Arrays) -> None:
        # AdamW shrinks the weights themselves, and Adam adds a penalty's gradient.
        decay = spec.weight_decay
        self._penalty, self._decay = (0.0, decay) if spec.optimizer == "adamw" else (decay, 0.0)
        self._steps = int(state["0.step"]) if state else 0
        self._moments = Moments(["exp_avg", "exp_avg_sq"], spec, sizes, state)

    def step(self, weights: Floats, gradients: Floats, rate: float) -> None:
        self._steps += 1
        means, squares = self._moments.flat
        step_size = rate / (1 - _BETA_1**self._steps)
        root_correction = 1 / math.sqrt(1 - _BETA_2**self._steps)
        decay = self._penalty, 1 - rate * self._decay
        _adam_step(weights, gradients, means, squares, step_size, root_correction, *decay)

    def state(self) -> Arrays:
        steps = {f"{n}.step": np.array(self._steps, np.float32) for n in self._moments.positions}
        return self._moments.state() | steps


class Sgd:
    def __init__(self, spec: RunSpec, sizes: tuple[int, ...], state: Arrays) -> None:
        self._spec = spec
        self._moments = Moments(["momentum_buffer"] if spec.momentum else [], spec, sizes, state)

    def step(self, weights: Floats, gradients: Floats, rate: float) -> None:
        if self._spec.weight_decay:
            gradients += self._spec.weight_decay * weights
        for velocities in self._moments.flat:
            _update_velocities(velocities, gradients, self._spec.momentum)
            gradients = velocities
        weights -= rate * gradients

    def state(self) -> Arrays:
        return self._moments.state()


OPTIMIZERS: dict[str, Callable[[RunSpec, tuple[int, ...], Arrays], Optimizer]] = {
    "adam": Adam,
    "adamw": Adam,
    "sgd": Sgd,
}


@compiled("f4(f4, f4)")
def _dropped_below(value: np.float32, limit: float) -> np.float32:
    return np.float32(0) if abs(value) < limit else value


@compiled("void(f4[::1], f4[::1], f4)")
def _update_velocities(velocities: Floats, gradients: Floats, momentum: float) -> None:
    for i in range(len(velocities)):
        velocities[i] = _dropped_below(momentum * velocities[i] + gradients[i], _NEGLIGIBLE)


@compiled("void(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4, f4, f4)")
def _adam_step(
    weights: Floats,
    gradients: Floats,
    means: Floats,
    squares: Floats,
    step_size: float,
    root_correction: float,
    penalty: float,
    shrinking: float,
) -> None:
    """Algorithm 1 of Kingma and Ba (2015). Constants are cast, or Numba would use float64."""
    for i in range(len(weights)):
        gradient = gradients[i] + penalty * weights[i] if penalty else gradients[i]
        gradient = _dropped_below(gradient, _NEGLIGIBLE)
        mean = means[i] + np.float32(1 - _BETA_1) * (gradient - means[i])
        square = np.float32(_BETA_2) * squares[i] + np.float32(1 - _BETA_2) * gradient * gradient
        means[i] = _dropped_below(mean, _NEGLIGIBLE)
        squares[i] = _dropped_below(square, _NEGLIGIBLE**2)
        change = step_size * mean / (np.sqrt(square) * root_correction + np.float32(_EPSILON))
        weights[i] = _dropped_below(shrinking * weights[i] - change, _NEGLIGIBLE)
