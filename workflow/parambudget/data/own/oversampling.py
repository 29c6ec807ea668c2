"""Finding rows that SMOTE has made: each lies on the straight line between two of its class."""

import numpy as np
from numpy.typing import NDArray

from parambudget.data.own.cells import Numbers
from parambudget.data.splitting import Mask
from parambudget.records.streams import shuffled

_MOST_CLASSES = 10
_FEWEST_ROWS = 30  # of a class
_FILLED = 0.1  # A class below this share of the largest has not been filled up.
_DECIMALS, _ROUNDING = 4, 1e-7
_FEWEST_VALUES = 10
_PROBES = 60  # in each class
_NEIGHBOURS = 50
_MANY = 0.2  # of a class's rows
_BEYOND_CHANCE = 10
_WIDEST_ANGLE = 0.02  # which leaves room for rounding
# In few dimensions, the angle is narrowed until two neighbours line up with a row this rarely.
_CHANCE = 1e-5


def made_up_class(
    labels: NDArray[np.int64], measurements: Numbers, among: Mask
) -> tuple[int, float] | None:
    """The class in which most of the rows `among` lie between two others, and their share.

    Values on a grid line up too, but in every class, whereas SMOTE leaves the largest alone.
    """
    sizes = np.bincount(labels)
    complete = ~np.isnan(measurements).any(axis=1)
    classes = {
        label: complete & (labels == label)
        for label in np.argsort(-sizes)[:_MOST_CLASSES].tolist()
        if sizes[label] >= _FILLED * sizes.max()
    }
    rounded = np.any([_rounded_columns(measurements[rows]) for rows in classes.values()], axis=0)
    lined_up, finer = {}, {}
    for label, rows in classes.items():
        if (probes := np.flatnonzero(among[rows])).size >= _FEWEST_ROWS:
            chosen = probes[shuffled(np.array(-1), probes + 1)[:_PROBES]]
            lined_up[label] = _share_in_between(measurements[rows], chosen)
            finer[label] = _share_with_new_digits(measurements[rows & among][:, rounded])
    for shares in (lined_up, finer):
        most = max(shares, key=shares.__getitem__, default=None)
        if most is not None and shares[most] >= max(_MANY, _BEYOND_CHANCE * min(shares.values())):
            return most, shares[most]
    return None


def _has_many_decimals(values: Numbers) -> Mask:
    return np.asarray(np.abs(values - values.round(_DECIMALS)) > _ROUNDING)


def _rounded_columns(points: Numbers) -> list[bool]:
    return [
        not _has_many_decimals(own).any() and len(np.unique(own)) >= _FEWEST_VALUES
        for own in points.T
    ]


def _share_with_new_digits(points: Numbers) -> float:
    """The share of rows with many decimals, in columns that are rounded in another class.

    This finds made-up rows even if some columns were cut to whole numbers, which bends the lines.
    Equal values, such as filled gaps, count once.
    """
    counts = (len(np.unique(own[_has_many_decimals(own)])) for own in points.T)
    return max(counts, default=0) / len(points)


def _share_in_between(points: Numbers, probes: NDArray[np.intp]) -> float:
    points, found = points[:, points.std(axis=0) > 0], 0
    if points.shape[1] < 2:
        return 0
    angle = min(_WIDEST_ANGLE, _CHANCE ** (1 / (points.shape[1] - 1)))
    spreads, count = points.std(axis=0), min(_NEIGHBOURS, len(points) - 1)
    points = points - points.mean(axis=0)
    squares = np.square(points).sum(axis=1)
    for probe in probes:
        nearest = np.argpartition(squares - 2 * (points @ points[probe]), count)[:count]
        arrows = (points[nearest] - points[probe]) / spreads
        arrows = arrows[np.count_nonzero(arrows, axis=1) >= min(3, len(spreads))]
        arrows /= np.linalg.norm(arrows, axis=1, keepdims=True)
        found += (arrows @ arrows.T < -np.cos(angle)).any()
    return float(found / len(probes))
