"""The MLP as a torch module."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

from parambudget.data.dataset import Description
from parambudget.training.mlp import layer_sizes
from parambudget.training.spec import RunSpec
from parambudget.training.state import Arrays

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh}


def build_network(spec: RunSpec, data: Description, weights: Arrays) -> nn.Sequential:
    layers: list[nn.Module] = []
    for fan_in, fan_out in pairwise(layer_sizes(spec, data)):
        # On "meta", so that building a network leaves torch's global generator alone.
        layers += [nn.Linear(fan_in, fan_out, device="meta"), ACTIVATIONS[spec.activation]()]
    network = nn.Sequential(*layers[:-1])
    network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()}, assign=True)
    return network


def count_parameters(network: nn.Module) -> int:
    """As the paper counts: the entries of every tensor that requires a gradient."""
    return sum(tensor.numel() for tensor in network.parameters() if tensor.requires_grad)
