"""The MLP: its widths for a budget, its tensors and its initial weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from parambudget.data.source import DataSource
from parambudget.learners import tent
from parambudget.learners.budget import FEWEST_UNITS, Frame, solved
from parambudget.learners.interface import Family, Network
from parambudget.records.datasets import Array, Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import Counted, RunSpec, Size, construction_noise
from parambudget.records.streams import initial_values
from parambudget.study.architectures import MAX_HIDDEN_PARAMETERS, Shape, TentNetwork
from parambudget.study.training import Training
from parambudget.system.errors import InputError

if TYPE_CHECKING:
    from torch import nn

_SURELY_ENOUGH_UNITS = 10  # No layer this wide is reported as narrow, even with more outputs.
# Weights and biases alike are drawn from U(-bound, bound), given the layer's fan-in.
INIT_BOUNDS: dict[str, Callable[[int], float]] = {
    "pytorch": lambda fan_in: 1 / math.sqrt(fan_in),
    "he_uniform": lambda fan_in: math.sqrt(6 / fan_in),
}


class Mlp(Family):
    title = "MLP"
    is_dense = True

    def design(
        self,
        architecture: tuple[int, ...] | Shape | TentNetwork,
        data: DataSource,
        training: Training,
        count: Counted,
    ) -> Network:
        init, layer_norm = None, training.layer_norm
        if isinstance(architecture, TentNetwork):
            widths, init = tent.design(architecture, data)
        elif isinstance(architecture, Shape):
            widths = solved(architecture, Frame(data.inputs, data.outputs, layer_norm, count), data)
        else:
            widths = architecture
        size = checked_size(widths, data.inputs, data.outputs, layer_norm)
        return Network(widths, size, init=init)

    def size(self, spec: RunSpec, inputs: int, outputs: int) -> Size:
        """The store keeps no size for an MLP, since its widths give it."""
        return size_from_widths(spec.widths, inputs, outputs, spec.layer_norm)

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        return self.network_with(self.initial_weights(spec, data), spec, data)

    def initial_weights(
        self, spec: RunSpec, data: Description, train_inputs: Array | None = None
    ) -> Arrays:
        if (noise := construction_noise(spec.init)) is None:
            return random_weights(spec, data)
        names = parameter_shapes(layer_sizes(spec, data))
        return dict(zip(names, tent.constructed_weights(spec, noise), strict=True))

    def network_with(
        self, weights: Arrays, spec: RunSpec, data: Description, code_folder: Path = Path()
    ) -> nn.Module:
        from parambudget.learners.builders.mlp import build_network

        return build_network(spec, data, weights)

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return f"hidden widths {', '.join(widths)}"

    def enough_units(self, outputs: int) -> int:
        return max(FEWEST_UNITS, min(outputs, _SURELY_ENOUGH_UNITS))


def checked_size(widths: tuple[int, ...], inputs: int, outputs: int, layer_norm: bool) -> Size:
    size = size_from_widths(widths, inputs, outputs, layer_norm)
    if (hidden := size.parameters - size.output_layer) > MAX_HIDDEN_PARAMETERS:
        raise InputError(
            f"has {hidden:,} parameters in its hidden layers, and the limit is "
            f"{MAX_HIDDEN_PARAMETERS:,}. Make it smaller."
        )
    if layer_norm and min(widths) == 1:
        raise InputError("has a layer of one unit, which layer_norm makes constant. Widen it.")
    return size


@cache
def size_from_widths(widths: tuple[int, ...], inputs: int, outputs: int, layer_norm: bool) -> Size:
    weights = sum(map(math.prod, pairwise((inputs, *widths, outputs))))
    parts = Frame(inputs, outputs, layer_norm).parts(widths)
    return Size(**parts, flops=2 * weights, activations=sum(widths))


def parameter_shapes(
    sizes: tuple[int, ...], layer_norm: bool = False
) -> dict[str, tuple[int, ...]]:
    """The tensors in order, named as in an `nn.Sequential` of linear layers and activations."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        if layer and layer_norm:
            shapes[f"{2 * layer - 1}.norm.weight"] = (fan_in,)
            shapes[f"{2 * layer - 1}.norm.bias"] = (fan_in,)
        shapes[f"{2 * layer}.weight"] = (fan_out, fan_in)
        shapes[f"{2 * layer}.bias"] = (fan_out,)
    return shapes


def parameter_count(sizes: tuple[int, ...], layer_norm: bool = False) -> int:
    return sum(map(math.prod, parameter_shapes(sizes, layer_norm).values()))


def layer_sizes(spec: RunSpec, data: Description) -> tuple[int, ...]:
    return (data.inputs, *spec.widths, data.outputs)


def random_weights(spec: RunSpec, data: Description) -> Arrays:
    """Draw the initial weights. Linear layers start alike with and without layer norm."""
    sizes, linear = layer_sizes(spec, data), {}
    for position, (name, shape) in enumerate(parameter_shapes(sizes).items()):
        bound = INIT_BOUNDS[spec.init](sizes[position // 2])
        values = bound * initial_values(spec, position, math.prod(shape))
        linear[name] = values.reshape(shape).astype(np.float32)
    weights: Arrays = {}
    for name, shape in parameter_shapes(sizes, spec.layer_norm).items():
        if name in linear:
            weights[name] = linear[name]
        elif name.endswith("norm.weight"):
            weights[name] = np.ones(shape, np.float32)
        else:
            weights[name] = np.zeros(shape, np.float32)
    return weights
