"""How many times a's parameters b needs to match a, read off b's curve of error against size.

The interval holds the sizes at which the verdicts' own test finds b neither worse nor better than
a, as Fieller's (1954) interval for a ratio does. Nothing is extrapolated.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import combinations, pairwise, permutations
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from parambudget.analysis.csv_files import joined
from parambudget.analysis.groups import Group, combined, obstacle, of_networks
from parambudget.analysis.overall import DatasetResults
from parambudget.analysis.statistics import Estimate, Sample
from parambudget.study.conditions import Condition
from parambudget.study.model import ALPHA

FLAT = "size does not matter here: b's errors are equivalent at all budgets tried"
NO_CLEAR_FALL = "the runs do not show whether b's error falls over the budgets tried"
NOT_REACHED = "b does not get there within the budgets tried"
_REACHED_AT_ONCE = "b is there already with the smallest budget tried"
_OPEN = "the interval reaches beyond the budgets tried"
_COARSE = "the budgets are too far apart to show b's curve, so the interval ends at budgets"
_ONE_SIZE = "b has one size, whatever the budget"
_MOST_STEEPER = 3  # than its neighbour, for a stretch of a gradual curve
_ROUNDING = 1e-9
_HALVINGS = 16  # of the distance between two budgets


@dataclass(frozen=True)
class Point:
    """One architecture at one budget."""

    parameters: float
    flops: float
    errors: Group


class Curve:
    """An architecture's error against the logarithm of its parameter count."""

    def __init__(self, points: Sequence[Point], margin: float = nan) -> None:
        """`margin` is the largest difference in error that does not matter, if one is known."""
        self.at_budgets, self._margin = points, margin
        self.points = sorted({p.parameters: p for p in points}.values(), key=lambda p: p.parameters)
        self.sizes = np.log([point.parameters for point in self.points])
        self.levels = np.array([point.errors.mean for point in self.points])
        self._smooth: Callable[[Any], Any] = partial(np.interp, xp=self.sizes, fp=self.levels)
        if self.points[1:] and np.isfinite(self.levels).all():
            # Late, since only a study that varies its budget should wait for these.
            from scipy.interpolate import PchipInterpolator
            from scipy.optimize import isotonic_regression

            self.levels = isotonic_regression(self.levels, increasing=False).x
            self._smooth = PchipInterpolator(self.sizes, self.levels)

    def level(self, sizes: float | Sample) -> Sample:
        """The mean error, on a smooth curve that never rises."""
        return np.asarray(self._smooth(sizes))

    def bend(self, size: float) -> float:
        """How far the smooth curve lies above the straight line between two budgets."""
        return float(self.level(size) - np.interp(size, self.sizes, self.levels))

    def weights(self, size: float) -> Sample:
        """Those of the points, for a size on that straight line."""
        return np.array([np.interp(size, self.sizes, unit) for unit in np.eye(len(self.sizes))])

    def errors(self, weights: Sample) -> Sample:
        """A weighted sum of the points' errors, for each seed or split."""
        return np.asarray(np.dot(weights, [point.errors.values for point in self.points]))

    @cached_property
    def is_gradual(self) -> bool:
        """Whether the budgets show the curve's course. A sudden drop could lie anywhere."""
        slopes = -np.diff(np.eye(len(self.sizes)), axis=0) / np.diff(self.sizes)[:, None]
        neighbours = (pair for two in pairwise(slopes) for pair in permutations(two))
        return len(slopes) > 1 and not any(
            self.errors(steep).mean() > _MOST_STEEPER * self.errors(other).mean()
            and self._is_positive(steep, ALPHA)
            for steep, other in neighbours
        )

    @cached_property
    def falls(self) -> bool:
        """Whether any larger size clearly beats the smallest, with Bonferroni's correction."""
        first, *larger = np.eye(len(self.sizes))
        return any(self._is_positive(first - each, ALPHA / 2 / len(larger)) for each in larger)

    @cached_property
    def is_flat(self) -> bool:
        """Whether every two sizes are shown to be equivalent. That needs no correction."""
        pairs = combinations((point.errors for point in self.points), 2)
        estimates = (a.estimate([a.values - b.values], combined([a, b], [1, -1])) for a, b in pairs)
        return all(each and each.p_within(self._margin) < ALPHA for each in estimates)

    def _is_positive(self, weights: Sample, level: float) -> bool:
        """Values that are all the same, as between chance and a perfect score, need no test."""
        values, groups = self.errors(weights), [point.errors for point in self.points]
        estimate = groups[0].estimate([values], combined(groups, weights))
        return estimate.p_above(0) < level if estimate else bool(values.min() > _ROUNDING)


Curves = Mapping[str, Curve]


@dataclass(frozen=True)
class Exchange:
    """A row of exchange.csv, without the names."""

    factor: float = nan
    low: float = nan
    high: float = nan
    note: str = ""


def curves_of(budgets: Sequence[DatasetResults]) -> Curves:
    """From one dataset's results at each budget."""
    points = defaultdict(list)
    for each in budgets:
        sizes = _sizes(each.runs)
        for group in (each.groups[name] for name in sizes.index):
            # By example, errors vary as the scores do.
            errors = replace(group, values=each.metric.error_of(group.values))
            points[group.name].append(_point(sizes, errors))
    runs, column = budgets[0].runs, f"margin_{budgets[0].metric.name}"
    margin = float(runs[column].iloc[0]) if column in runs else nan
    return {name: Curve(own, margin) for name, own in points.items()}


