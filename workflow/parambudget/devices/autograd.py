"""The engine that can train any run, one at a time."""

import torch
from torch import nn

from parambudget.data.dataset import Dataset
from parambudget.families.build import network_with
from parambudget.families.engine import FamilyEngine
from parambudget.families.spec import FamilySpec
from parambudget.training.engine import Engine
from parambudget.training.reference import ReferenceEngine
from parambudget.training.spec import RunSpec
from parambudget.training.state import State

_CPU = torch.device("cpu")


def autograd_engine(
    spec: RunSpec, state: State, data: Dataset, device: torch.device = _CPU
) -> tuple[Engine, nn.Module]:
    """With the network that it trains. An MLP stays on the CPU."""
    network = network_with(state.weights, spec, data.description)
    if isinstance(spec, FamilySpec):
        return FamilyEngine(spec, network, state.optimizer, data, device), network
    return ReferenceEngine(spec, network, state.optimizer, data), network
