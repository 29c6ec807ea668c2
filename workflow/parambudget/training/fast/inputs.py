"""The examples as a matrix, which skips their background value where that pays."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from parambudget.training.fast import sparse
from parambudget.training.fast.buffer import Floats

_SAMPLED_EXAMPLES = 100
_MOST_FOREGROUND = 0.3  # beyond this share, the dense product is faster


class Inputs(Protocol):
    def rows(self, examples: NDArray[np.intp]) -> Self: ...

    def transposed(self) -> Self: ...

    def times(self, matrix: Floats, out: Floats) -> None: ...


def as_inputs(values: Floats) -> Inputs:
    values = np.asarray(values)
    sample = values[:: max(1, len(values) // _SAMPLED_EXAMPLES)]
    levels, counts = np.unique(sample, return_counts=True)
    if counts.max() < (1 - _MOST_FOREGROUND) * sample.size:
        return Dense(values)
    background = levels[counts.argmax()]
    return Sparse(background, values.shape[1], sparse.compress(values, background))


@dataclass(frozen=True)
class Dense:
    values: Floats

    def rows(self, examples: NDArray[np.intp]) -> "Dense":
        return Dense(self.values.take(examples, axis=0))

    def transposed(self) -> "Dense":
        return Dense(self.values.T)

    def times(self, matrix: Floats, out: Floats) -> None:
        np.matmul(self.values, matrix, out=out)


@dataclass(frozen=True)
class Sparse:
    """The matrix background + excess: once standardised, a blank pixel is not zero."""

    background: np.float32
    width: int
    excess: sparse.Matrix

    def rows(self, examples: NDArray[np.intp]) -> "Sparse":
        return Sparse(self.background, self.width, sparse.take_rows(self.excess, examples))

    def transposed(self) -> "Sparse":
        height = len(self.excess[0]) - 1
        return Sparse(self.background, height, sparse.transpose(self.excess, self.width))

    def times(self, matrix: Floats, out: Floats) -> None:
        blank_row = np.full(self.width, self.background) @ matrix
        sparse.multiply_add(self.excess, matrix, blank_row, out)
