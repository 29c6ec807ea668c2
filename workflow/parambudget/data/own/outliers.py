"""Numbers that do not belong to their column: codes for a missing value, and wild values."""

import re

import numpy as np

from parambudget.data.own.cells import Numbers
from parambudget.data.splitting import Mask

_NINES = re.compile(r"-?(9+[6789](\.9+)?|888+|777+)|-9\.9+")  # as in -999, 98 and 999.9
_MOST_CODES = 3  # at each end of a column
_FEWEST_REPEATS = 3
_FEWEST_ZEROS = 5
_MOST_ZEROS = 0.2  # for each other value
_FEWEST_OTHERS = 10  # different values; fewer are levels, and no measurement

_MOST_WILD = 3  # at each end of a column; more are a heavy tail
_FEWEST_ROWS = 20
_WILD_SDS = 100
_WILD_RANGES = 10
_DECIDING_SDS = 20


def missing_codes(numbers: Numbers) -> dict[float, int]:
    """The round values that stand apart at either end of a column, each with its count."""
    known = numbers[~np.isnan(numbers)]
    candidates = [*_round_ends(known, -1), *_round_ends(known, 1)]
    nines = [value for value in candidates if _is_nines(value)]
    found: dict[float, int] = {}
    for value in candidates:
        beyond = (known - value) * (value - np.median(known)) >= 0
        rest, count = known[~beyond & ~np.isin(known, nines)], int((known == value).sum())
        if len(rest) and _stands_apart(value, count, rest):
            found[value] = count
    return found


def _round_ends(known: Numbers, side: int) -> list[float]:
    """The outermost values on one side, for as long as they look like a code."""
    ends: list[float] = []
    while len(ends) < _MOST_CODES and len(known):
        value = float(known.max() if side > 0 else known.min())
        if not (_is_nines(value) or value % 100 == 0 or (-9 <= value <= -1 and value % 1 == 0)):
            break
        ends.append(value)
        known = known[known != value]
    return ends


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.15g}"))


def _stands_apart(value: float, count: int, rest: Numbers) -> bool:
    gap, spread = np.abs(rest - value).min(), np.ptp(rest)
    is_only_negative = value < 0 <= rest.min()
    if _is_nines(value):
        is_far = gap > (3 if count < _FEWEST_REPEATS else 0.5) * spread
        return bool(is_only_negative or (spread and is_far))
    if count < _FEWEST_REPEATS or not gap > rest.std() / 100:
        return False
    values, counts = np.unique(rest, return_counts=True)
    if len(values) < _FEWEST_OTHERS:
        return False
    if is_only_negative:  # unless it merely continues the values, as -1 does 0, 1, 2
        return bool(gap > 1.5 * np.median(np.diff(values)) or count > 3 * counts[0])
    is_far = gap > rest.std() and abs(value - rest.mean()) > 3.5 * rest.std()
    if value == 0:  # many zeros, or very few, are more likely measured
        return bool(is_far and _FEWEST_ZEROS <= count <= _MOST_ZEROS * len(rest))
    return bool(is_far and gap > (_WILD_RANGES if value > 0 else 1) * spread)


def wild_rows(numbers: Numbers) -> dict[int, float]:
    """The few rows that lie very far from all others, each with that distance in their SDs."""
    known = numbers[~np.isnan(numbers)]
    if len(known) < _FEWEST_ROWS:
        return {}
    ends = np.partition(known, [_MOST_WILD, -1 - _MOST_WILD])
    low, high = ends[_MOST_WILD], ends[-1 - _MOST_WILD]
    reach = _WILD_RANGES * (high - low)
    wild = (numbers < low - reach) | (numbers > high + reach)
    rest = numbers[~wild & ~np.isnan(numbers)]
    if not wild.any() or len(np.unique(rest)) < _FEWEST_OTHERS:
        return {}
    distances = {
        int(row): abs(numbers[row] - rest.mean()) / rest.std() for row in wild.nonzero()[0]
    }
    return {row: float(sds) for row, sds in distances.items() if sds > _WILD_SDS}


def deciding_row(numbers: Numbers, test: Mask) -> dict[int, float]:
    """A test row so far beyond the training rows that it may make most of a squared error.

    A network's error grows with the distance, so one row at z SDs can weigh like z² others.
    """
    trained = numbers[~test & ~np.isnan(numbers)]
    if len(trained) < _FEWEST_ROWS or not trained.std():
        return {}
    distances = np.nan_to_num(np.abs(numbers - trained.mean()) / trained.std())
    row = int(np.where(test, distances, 0).argmax())
    least = max(_DECIDING_SDS, np.sqrt(test.sum()), 1.5 * distances[~test].max())
    return {row: float(distances[row])} if distances[row] > least else {}
