"""The runs of each architecture under one condition, compared in pairs on each metric."""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from math import nan
from typing import Literal

import numpy as np
import pandas as pd

from parambudget.analysis.example_noise import Answers, joint_interval
from parambudget.analysis.groups import Group, groups_of, metrics_among, obstacle
from parambudget.analysis.statistics import (
    ALPHA,
    POWER,
    Estimate,
    Sample,
    holm,
    power_over_splits,
    seeds_to_detect,
    share_above,
)
from parambudget.study.model import Analysis
from parambudget.tasks.metrics import Metric

_MOST_ADVISED_SEEDS = 100


def _obstacle_to_a_pair(a: Group, b: Group) -> str:
    if reason := obstacle(a, b):
        return reason
    # It would count as faster than a run that got there later.
    if min(a.first_cut_off, b.first_cut_off) < max(a.values.max(), b.values.max()):
        return "a run ended before the threshold, and sooner than others did"
    return ""


def adjusted_p_values(tests: Sequence[tuple[Hashable, Estimate | None]]) -> list[float]:
    """Adjust by Holm's method. Each key counts once, even if untested; the key None is no test."""
    family = {key: test.p_nonzero() if test else 1.0 for key, test in tests if key is not None}
    adjusted = dict(zip(family, holm(np.array(list(family.values()))).tolist(), strict=True))
    return [adjusted[key] if test else nan for key, test in tests]


def networks(a: Group, b: Group) -> Hashable:
    """A key for a pair, the same under any names. None if both are the same runs."""
    return None if a.identity == b.identity else frozenset((a.identity, b.identity))


def _terms(a: Group, b: Group) -> list[Sample]:
    """Independent samples whose means add up to a − b: for paired values, their differences."""
    return [a.values - b.values] if a.is_paired_with(b) else [a.values, -b.values]


@dataclass(frozen=True)
class Comparison:
    """A row of comparisons.csv."""

    metric: str
    a: str
    b: str
    difference: float
    low: float = nan
    high: float = nan
    p_adjusted: float = nan
    verdict: Literal["better", "worse", "equivalent", "inconclusive"] = "inconclusive"
    role: Literal["primary", "exploratory"] = "exploratory"
    p: float = nan
    margin: float = nan
    p_equivalence: float = nan
    probability_a_beats_b: float = nan
    joint_low: float = nan
    joint_high: float = nan
    seeds_needed: int | None = None
    note: str = ""
    paired: bool = False
    over: str = "seeds"  # or "splits": what the interval and the verdict allow for
    settled_by: str = ""  # if it is inconclusive
    splits_needed: int | None = None


def comparisons_table(
    runs: pd.DataFrame, answers: Mapping[str, Mapping[str, Answers]], analysis: Analysis
) -> pd.DataFrame:
    rows = []
    for metric in metrics_among(runs.columns):
        margin, is_primary = analysis.margins.of(metric.name), metric.name == analysis.metric
        rows += PairTests(
            groups_of(runs, metric), metric, margin, is_primary, answers
        ).comparisons()
    return as_table(rows)


def as_table(rows: Sequence[Comparison]) -> pd.DataFrame:
    table = pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(Comparison)])
    return table.astype({"seeds_needed": "Int64", "splits_needed": "Int64"})


