"""Telling a series, whose rows follow from those before, from a table that is merely sorted."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.own.cells import Numbers
from parambudget.data.own.subjects import commonest_indicators, group_means
from parambudget.data.splitting import Numbers as Ranks

_FEWEST_ROWS = 50
_FEWEST_VALUES = 20  # of a measurement, or of the times
_MOST_INPUTS = 50
_MOST_CLASSES = 10
_PLACE = re.compile(r"(?i)(.*[\W_])?(lat|lon|long|lng|latitude|longitude)")
# Correlations between neighbours. Dates are evidence themselves, so less is enough with them.
_FOLLOWS, _BARELY_CHANGES = 0.3, 0.9
_BEYOND_CHANCE = 4  # standard errors
_ONE_WAY = 0.9  # of the steps of a column that is sorted, or that counts
_MOVING = 0.2  # of the steps; with fewer, a column is constant in blocks
# A random walk moves √8 times as far in 8 steps as in one. Noise around a level moves no farther.
_LAG, _DRIFT = 8, 1.4


def likeness_in_time(target: NDArray[Any], times: Ranks, lanes: Ranks | None = None) -> float:
    """The correlation of targets from one time to the next, or 0 if that does not show a series.

    Where a time has several rows, as with a row for each shop and day, a row is compared with
    the next of its lane. By default, the n-th rows of all times make a lane.
    """
    if len(times) < _FEWEST_ROWS or times.max() < _FEWEST_VALUES:
        return 0
    if lanes is None:
        by_time, lanes = np.argsort(times, kind="stable"), np.empty_like(times)
        lanes[by_time] = np.arange(len(times)) - times[by_time].searchsorted(times[by_time])
    elif len(np.unique(lanes * (times.max() + 1) + times)) < _ONE_WAY * len(times):
        return 0
    order = np.lexsort((times, lanes))
    scores, lanes = _scores(target)[order], lanes[order]
    scores, are_neighbours = scores - group_means(scores, lanes)[lanes], np.diff(lanes) == 0
    earlier, later = scores[:-1][are_neighbours], scores[1:][are_neighbours]
    if not (spread := math.sqrt(np.square(earlier).sum() * np.square(later).sum())):
        return 0
    likeness = float((earlier * later).sum() / spread)
    return likeness if likeness >= max(_FOLLOWS, _BEYOND_CHANCE / math.sqrt(len(later))) else 0


def follows_the_rows(target: NDArray[Any]) -> bool:
    """Whether the target makes a series, in a table that is known to be sorted by date."""
    is_alike = likeness_in_time(target, np.arange(len(target))) > 0
    return (
        is_alike
        and not _is_sorted(target)
        and (target.dtype.kind != "f" or _drifts(_ranks(target)))
    )


def _is_sorted(target: NDArray[Any]) -> bool:
    if target.dtype.kind == "f":
        return _goes_one_way(target)
    # Each class stands in one block, or in one for each file.
    return bool(np.count_nonzero(np.diff(target)) < 2 * len(np.unique(target)))


def is_plain_series(target: NDArray[Any], inputs: Iterable[tuple[str, NDArray[Any]]]) -> bool:
    """Whether the target and most measured inputs barely change from row to row, but drift."""
    if len(target) < _FEWEST_ROWS or not _barely_changes(_scores(target)) or _is_sorted(target):
        return False
    known = (own[~np.isnan(own)] for name, own in inputs if not _PLACE.fullmatch(name))
    measured = islice(filter(_is_measured, known), _MOST_INPUTS)
    verdicts = [_barely_changes(ranks) and _drifts(ranks) for ranks in map(_ranks, measured)]
    return 2 * sum(verdicts) > len(verdicts)


def _is_measured(values: NDArray[Any]) -> bool:
    """Whether a column is no counter, no key of the sorting, and no setting of a whole block."""
    return bool(
        len(np.unique(values)) >= _FEWEST_VALUES
        and np.count_nonzero(np.diff(values)) >= _MOVING * len(values)
        and not _goes_one_way(values)
    )


def _goes_one_way(values: NDArray[Any]) -> bool:
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(max(rises, falls) >= _ONE_WAY * (rises + falls))


def _barely_changes(scores: Numbers) -> bool:
    steps = np.square(np.diff(scores, axis=0)).mean(axis=0).sum()
    return bool(steps < 2 * (1 - _BARELY_CHANGES) * scores.var(axis=0).sum())


def _drifts(ranks: Numbers) -> bool:
    """Whether values move farther in several steps than in one.

    The largest steps are left out, since they may be those from one batch to the next.
    """
    near, far = (np.sort(np.abs(ranks[lag:] - ranks[:-lag]), axis=None) for lag in (1, _LAG))
    kept = int(_ONE_WAY * len(far))
    return bool(far[:kept].sum() > _DRIFT * near[:kept].sum())


def _scores(target: NDArray[Any]) -> Numbers:
    """Ranks in one column, or a column for each of the commonest classes."""
    if target.dtype.kind == "f":
        return _ranks(target)
    return commonest_indicators(target, _MOST_CLASSES)


def _ranks(values: NDArray[Any]) -> Numbers:
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[positions, None])
