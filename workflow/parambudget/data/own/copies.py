"""Telling rows that were copied from rows that are equal by chance."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.splitting import Mask, Numbers
from parambudget.records.streams import splitmix64

_MANY = 0.05  # of the rows
_FEWEST_COPIED = 5  # different rows
_FEWEST_MULTIPLES = 20
_BEYOND_CHANCE = 10
_MOST_COLUMNS = 200  # with more, no two rows are equal by chance


def row_keys(inputs: NDArray[Any], target: NDArray[Any]) -> Iterator[tuple[bytes, float]]:
    """For each row, a digest of its inputs, and its target."""
    # Adding zero turns -0.0 into 0.0.
    digests = (hashlib.sha256((row + 0).tobytes()).digest() for row in inputs)
    return zip(digests, target.tolist(), strict=True)


def copies_among(
    inputs: NDArray[Any], target: NDArray[Any], given_test: Mask | None
) -> Numbers | None:
    """Give equal rows the same number. None unless many are equal, and far beyond chance."""
    numbers: dict[tuple[bytes, float], int] = {}
    units = np.array([numbers.setdefault(key, len(numbers)) for key in row_keys(inputs, target)])
    _, firsts, sizes = np.unique(units, return_index=True, return_counts=True)
    copied, has_a_twin = np.count_nonzero(sizes > 1), sizes[units] > 1
    share = max(has_a_twin.mean(), 0 if given_test is None else has_a_twin[given_test].mean())
    if copied < _FEWEST_COPIED or share < _MANY:
        return None
    # A whole table that stands there several times needs no other proof.
    is_multiplied = len(sizes) >= _FEWEST_MULTIPLES and np.gcd.reduce(sizes) > 1
    if is_multiplied or inputs.shape[1] > _MOST_COLUMNS:
        return units
    by_chance = _repeats_by_chance([*inputs.T, target], firsts)
    return units if copied >= _BEYOND_CHANCE * by_chance else None


def _repeats_by_chance(columns: list[NDArray[Any]], different: Numbers) -> float:
    """Estimate how many rows repeat by chance, from the pairs that differ in just one column.

    `different` has the position of one row of each kind. Where rows meet by chance, many more miss
    each other narrowly, however their columns correlate.
    """
    marks, odds = [], 0.0
    for position, column in enumerate(columns):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        marks.append(splitmix64(np.array(position << 32), codes[different].astype(np.int64)))
        odds += 1 / np.square(counts / len(column)).sum() - 1  # against two cells being equal
    whole, near_misses = np.sum(marks, axis=0), 0.0
    for own in marks:
        counts = np.unique(whole - own, return_counts=True)[1]
        near_misses += (counts * (counts - 1) / 2).sum()
    return float(near_misses / odds)
