"""Numbers that do not belong to their column: codes for a missing value, and wild values."""

import re

import numpy as np

from parambudget.data.own.cells import Numbers
from parambudget.data.splitting import Mask
from parambudget.data.splitting import Numbers as Counts

_NINES = re.compile(r"-?(9+[6789](\.9+)?|888+|777+)|-9\.9+")  # as in -999, 98 and 999.9
_MOST_CODES = 3  # at each end of a column
_FEWEST_REPEATS = 3
_FEWEST_ZEROS = 5
_MOST_ZEROS = 0.2  # as a share of the cells that are not zero
_FEWEST_LEVELS = 3
_FEWEST_OTHERS = 10  # different values; fewer are levels, and no measurement

_MOST_WILD = 3  # at each end of a column; more are a heavy tail
_FEWEST_ROWS = 20
_ROWS_FOR_EACH_WILD = 50
_WILD_SDS = 100
_WILD_RANGES = 10
_DECIDING_SDS = 20


def missing_codes(numbers: Numbers) -> dict[float, int]:
    """The values that stand apart at either end of a column, each with its count."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    ends = range(min(_MOST_CODES, len(values) - 1))
    is_nines = np.zeros(len(values), bool)
    for position in (*ends, *(-1 - n for n in ends)):
        is_nines[position] = _is_nines(values[position], values)
    found: dict[float, int] = {}
    for position, inner in [
        *((n, np.s_[n + 1 :]) for n in ends),
        *((-1 - n, np.s_[: -1 - n]) for n in ends),
    ]:
        kept = ~is_nines[inner]
        rest = values[inner][kept], counts[inner][kept]
        if kept.any() and _stands_apart(
            values[position], counts[position], is_nines[position], *rest
        ):
            found[float(values[position])] = int(counts[position])
    return found


def _is_nines(value: float, values: Numbers) -> bool:
    """Whether a value is written as codes for “missing” usually are, such as -999 or 98."""
    if value in (77, 88, 96, 97, 98):  # as a survey's reasons for no answer, which come with 99
        return 99 in values
    if value in (-7, -8, -9):  # or below a scale that has no other negative value
        return not ((values > -7) & (values < 0)).any()
    is_a_price = value % 1 and np.isclose(values % 1, value % 1).mean() > 0.5
    return bool(_NINES.fullmatch(f"{value:.15g}") and not is_a_price)


def _stands_apart(
    value: float, count: int, is_nines: bool, others: Numbers, counts: Counts
) -> bool:
    """Whether a value at one end of a column is a code, and no measurement.

    `others` are the different values on its inner side, in order, and `counts` their frequencies.
    """
    nearest = 0 if value < others[0] else -1
    gap, spread = abs(others[nearest] - value), others[-1] - others[0]
    is_only_negative, is_repeated = value < 0 <= others[0], count >= _FEWEST_REPEATS
    if is_nines and (is_only_negative or 0 < (0.5 if is_repeated else 3) * spread < gap):
        return True
    if not is_repeated or len(others) < _FEWEST_LEVELS:
        return False
    if value == 0 and not _FEWEST_ZEROS <= count <= _MOST_ZEROS * counts.sum():
        return False  # many zeros, or very few, are more likely measured
    if gap > _WILD_RANGES * spread or (abs(value) == 9 and gap >= spread == len(others) - 1):
        return True  # such as 65535, or 9 among ratings from 1 to 5
    if len(others) < _FEWEST_OTHERS:
        return False
    step, is_spike = np.median(np.diff(others)), count > 3 * counts[nearest]
    if is_nines:
        return bool(gap > 5 * step and (is_spike or gap > spread / 5))
    if value % 1:
        return False
    if is_only_negative:  # unless it merely continues the values, as -1 does 0, 1, 2
        return bool(gap > 1.5 * step or is_spike)
    mean = np.average(others, weights=counts)
    sd = np.sqrt(np.average(np.square(others - mean), weights=counts))
    is_far = gap > sd and abs(value - mean) > 3.5 * sd
    return bool(is_far and (value == 0 or (value < 0 and gap > spread)))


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
    if not wild.any() or (levels := len(np.unique(rest))) < _FEWEST_LEVELS:
        return {}
    if levels < _FEWEST_OTHERS:  # a count that is mostly 0 has a tiny range and SD
        wild &= (numbers < low - _WILD_RANGES * reach) | (numbers > high + _WILD_RANGES * reach)
    distances = {
        int(row): abs(numbers[row] - rest.mean()) / rest.std() for row in wild.nonzero()[0]
    }
    return {row: float(sds) for row, sds in distances.items() if sds > _WILD_SDS}


def outweighing_rows(numbers: Numbers) -> list[int]:
    """The fewest rows that hold over half of the variance, if they are very few among many."""
    squares = np.square(numbers - numbers.mean())
    farthest = np.argsort(-squares)[: min(_MOST_WILD, len(numbers) // _ROWS_FOR_EACH_WILD)]
    suffice = squares[farthest].cumsum() > squares.sum() / 2
    return farthest[: suffice.argmax() + 1].tolist() if suffice.any() else []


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
