"""The MLP and its initial weights."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

from parambudget.data.dataset import Description
from parambudget.training.spec import RunSpec
from parambudget.training.streams import initial_values

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {"relu": nn.ReLU}

# Weights and biases alike are drawn from U(-bound, bound), given the layer's fan-in.
INIT_BOUNDS: dict[str, Callable[[int], float]] = {
    "pytorch": lambda fan_in: 1 / math.sqrt(fan_in),
    "he_uniform": lambda fan_in: math.sqrt(6 / fan_in),
}


def build_network(spec: RunSpec, data: Description) -> nn.Sequential:
    layers: list[nn.Module] = []
    sizes = (data.inputs, *spec.widths, len(data.classes))
    for depth, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        # On "meta", so that building a network leaves torch's global generator alone.
        linear = nn.Linear(fan_in, fan_out, device="meta")
        bound = INIT_BOUNDS[spec.init](fan_in)
        linear.weight = _uniform(spec, 2 * depth, (fan_out, fan_in), bound)
        linear.bias = _uniform(spec, 2 * depth + 1, (fan_out,), bound)
        layers += [linear, ACTIVATIONS[spec.activation]()]
    return nn.Sequential(*layers[:-1])


def count_parameters(network: nn.Module) -> int:
    """As the paper counts: the entries of every tensor that requires a gradient."""
    return sum(tensor.numel() for tensor in network.parameters() if tensor.requires_grad)


def _uniform(spec: RunSpec, tensor: int, shape: tuple[int, ...], bound: float) -> nn.Parameter:
    values = bound * initial_values(spec, tensor, math.prod(shape))
    return nn.Parameter(torch.tensor(values.reshape(shape), dtype=torch.float32))
