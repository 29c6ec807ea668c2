"""The tutorial's MLPs for the tent map, and initial weights near the exact solution."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from parambudget.data.source import DataSource
from parambudget.exact.constructions import TENT_WIDTH, shallow_units, tent_network
from parambudget.records.specs import RunSpec, construction_init
from parambudget.records.streams import initial_values
from parambudget.study.architectures import TentNetwork
from parambudget.study.datasets import Tent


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
    network = tent_network(len(spec.widths))
    layers = (*network.hidden, network.output)
    exact = (np.array(part, float) for layer in layers for part in (layer.weights, layer.offsets))
    for position, values in enumerate(exact):
        draws = initial_values(spec, position, values.size).reshape(values.shape)
        yield (values + noise * draws).astype(np.float32)