def curves_over_datasets(budgets: Sequence[Sequence[DatasetResults]]) -> Curves:
    """With the dataset as the unit. An error is the logarithm of a ratio to the dataset's mean.

    A dataset is left out if some network has no ratio on it, or if it is trivial at every budget.
    """
    are_trivial = np.all([[each.is_trivial for each in own] for own in budgets], axis=0)
    names = list(_sizes(budgets[0][0].runs).index)
    logs = np.log([[[each.errors()[n] for n in names] for each in own] for own in budgets])
    counts = np.isfinite(logs).all(axis=(0, 2)) & ~are_trivial
    logs = (logs - logs.mean(axis=(0, 2), keepdims=True))[:, counts]
    points = defaultdict(list)
    for own, errors in zip(budgets, logs, strict=True):
        sizes = _sizes(pd.concat(each.runs for each in own))
        for name, values in zip(names, errors.T, strict=True):
            group = Group(name, "paired by dataset", values, runs=(name,))
            points[name].append(_point(sizes, group))
    return {name: Curve(own) for name, own in points.items()}


def _sizes(runs: pd.DataFrame) -> pd.DataFrame:
    """An estimator has no size, and so no curve."""
    networks = of_networks(runs).groupby("architecture", sort=False)
    return networks[["parameters", "flops"]].median().astype(float)


def _point(sizes: pd.DataFrame, errors: Group) -> Point:
    return Point(sizes["parameters"][errors.name], sizes["flops"][errors.name], errors)


def exchange(a: Curve, budget: int, b: Curve) -> Exchange:
    """What b needs to match a at the budget of that position."""
    point = a.at_budgets[budget]
    if not b.points[1:]:
        return Exchange(note=_ONE_SIZE)
    if why := obstacle(point.errors, *(each.errors for each in b.points)):
        return Exchange(note=why)
    is_paired = any(point.errors.is_paired_with(each.errors) for each in b.points)

    def excess(size: float) -> Estimate | None:
        weights = b.weights(size)
        terms = [b.errors(weights), -point.errors.values]
        units = combined([*(each.errors for each in b.points), point.errors], [*weights, -1])
        return point.errors.estimate([terms[0] + terms[1]] if is_paired else terms, units)

    # Between budgets, the truth is taken to lie between the straight line and twice the bend.
    def is_worse(size: float) -> bool:
        return bool((own := excess(size)) and own.interval()[0] + min(0, 2 * b.bend(size)) > 0)

    def is_better(size: float) -> bool:
        return bool((own := excess(size)) and own.interval()[1] + max(0, 2 * b.bend(size)) < 0)

    def factor(size: float) -> float:
        return round(math.exp(size) / point.parameters, 10)

    smallest, largest = b.sizes[[0, -1]]
    low = _as_far_as(is_worse, b.sizes, b.is_gradual)
    high = _as_far_as(is_better, b.sizes[::-1], b.is_gradual)
    if not b.falls:  # then a bound means something only if it holds for every size
        low, high = low if low == largest else nan, high if high == smallest else nan
        return Exchange(nan, factor(low), factor(high), FLAT if b.is_flat else NO_CLEAR_FALL)
    target = a.level(math.log(point.parameters))
    if target < b.levels[-1]:
        return Exchange(low=factor(low), note=NOT_REACHED)
    if target > b.levels[0]:
        return Exchange(high=factor(high), note=_REACHED_AT_ONCE)
    match = np.fmax(smallest, _as_far_as(lambda size: bool(b.level(size) > target), b.sizes))
    low, high = np.minimum(low, match), np.maximum(high, match)
    note = _OPEN if math.isnan(low + high) else _COARSE * (not b.is_gradual)
    return Exchange(factor(match), factor(low), factor(high), note)


def _as_far_as(holds: Callable[[float], bool], sizes: Sample, between: bool = True) -> float:
    """The size up to which something holds without a break. NaN if it fails at the first."""
    if not holds(sizes[0]):
        return nan
    steps = np.interp(
        np.arange(0, len(sizes) - 0.9, 0.25 if between else 1), range(len(sizes)), sizes
    )
    for good, bad in pairwise(steps.tolist()):
        if not holds(bad):
            for _ in range(_HALVINGS * between):
                good, bad = (middle, bad) if holds(middle := (good + bad) / 2) else (good, middle)
            return float(good)
    return float(sizes[-1])


def exchange_table(
    conditions: Sequence[Condition], curves: Callable[[list[int]], Curves]
) -> pd.DataFrame:
    """A row for each ordered pair and condition. `curves` takes the positions of some conditions.

    Unless the budget is varied, the table has only its header.
    """
    columns, series = ["a", "b", "budget", *(f.name for f in fields(Exchange))], defaultdict(list)
    for number, condition in enumerate(conditions):
        series[tuple(v for name, v in condition.settings.items() if name != "budget")].append(
            number
        )

    def rows(own: Curves, budget: int) -> Iterator[list[object]]:
        for a, b in permutations(own, 2):
            yield [a, b, None, *vars(exchange(own[a], budget, own[b])).values()]

    tables = {number: pd.DataFrame(columns=columns) for number in range(len(conditions))}
    for numbers in (numbers for numbers in series.values() if numbers[1:]):
        own = curves(numbers)
        tables |= {n: pd.DataFrame(rows(own, i), columns=columns) for i, n in enumerate(numbers)}
    return joined(zip(conditions, tables.values(), strict=True))
