"""Scaling a numeric column, by what its training rows show."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_MOST_QUANTILES = 256


@dataclass(frozen=True)
class ColumnScaling:
    mean: float
    sd: float
    fill: float  # for a missing value
    quantiles: tuple[float, ...] = ()
    normal_scores: tuple[float, ...] = ()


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
    quantiles, scores = _normal_scores(known) if scaling == "quantile" else ((), ())
    if quantiles:
        filled = np.interp(filled, quantiles, scores)
    mean, sd = float(filled[train].mean()), float(filled[train].std())
    return ((filled - mean) / sd).astype(np.float32), ColumnScaling(
        mean, sd, fill, quantiles, scores
    )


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
