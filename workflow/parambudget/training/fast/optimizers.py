"""PyTorch's optimisers, for both kernels. Each lane has settings of its own."""

import numpy as np

from parambudget.records.specs import RunSpec
from parambudget.training.fast.buffer import Floats
from parambudget.training.fast.compiling import compiled, inner
from parambudget.training.fast.kernel import Doubles
from parambudget.training.fast.vectors import (
    LANES,
    Vector,
    fused,
    load,
    magnitude,
    root,
    store,
    where,
)

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# A dead unit's moments decay into denormal numbers, on which many processors crawl. A value this
# small is dropped instead: beside epsilon, it moves a weight by 1e-9 of the learning rate.
_NEGLIGIBLE = 1e-17

SETTINGS = _PENALTY, _DECAY, _MOMENTUM, STEPS = range(4)
NO_STEP = -1.0  # The rate of a lane that is through with its epoch.


def settings_of(spec: RunSpec, steps: int) -> list[float]:
    # AdamW shrinks the weights themselves, and the others add a penalty's gradient.
    decay = (0.0, spec.weight_decay) if spec.optimizer == "adamw" else (spec.weight_decay, 0.0)
    return [*decay, spec.momentum, steps]


@inner
def _dropped_below(value: Vector, limit: float) -> Vector:
    return where(magnitude(value) < limit, 0, value)


@inner
def _factors(settings: Doubles, rates: Doubles) -> tuple[Vector, ...]:
    """Count a step, and work out its factors. A run that has no lanes beside it fills them all."""
    factors = np.empty((6, LANES), np.float32)
    for lane in range(len(rates)):
        rate = rates[lane]
        settings[STEPS, lane] += rate != NO_STEP
        factors[0, lane] = rate
        factors[1, lane] = settings[_PENALTY, lane]
        factors[2, lane] = settings[_MOMENTUM, lane]
        factors[3, lane] = 1 - rate * settings[_DECAY, lane]
        factors[4, lane] = -rate / (1 - _BETA_1 ** settings[STEPS, lane])
        factors[5, lane] = 1 / np.sqrt(1 - _BETA_2 ** settings[STEPS, lane])
    for lane in range(len(rates), LANES):
        for n in range(6):
            factors[n, lane] = factors[n, 0]
    first = load(factors, 0), load(factors, 1), load(factors, 2)
    return (*first, load(factors, 3), load(factors, 4), load(factors, 5))


@inner
def _gradient(gradients: Floats, i: int, penalty: Vector, weight: Vector) -> Vector:
    penalised = where(penalty <= 0, 0, weight)  # Zero times an infinite weight would be NaN.
    return _dropped_below(fused(penalty, penalised, load(gradients, i)), _NEGLIGIBLE)


@inner
def _sgd(state: Floats, gradients: Floats, factors: tuple[Vector, ...]) -> None:
    rate, penalty, momentum, _, _, _ = factors
    count = gradients.size // LANES
    for i in range(count):
        weight, velocity = load(state, i), load(state, count + i)
        velocity = fused(momentum, velocity, _gradient(gradients, i, penalty, weight))
        store(state, count + i, _dropped_below(velocity, _NEGLIGIBLE))
        store(state, i, _dropped_below(weight - rate * velocity, _NEGLIGIBLE))


@inner
def _adam(state: Floats, gradients: Floats, factors: tuple[Vector, ...]) -> None:
    """Algorithm 1 of Kingma and Ba (2015)."""
    _, penalty, _, shrinking, step_size, root_correction = factors
    count = gradients.size // LANES
    for i in range(count):
        weight, mean, square = load(state, i), load(state, count + i), load(state, 2 * count + i)
        gradient = _gradient(gradients, i, penalty, weight)
        mean = fused(1 - _BETA_1, gradient - mean, mean)
        square = fused(_BETA_2, square, (1 - _BETA_2) * gradient * gradient)
        change = step_size * mean / fused(root(square), root_correction, _EPSILON)
        store(state, count + i, _dropped_below(mean, _NEGLIGIBLE))
        store(state, 2 * count + i, _dropped_below(square, _NEGLIGIBLE**2))
        store(state, i, _dropped_below(fused(shrinking, weight, change), _NEGLIGIBLE))


@compiled("void(f4[:, :, ::1], f4[:, ::1], f8[:, ::1], f8[::1])")
def update(state: Floats, gradients: Floats, settings: Doubles, rates: Doubles) -> None:
    """Take a step. `state` holds the weights, and then SGD's velocities or Adam's two moments."""
    before = state.copy() if rates.min() == NO_STEP else state
    if len(state) == 2:
        _sgd(state, gradients, _factors(settings, rates))
    else:
        _adam(state, gradients, _factors(settings, rates))
    # Lanes rest so rarely that it is quicker to undo their step than to spare them.
    for lane in range(len(rates)):
        if rates[lane] == NO_STEP:
            for part, i in np.ndindex(state.shape[:2]):
                state[part, i, lane] = before[part, i, lane]
