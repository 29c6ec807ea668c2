"""The `torch` module with an exact network's weights."""

from fractions import Fraction
from itertools import pairwise

import torch
from torch import nn

from parambudget.exact.network import ExactLayer, ExactNetwork, Vector
from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.learners.builders.generic import count_parameters

# A float64 cannot hold 1/10, so a module matches only up to rounding.
_ROUNDING = 1e-9


def to_torch(network: ExactNetwork) -> nn.Sequential:
    hidden = (module for layer in network.hidden for module in (_linear(layer), nn.ReLU()))
    return nn.Sequential(*hidden, _linear(network.output))


def torch_parameters(network: ExactNetwork) -> int:
    return count_parameters(to_torch(network))


def torch_computes(network: ExactNetwork, function: PiecewiseLinear) -> bool:
    """Whether the module gives the function at both ends and in the middle of every piece."""
    middles = [((a + c) / 2, (b + d) / 2) for (a, b), (c, d) in pairwise(function.points)]
    inputs, expected = zip(*function.points, *middles, strict=True)
    with torch.no_grad():
        outputs = to_torch(network)(_tensor(inputs)[:, None])[:, 0]
    return torch.allclose(outputs, _tensor(expected), rtol=_ROUNDING, atol=_ROUNDING)


def _linear(layer: ExactLayer) -> nn.Linear:
    linear = nn.Linear(len(layer.weights[0]), len(layer.weights), bias=layer.biases is not None)
    linear.weight = nn.Parameter(torch.stack([_tensor(row) for row in layer.weights]))
    if layer.biases is not None:
        linear.bias = nn.Parameter(_tensor(layer.biases))
    return linear


def _tensor(values: Vector | list[Fraction]) -> torch.Tensor:
    return torch.tensor([float(value) for value in values], dtype=torch.float64)
