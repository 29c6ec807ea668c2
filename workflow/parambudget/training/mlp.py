"""The MLP's shape and initial weights."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from parambudget.data.dataset import Description
from parambudget.training.spec import RunSpec
from parambudget.training.state import Arrays
from parambudget.training.streams import initial_values

# Weights and biases alike are drawn from U(-bound, bound), given the layer's fan-in.
INIT_BOUNDS: dict[str, Callable[[int], float]] = {
    "pytorch": lambda fan_in: 1 / math.sqrt(fan_in),
    "he_uniform": lambda fan_in: math.sqrt(6 / fan_in),
}


def layer_sizes(spec: RunSpec, data: Description) -> tuple[int, ...]:
    return (data.inputs, *spec.widths, len(data.classes))


def parameter_shapes(sizes: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    """In order, and named as in an `nn.Sequential` with an activation between its layers."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        shapes[f"{2 * layer}.weight"] = (fan_out, fan_in)
        shapes[f"{2 * layer}.bias"] = (fan_out,)
    return shapes


def parameter_count(sizes: tuple[int, ...]) -> int:
    return sum(map(math.prod, parameter_shapes(sizes).values()))


def initial_weights(spec: RunSpec, data: Description) -> Arrays:
    sizes, weights = layer_sizes(spec, data), {}
    for position, (name, shape) in enumerate(parameter_shapes(sizes).items()):
        bound = INIT_BOUNDS[spec.init](sizes[position // 2])
        values = bound * initial_values(spec, position, math.prod(shape))
        weights[name] = values.reshape(shape).astype(np.float32)
    return weights
