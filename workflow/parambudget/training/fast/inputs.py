"""The inputs as a dense matrix, or as a sparse one if most of them have one value."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from parambudget.training.fast.buffer import Floats
from parambudget.training.fast.compiling import compiled

_SAMPLED_EXAMPLES = 100
_MOST_FOREGROUND = 0.3  # If more inputs differ from the background, a dense product is faster.

# Compressed sparse rows, as (bounds, columns, values): row i has the entries from bounds[i] up to
# bounds[i + 1]. Positions are unsigned, which spares each look-up a test for a negative index.
Matrix = tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]
_MATRIX = "Tuple((u4[::1], u4[::1], f4[::1]))"


class Inputs(Protocol):
    def rows(self, examples: NDArray[np.uint32]) -> Self: ...

    def transposed(self) -> Self: ...

    def times(self, matrix: Floats, out: Floats) -> None: ...


def as_inputs(values: Floats) -> Inputs:
    values = np.asarray(values)
    sample = values[:: max(1, len(values) // _SAMPLED_EXAMPLES)]
    levels, counts = np.unique(sample, return_counts=True)
    if counts.max() < (1 - _MOST_FOREGROUND) * sample.size:
        return Dense(values)
    background = levels[counts.argmax()]
    return Sparse(background, values.shape[1], compress(values, background))


@dataclass(slots=True)
class Dense:
    values: Floats

    def rows(self, examples: NDArray[np.uint32]) -> "Dense":
        return Dense(self.values.take(examples, axis=0))

    def transposed(self) -> "Dense":
        return Dense(self.values.T)

    def times(self, matrix: Floats, out: Floats) -> None:
        self.values.dot(matrix, out)


@dataclass(frozen=True)
class Sparse:
    """A constant background plus a sparse excess, since a standardised blank pixel is not zero."""

    background: np.float32
    width: int
    excess: Matrix

    def rows(self, examples: NDArray[np.uint32]) -> "Sparse":
        return Sparse(self.background, self.width, take_rows(self.excess, examples))

    def transposed(self) -> "Sparse":
        height = len(self.excess[0]) - 1
        return Sparse(self.background, height, transpose(self.excess, self.width))

    def times(self, matrix: Floats, out: Floats) -> None:
        blank_row = np.full(self.width, self.background) @ matrix
        multiply_add(self.excess, matrix, blank_row, out)


@compiled(f"{_MATRIX}(u4[::1])")
def _allocate(counts: NDArray[np.uint32]) -> Matrix:
    bounds = np.zeros(len(counts) + 1, np.uint32)
    for i in range(len(counts)):
        bounds[i + 1] = bounds[i] + counts[i]
    return bounds, np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.float32)


@compiled(f"{_MATRIX}(f4[:, ::1], f4)")
def compress(dense: Floats, background: np.float32) -> Matrix:
    """The sparse matrix of dense − background."""
    counts = np.zeros(len(dense), np.uint32)
    for i in range(dense.shape[0]):
        for j in range(dense.shape[1]):
            counts[i] += dense[i, j] != background
    bounds, columns, values = _allocate(counts)
    for i in range(dense.shape[0]):
        place, j = int(bounds[i]), 0
        while place < bounds[i + 1]:  # A blank is overwritten, which is quicker than a branch.
            columns[place], values[place] = j, dense[i, j] - background
            place += dense[i, j] != background
            j += 1
    return bounds, columns, values


@compiled(f"{_MATRIX}({_MATRIX}, u4[::1])")
def take_rows(matrix: Matrix, rows: NDArray[np.uint32]) -> Matrix:
    bounds, columns, values = matrix
    counts = np.empty(len(rows), np.uint32)
    for i in range(len(rows)):
        counts[i] = bounds[rows[i] + 1] - bounds[rows[i]]
    new_bounds, new_columns, new_values = _allocate(counts)
    for i in range(len(rows)):
        old, new = bounds[rows[i]], new_bounds[i]
        for k in range(counts[i]):
            new_columns[new + k], new_values[new + k] = columns[old + k], values[old + k]
    return new_bounds, new_columns, new_values


@compiled(f"{_MATRIX}({_MATRIX}, intp)")
def transpose(matrix: Matrix, width: int) -> Matrix:
    """A counting sort of the entries by their columns."""
    bounds, columns, values = matrix
    counts = np.zeros(width, np.uint32)
    for column in columns:
        counts[column] += 1
    new_bounds, new_columns, new_values = _allocate(counts)
    free = new_bounds.copy()
    for i in range(len(bounds) - 1):
        for k in range(bounds[i], bounds[i + 1]):
            place = free[columns[k]]
            free[columns[k]] += 1
            new_columns[place], new_values[place] = i, values[k]
    return new_bounds, new_columns, new_values


@compiled(f"void({_MATRIX}, f4[:, ::1], f4[::1], f4[:, ::1])", ["contract"])
def multiply_add(matrix: Matrix, dense: Floats, row: Floats, out: Floats) -> None:
    """out ← matrix · dense, plus `row` in every row"""
    bounds, columns, values = matrix
    for i in range(len(out)):
        for j in range(len(row)):
            out[i, j] = row[j]
        k, end = int(bounds[i]), int(bounds[i + 1])
        # Four entries at a time, so that the sums are loaded and stored a quarter as often.
        while k + 4 <= end:
            a, b, c, d = values[k], values[k + 1], values[k + 2], values[k + 3]
            p, q, r, s = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
            for j in range(len(row)):
                out[i, j] += a * dense[p, j] + b * dense[q, j] + c * dense[r, j] + d * dense[s, j]
            k += 4
        for rest in range(k, end):
            a, p = values[rest], columns[rest]
            for j in range(len(row)):
                out[i, j] += a * dense[p, j]
