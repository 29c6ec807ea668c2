"""What the networks for images and sequences share: their inputs, and their initial weights."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from parambudget.learners.mlp import INIT_BOUNDS
from parambudget.records.datasets import Grid
from parambudget.records.specs import RunSpec
from parambudget.records.streams import initial_values


@dataclass(frozen=True)
class Unflatten:
    """Reshape flat inputs to their grid. As a hook, it leaves the weights' names alone."""

    grid: Grid

    def __call__(self, _: object, inputs: tuple[Tensor, ...]) -> Tensor:
        (flat,), grid = inputs, self.grid
        if grid.channels_last and flat.shape[1:] != grid.shape:
            return flat.reshape(-1, *grid.sides, grid.channels).movedim(-1, 1).contiguous()
        return flat.reshape(-1, *grid.shape)


@torch.no_grad()
def initialise(network: nn.Module, spec: RunSpec) -> None:
    """Draw each layer's weights as an MLP's are drawn. An embedding has a fan-in of one."""
    position = 0
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Embedding):
            fan_in = 1 if isinstance(module, nn.Embedding) else math.prod(module.weight.shape[1:])
            bound = INIT_BOUNDS[spec.init](fan_in)
            for tensor in module.parameters():
                values = bound * initial_values(spec, position, tensor.numel())
                tensor.copy_(torch.from_numpy(values).view_as(tensor))
                position += 1
