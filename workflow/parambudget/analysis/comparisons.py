"""The runs of each architecture under one condition, compared in pairs on each metric."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from math import nan
from typing import Literal, Self

import numpy as np
import pandas as pd

from parambudget.analysis.example_noise import with_test_examples
from parambudget.analysis.groups import (
    ByExample,
    Group,
    combined,
    groups_of,
    having,
    metrics_among,
    obstacle,
    pairs_to_test,
    terms_between,
)
from parambudget.analysis.statistics import (
    POWER,
    Estimate,
    chance_to_settle,
    holm,
    seeds_to_detect,
    share_above,
)
from parambudget.study.model import ALPHA, Analysis
from parambudget.tasks.metrics import Metric

INSIDE_THE_MARGIN = "real, but inside the margin"
OTHER_SIDE = {"better": "worse", "worse": "better"}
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
    over: str = "seeds"  # what the interval and the verdict allow for
    settled_by: str = ""  # if it is inconclusive
    splits_needed: int | None = None
    test: str = ""
    relative_low: float = nan  # The interval, as shares of b's mean error.
    relative_high: float = nan


def comparisons_table(
    runs: pd.DataFrame, by_example: ByExample | None, analysis: Analysis
) -> pd.DataFrame:
    rows = []
    for metric in metrics_among(runs.columns):
        margin, is_primary = analysis.margins.of(metric.name), metric.name == analysis.metric
        groups = groups_of(having(metric, runs), metric, by_example)
        rows += PairTests.among(groups, metric, margin, is_primary, analysis.against).comparisons()
    return as_table(rows)


def as_table(rows: Sequence[Comparison]) -> pd.DataFrame:
    table = pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(Comparison)])
    return table.astype({"seeds_needed": "Int64", "splits_needed": "Int64"})


class PairTests:
    """One family of tests: the pairs of one condition and metric."""

    def __init__(
        self,
        pairs: Iterable[tuple[Group, Group]],
        metric: Metric,
        margin: float,
        is_primary: bool = True,
    ) -> None:
        """With a `margin` of NaN, no pair is equivalent."""
        self._pairs = [(a.beside(b), b.beside(a)) for a, b in pairs]
        self._metric = metric
        self._is_primary, self._equivalence_margin = is_primary, margin
        self._size = len({networks(a, b) for a, b in self._pairs} - {None})

    @classmethod
    def among(
        cls,
        groups: Sequence[Group],
        metric: Metric,
        margin: float,
        is_primary: bool = True,
        reference: str | None = None,
    ) -> Self:
        named = {group.name: group for group in groups}
        pairs = [(named[a], named[b]) for a, b in pairs_to_test(named, reference) if b in named]
        return cls(pairs, metric, margin, is_primary)

    def comparisons(self) -> list[Comparison]:
        tests = [
            (networks(a, b), None if _obstacle_to_a_pair(a, b) else a.minus(b))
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
        relative_low, relative_high = self._as_shares(b, low, high)
        test, over = _test_of(a, b)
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
            over=over,
            test=test,
            relative_low=relative_low,
            relative_high=relative_high,
        )
        if p_adjusted < ALPHA:
            a_is_better = (estimate.value > 0) == self._metric.higher_is_better
            note = row.note or _against_the_margin(row)
            return replace(row, verdict="better" if a_is_better else "worse", note=note)
        if p_equivalence < ALPHA:
            return replace(row, verdict="equivalent")
        # At the strictest of Holm's levels, which a lone difference has to meet.
        level = ALPHA / self._size
        if estimate.parts:
            return _with_outlook(row, estimate, a, level)
        seeds = seeds_to_detect(self._equivalence_margin, terms_between(a, b), level)
        return replace(row, seeds_needed=seeds, settled_by="more seeds" if seeds else "")

    def _joint_interval(self, a: Group, b: Group, estimate: Estimate) -> tuple[float, float]:
        """On one split, the interval over seeds and test examples, whichever the verdict takes."""
        if a.splits:
            return nan, nan
        if self._metric.is_steps or estimate.parts:
            return estimate.interval()
        if a.by_example is None or b.by_example is None:
            return nan, nan
        return with_test_examples(estimate, a.by_example - b.by_example).interval()

    def _as_shares(self, b: Group, *differences: float) -> list[float]:
        """Of b's mean error. A gap is no error, and nor is the inverse of a reward."""
        metric = self._metric
        is_reward = metric.higher_is_better and metric.perfect == math.inf
        error = nan if is_reward else metric.error_of(b.mean)
        has_errors = error > 0 and (metric.measure or not metric.may_be_negative)
        return [each / error if has_errors else nan for each in differences]


def _test_of(a: Group, b: Group) -> tuple[str, str]:
    """The name of a pair's test, and what it allows for."""
    of_runs = "paired" if a.is_paired_with(b) else "welch"
    if not a.examples or combined([a, b], [1, -1]) is None:
        return "corrected" if a.splits else of_runs, a.over
    return ("rounds", a.over) if a.examples.folds else (of_runs, f"{a.over} and test examples")


def _with_outlook(row: Comparison, estimate: Estimate, a: Group, level: float) -> Comparison:
    """Say how many runs would probably settle a pair, or that they would probably not."""
    runs, step = len(a.values), a.examples.folds if a.examples and row.test == "rounds" else 1
    counts = range(runs + step, (a.splits.most if a.splits else _MOST_ADVISED_SEEDS) + 1, step)
    chances = [chance_to_settle(estimate, count / runs, row.margin, level) for count in counts]
    enough = next((n for n, chance in zip(counts, chances, strict=True) if chance >= POWER), None)
    if enough and a.splits:
        return replace(row, settled_by="more splits", splits_needed=enough)
    if enough:
        return replace(row, settled_by="more seeds", seeds_needed=enough)
    # The corrected test and a lone round count some luck of the runs as that of the examples.
    if row.test == "corrected" or runs == step or max(chances, default=0) > 1 - POWER:
        return replace(row, settled_by="more runs or more data")
    return replace(row, settled_by="more data")


def _against_the_margin(row: Comparison) -> str:
    if row.p_equivalence < ALPHA:
        return INSIDE_THE_MARGIN
    return "real; its estimate is inside the margin" if abs(row.difference) < row.margin else ""


def _unreached(a: Group, b: Group) -> str:
    if not (a.unreached or b.unreached):
        return ""
    counts = [f"{group.unreached} of {len(group.runs)}" for group in (a, b)]
    return "never reached the threshold: {} runs of a, {} of b".format(*counts)