class PairTests:
    """One family of tests: the pairs of one condition and metric."""

    def __init__(
        self,
        groups: Sequence[Group],
        metric: Metric,
        margin: float,
        is_primary: bool = True,
        answers: Mapping[str, Mapping[str, Answers]] | None = None,
    ) -> None:
        """With a `margin` of NaN, no pair is equivalent."""
        self._pairs = [(a.beside(b), b.beside(a)) for a, b in combinations(groups, 2)]
        self._metric, self._answers = metric, answers or {}
        self._is_primary, self._equivalence_margin = is_primary, margin
        self._size = len({networks(a, b) for a, b in self._pairs} - {None})

    def comparisons(self) -> list[Comparison]:
        tests = [
            (networks(a, b), None if _obstacle_to_a_pair(a, b) else a.estimate(_terms(a, b)))
            for a, b in self._pairs
        ]
        outcomes = zip(self._pairs, tests, adjusted_p_values(tests), strict=True)
        return [
            self._tested(a, b, estimate, p_adjusted) if estimate else self._untested(a, b)
            for (a, b), (_, estimate), p_adjusted in outcomes
        ]

    def _described(self, a: Group, b: Group) -> Comparison:
        return Comparison(
            self._metric.name,
            a.name,
            b.name,
            difference=a.mean - b.mean,
            role="primary" if self._is_primary else "exploratory",
            margin=self._equivalence_margin,
            probability_a_beats_b=nan if _obstacle_to_a_pair(a, b) else self._share_won(a, b),
            over=a.over,
        )

    def _share_won(self, a: Group, b: Group) -> float:
        higher, lower = (a, b) if self._metric.higher_is_better else (b, a)
        if a.splits:
            return share_above(higher.values - lower.values, np.zeros(1))
        return share_above(higher.values, lower.values)

    def _untested(self, a: Group, b: Group) -> Comparison:
        cut_off = ", and runs that never reached the threshold" if _unreached(a, b) else ""
        reason = _obstacle_to_a_pair(a, b) or f"no variation over {a.over}{cut_off}"
        return replace(self._described(a, b), note=reason)

    def _tested(self, a: Group, b: Group, estimate: Estimate, p_adjusted: float) -> Comparison:
        low, high = estimate.interval()
        joint_low, joint_high = self._joint_interval(a, b, estimate)
        # Runs that were cut off at the same step look alike, however different they are.
        p_equivalence = (
            nan if a.unreached or b.unreached else estimate.p_within(self._equivalence_margin)
        )
        row = replace(
            self._described(a, b),
            low=low,
            high=high,
            p_adjusted=p_adjusted,
            p=estimate.p_nonzero(),
            paired=a.is_paired_with(b),
            p_equivalence=p_equivalence,
            joint_low=joint_low,
            joint_high=joint_high,
            note=_unreached(a, b),
        )
        if p_adjusted < ALPHA:
            a_is_better = (estimate.value > 0) == self._metric.higher_is_better
            note = row.note or _against_the_margin(row)
            return replace(row, verdict="better" if a_is_better else "worse", note=note)
        if p_equivalence < ALPHA:
            return replace(row, verdict="equivalent")
        # At the strictest of Holm's levels, which a lone difference has to meet.
        level = ALPHA / self._size
        if a.splits:
            return _with_outlook(row, a, b, level)
        seeds = seeds_to_detect(self._equivalence_margin, _terms(a, b), level)
        return replace(row, seeds_needed=seeds, settled_by="more seeds" if seeds else "")

    def _joint_interval(self, a: Group, b: Group, estimate: Estimate) -> tuple[float, float]:
        if a.splits:
            return nan, nan
        if self._metric.is_steps:
            return estimate.interval()
        name = self._metric.name
        answers_a, answers_b = (self._answers.get(g.name, {}).get(name) for g in (a, b))
        if answers_a is None or answers_b is None:
            return nan, nan
        return joint_interval(estimate, answers_a, answers_b, a.network == b.network)


def _with_outlook(row: Comparison, a: Group, b: Group, level: float) -> Comparison:
    """Say what would find a difference as large as the one seen or the margin, if that is larger.

    More splits cannot remove the overlap's part of the variance, and more seeds only their own.
    """
    assert a.splits
    assert b.splits
    splits, seeds, overlap = len(a.values), math.ceil(a.splits.seeds), a.splits.overlap
    size, seen = np.nanmax([abs(row.difference), row.margin]), (a.values - b.values).var(ddof=1)
    of_seeds = sum(each.seed_variance / each.seeds for each in (a.splits, b.splits))
    reducible = min(seen, np.nan_to_num(of_seeds))

    def fewest(counts: range, variance: Callable[[int], tuple[float, int]]) -> int | None:
        def suffices(count: int) -> bool:
            return power_over_splits(size, *variance(count), overlap, level) >= POWER

        if not (counts and suffices(counts[-1])):
            return None
        return counts[bisect_left(counts, True, key=suffices)]

    def with_seeds(count: int) -> float:
        return float(seen - reducible * (1 - seeds / count))

    most = a.splits.most
    more_seeds = range(seeds + 1, _MOST_ADVISED_SEEDS + 1)
    by_splits = fewest(range(splits + 1, most + 1), lambda n: (seen, n))
    by_seeds = fewest(more_seeds, lambda n: (with_seeds(n), splits)) if reducible else None
    if by_seeds and (not by_splits or by_seeds * splits < by_splits * seeds):
        return replace(row, settled_by="more seeds", seeds_needed=by_seeds)
    if by_splits:
        return replace(row, settled_by="more splits", splits_needed=by_splits)
    if math.isnan(of_seeds):  # one seed does not show its share of the noise
        return replace(row, settled_by="more seeds or more data")
    if by_both := fewest(more_seeds, lambda n: (with_seeds(n), most)):
        row = replace(row, seeds_needed=by_both, splits_needed=most)
        return replace(row, settled_by="more seeds and splits")
    return replace(row, settled_by="more data")


def _against_the_margin(row: Comparison) -> str:
    if row.p_equivalence < ALPHA:
        return "real, but inside the margin"
    return "real; its estimate is inside the margin" if abs(row.difference) < row.margin else ""


def _unreached(a: Group, b: Group) -> str:
    if not (a.unreached or b.unreached):
        return ""
    counts = [f"{group.unreached} of {len(group.runs)}" for group in (a, b)]
    return "never reached the threshold: {} runs of a, {} of b".format(*counts)
