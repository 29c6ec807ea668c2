"""The MLP's layers and initial weights."""

import math
from collections.abc import Callable

import numpy as np

from parambudget.data.dataset import Description
from parambudget.training.shapes import parameter_shapes
from parambudget.training.spec import RunSpec
from parambudget.training.state import Arrays
from parambudget.training.streams import initial_values

# Weights and biases alike are drawn from U(-bound, bound), given the layer's fan-in.
INIT_BOUNDS: dict[str, Callable[[int], float]] = {
    "pytorch": lambda fan_in: 1 / math.sqrt(fan_in),
    "he_uniform": lambda fan_in: math.sqrt(6 / fan_in),
}


def layer_sizes(spec: RunSpec, data: Description) -> tuple[int, ...]:
    return (data.inputs, *spec.widths, data.outputs)


def initial_weights(spec: RunSpec, data: Description) -> Arrays:
    """The linear layers start alike with and without layer normalisation."""
    sizes, linear = layer_sizes(spec, data), {}
    for position, (name, shape) in enumerate(parameter_shapes(sizes).items()):
        bound = INIT_BOUNDS[spec.init](sizes[position // 2])
        values = bound * initial_values(spec, position, math.prod(shape))
        linear[name] = values.reshape(shape).astype(np.float32)
    return {
        name: linear[name] if name in linear else np.full(shape, "weight" in name, np.float32)
        for name, shape in parameter_shapes(sizes, spec.layer_norm).items()
    }
