"""A convolutional network for images or sequences."""

import math
from itertools import pairwise

from torch import Tensor, nn, stack
from torch.nn.functional import adaptive_avg_pool1d, adaptive_avg_pool2d

from parambudget.learners.builders.grids import Unflatten, initialise
from parambudget.learners.builders.mlp import ACTIVATIONS, with_shortcut
from parambudget.learners.cnn import KERNEL, after_convolution, pooled_sides, strides
from parambudget.records.datasets import Description
from parambudget.records.specs import RunSpec


class Convolution(nn.Module):
    def __init__(
        self, spec: RunSpec, channels: tuple[int, int], stride: tuple[int, ...], residual: bool
    ) -> None:
        super().__init__()
        kind = nn.Conv1d if len(stride) == 1 else nn.Conv2d
        self.convolution = kind(*channels, KERNEL, stride, KERNEL // 2)  # type: ignore[arg-type]
        self.norm = nn.GroupNorm(1, channels[1]) if spec.layer_norm else nn.Identity()
        self.activation = ACTIVATIONS[spec.activation]()
        self.dropout = nn.Dropout(spec.dropout)
        self.residual, self.stride = residual, stride

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.dropout(self.activation(self.norm(self.convolution(inputs))))
        if not self.residual:
            return outputs
        thinned = inputs[tuple(slice(None, None, step) for step in (1, 1, *self.stride))]
        return with_shortcut(outputs.movedim(1, -1), thinned.movedim(1, -1)).movedim(-1, 1)


class Pooling(nn.Module):
    """Adaptive average pooling with repeatable gradients, which torch's lacks on a GPU."""

    def __init__(self, sides: tuple[int, ...]) -> None:
        super().__init__()
        self.sides = sides

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.is_cuda:
            return self.by_slices(inputs)
        pool = adaptive_avg_pool1d if len(self.sides) == 1 else adaptive_avg_pool2d
        return pool(inputs, self.sides)  # type: ignore[arg-type]

    def by_slices(self, values: Tensor) -> Tensor:
        for axis, side in enumerate(self.sides, start=2):
            size = values.shape[axis]
            ends = ((n * size // side, math.ceil((n + 1) * size / side)) for n in range(side))
            values = stack([values.narrow(axis, a, b - a).mean(axis) for a, b in ends], axis)
        return values


def build(spec: RunSpec, data: Description) -> nn.Module:
    grid = spec.model.grid
    assert grid
    network, sides = nn.Sequential(), grid.sides
    for layer, channels in enumerate(pairwise((grid.channels, *spec.widths))):
        network.append(Convolution(spec, channels, strides(sides), spec.residual and layer > 0))
        sides = after_convolution(sides)
    if (pooled := pooled_sides(sides)) != sides:
        network.append(Pooling(pooled))
    network.extend([nn.Flatten(), nn.Linear(math.prod(pooled) * spec.widths[-1], data.outputs)])
    network.register_forward_pre_hook(Unflatten(grid))
    initialise(network, spec)
    return network
