"""One flat array with a value for each parameter, so that an optimiser step is one loop."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parambudget.learners.mlp import parameter_shapes
from parambudget.training.fast.capacity import MOST_LANES

Floats = NDArray[np.float32]


class Layout:
    """Where an MLP's tensors lie in a flat array. A matrix lies as inputs × outputs.

    Any units that `padded` adds to `sizes` have weights that start at zero and stay there: such a
    unit puts out activation(0) = 0, and no gradient reaches it.
    """

    def __init__(self, sizes: tuple[int, ...], padded: tuple[int, ...], layer_norm: bool) -> None:
        shapes = parameter_shapes(sizes, layer_norm)
        self.names = list(shapes)
        self._unpadded = [tuple(map(slice, shape)) for shape in shapes.values()]
        self._places, start = [], 0
        for shape in parameter_shapes(padded, layer_norm).values():
            self._places.append((slice(start, start := start + math.prod(shape)), shape[::-1]))
        self.length = whole_vectors(start)

    def views(self, flat: Floats) -> list[Floats]:
        return [flat[place].reshape(shape) for place, shape in self._places]

    def read(self, flat: Floats) -> list[Floats]:
        """A copy of each tensor, in PyTorch's order and shape."""
        flat = np.ascontiguousarray(flat)  # It is quicker to gather a lane just once.
        views = zip(self._places, self._unpadded, strict=True)
        return [flat[place].reshape(shape).T[own].copy() for (place, shape), own in views]

    def write(self, flat: Floats, tensors: Sequence[Floats]) -> None:
        for view, own, tensor in zip(self.views(flat), self._unpadded, tensors, strict=True):
            view.T[own] = tensor


def whole_vectors(count: int) -> int:
    return MOST_LANES * math.ceil(count / MOST_LANES)


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts at a cache line, and has room to end with a whole vector."""
    count = math.prod(shape)
    spacious = np.zeros(count + 2 * MOST_LANES, np.float32)
    start = -spacious.ctypes.data // spacious.itemsize % MOST_LANES
    return spacious[start : start + count].reshape(shape)
