"""One flat array with a value for each parameter, so that an optimiser step is one loop."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parambudget.learners.mlp import parameter_count, parameter_shapes

Floats = NDArray[np.float32]

_LANES = 16  # The float32 values in a cache line, and in the widest vector register.


class LayerViews(NamedTuple):
    weight: Floats  # inputs × outputs
    bias: Floats
    norm: tuple[Floats, ...] = ()  # The gain and bias of the layer norm that follows, if any.


class Buffer:
    """A value for each of an MLP's parameters, as one flat array and as views for each layer.

    The first layer is padded to a multiple of `_LANES` units. The extra units' weights start at
    zero and stay there: such a unit puts out activation(0) = 0, and no gradient reaches it.
    """

    def __init__(self, sizes: tuple[int, ...], layer_norm: bool = False) -> None:
        padded = (sizes[0], _LANES * math.ceil(sizes[1] / _LANES), *sizes[2:])
        self.flat = aligned_zeros(parameter_count(padded, layer_norm))
        self._unpadded: list[Floats] = []
        shapes, start = parameter_shapes(sizes, layer_norm), 0
        views: list[list[Floats]] = []
        for name, shape in parameter_shapes(padded, layer_norm).items():
            end = start + math.prod(shape)
            view = self.flat[start:end].reshape(shape[::-1])
            start = end
            self._unpadded.append(view.T[tuple(map(slice, shapes[name]))])
            if view.ndim == 2:
                views.append([])
            views[-1].append(view)
        self.layers = [LayerViews(weight, bias, (*norm,)) for weight, bias, *norm in views]

    def read(self) -> list[Floats]:
        """A copy for each parameter tensor, in PyTorch's order and shape."""
        return [view.copy() for view in self._unpadded]

    def write(self, tensors: Sequence[Floats]) -> None:
        for view, tensor in zip(self._unpadded, tensors, strict=True):
            view[...] = tensor


def aligned_zeros(count: int) -> Floats:
    """An array that starts at a cache line, so that no vector straddles two lines."""
    spacious = np.zeros(count + _LANES, np.float32)
    start = -spacious.ctypes.data // spacious.itemsize % _LANES
    return spacious[start : start + count]
