"""One flat array with a value for each parameter, so that an optimiser step is one loop."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parambudget.networks.mlp import parameter_count, parameter_shapes

Floats = NDArray[np.float32]

_LANES = 16  # float32 values in a cache line, and in the widest vector register


class LayerViews(NamedTuple):
    weight: Floats  # inputs × outputs
    bias: Floats


class Buffer:
    """The first layer is padded to whole vectors, with units whose weights are all zero.

    Those stay zero: such a unit puts out activation(0) = 0, and no gradient reaches it.
    """

    def __init__(self, sizes: tuple[int, ...]) -> None:
        padded = (sizes[0], _LANES * math.ceil(sizes[1] / _LANES), *sizes[2:])
        self.flat = rest = aligned_zeros(parameter_count(padded))
        self.layers: list[LayerViews] = []
        for fan_in, fan_out in pairwise(padded):
            weight, bias, rest = np.split(rest, [fan_in * fan_out, (fan_in + 1) * fan_out])
            self.layers.append(LayerViews(weight.reshape(fan_in, fan_out), bias))
        views = (array.T for layer in self.layers for array in layer)
        self._unpadded = [
            view[tuple(map(slice, shape))]
            for view, shape in zip(views, parameter_shapes(sizes).values(), strict=True)
        ]

    def read(self) -> list[Floats]:
        """A copy for each parameter tensor, in PyTorch's order and shape."""
        return [view.copy() for view in self._unpadded]

    def write(self, tensors: Sequence[Floats]) -> None:
        for view, tensor in zip(self._unpadded, tensors, strict=True):
            view[...] = tensor


def aligned_zeros(count: int) -> Floats:
    """An array that starts at a cache line, so that no vector has to be fetched from two."""
    spacious = np.zeros(count + _LANES, np.float32)
    start = -spacious.ctypes.data // spacious.itemsize % _LANES
    return spacious[start : start + count]
