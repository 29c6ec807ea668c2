"""Scaling a numeric column, by what its training rows show."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_MOST_QUANTILES = 256
_BOUND = 3  # of a robustly scaled value
_UNDONE_UP_TO = 2.98  # beyond it, float32 no longer tells clipped values apart well enough


@dataclass(frozen=True)
class ColumnScaling:
    fill: float  # the median, for a missing value
    mean: float | None = None
    sd: float | None = None
    quantiles: tuple[float, ...] = ()
    normal_scores: tuple[float, ...] = ()
    spread: float | None = None  # in robust scaling


def scaled_column(
    numbers: Values, train: NDArray[np.bool_], scaling: str
) -> tuple[NDArray[np.float32], ColumnScaling] | None:
    """All rows as inputs, and how they were made. None if the training rows do not vary."""
    missing = np.isnan(numbers)
    known = numbers[train & ~missing]
    if not len(known) or known.min() == known.max():
        return None
    fill = float(np.median(known))
    filled = np.where(missing, fill, numbers)
    if scaling == "robust":
        spread = _spread(known, fill)
        scaled = (filled - fill) / spread
        clipped = scaled / np.hypot(1, scaled / _BOUND)
        return clipped.astype(np.float32), ColumnScaling(fill, spread=spread)
    quantiles, scores = _normal_scores(known) if scaling == "quantile" else ((), ())
    if quantiles:
        filled = np.interp(filled, quantiles, scores)
    mean, sd = float(filled[train].mean()), float(filled[train].std())
    return ((filled - mean) / sd).astype(np.float32), ColumnScaling(
        fill, mean, sd, quantiles, scores
    )


def is_reversible(values: NDArray[np.float32], scaling: str) -> bool:
    """Whether `unclipped` gives a column's numbers back, up to a shift and a stretch."""
    return scaling == "standard" or (scaling == "robust" and np.abs(values).max() < _UNDONE_UP_TO)


def unclipped(values: NDArray[np.float32], scaling: str) -> Values:
    numbers = values.astype(np.float64)
    return numbers / np.sqrt(1 - np.square(numbers / _BOUND)) if scaling == "robust" else numbers


def _spread(numbers: Values, median: float) -> float:
    """The interquartile range or, if most values are equal, the usual distance of the others."""
    low, high = np.quantile(numbers, [0.25, 0.75])
    return float(high - low or np.median(np.abs(numbers[numbers != median] - median)))


def _normal_scores(numbers: Values) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Some of the values in order, each with the normal quantile at its rank.

    Equal values share their middle rank. At the first or last one, a column that is mostly zero
    would get a far outlier in most of its rows.
    """
    values, counts = np.unique(numbers, return_counts=True)
    ranks, normal = (counts.cumsum() - counts / 2) / len(numbers), NormalDist()
    if len(values) > _MOST_QUANTILES:
        # Evenly spaced in their scores, and with both ends of a jump.
        lowest, highest = map(normal.inv_cdf, ranks[[0, -1]])
        grid = np.linspace(lowest, highest, _MOST_QUANTILES // 2)
        above = ranks.searchsorted(list(map(normal.cdf, grid[1:-1])))
        kept = np.unique([0, *(above - 1), *above, len(values) - 1])
        values, ranks = values[kept], ranks[kept]
    return tuple(values.tolist()), tuple(map(normal.inv_cdf, ranks.tolist()))
