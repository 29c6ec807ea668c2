"""The tutorial's MLPs for the tent map, and initial weights near the exact solution."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from parambudget.data.source import DataSource
from parambudget.records.specs import RunSpec, construction_init
from parambudget.records.streams import initial_values
from parambudget.study.architectures import TentNetwork
from parambudget.study.datasets import Tent

# As the tutorial states it, T(t) is the sum of weight · σ(t − shift).
TENT_WEIGHTS = (Fraction(2), Fraction(-4), Fraction(2))
TENT_SHIFTS = (Fraction(0), Fraction(1, 2), Fraction(1))
TENT_WIDTH = 3

Vector = tuple[Fraction, ...]


def tent_layers(depth: int) -> list[tuple[tuple[Vector, ...], Vector]]:
    """The weights and biases of each layer of the network that computes T^depth.

    Each hidden layer holds the three terms of T, and the weights of the next layer add them up.
    """
    biases = tuple(-shift for shift in TENT_SHIFTS)
    first = ((Fraction(1),),) * len(biases), biases
    later = (TENT_WEIGHTS,) * len(biases), biases
    output = (TENT_WEIGHTS,), (Fraction(0),)
    return [first, *[later] * (depth - 1), output]


def shallow_units(depth: int) -> int:
    """The width at which one hidden layer has as many parameters as the tent network."""
    return 4 * depth - 1


def design(network: TentNetwork, data: DataSource) -> tuple[tuple[int, ...], str | None]:
    """The widths for the data's difficulty, and the `init` that replaces the study's, if any."""
    assert isinstance(data.settings, Tent)
    depth = data.settings.difficulty
    widths = (network.width or TENT_WIDTH,) * depth
    if network.tent == "shallow":
        widths = (shallow_units(depth),)
    return widths, None if network.noise is None else construction_init(network.noise)


def constructed_weights(spec: RunSpec, noise: float) -> Iterator[NDArray[np.float32]]:
    """The tent network's tensors in order, with noise on every weight and bias."""
    exact = (np.array(part, float) for layer in tent_layers(len(spec.widths)) for part in layer)
    for position, values in enumerate(exact):
        draws = initial_values(spec, position, values.size).reshape(values.shape)
        yield (values + noise * draws).astype(np.float32)
