"""The runs of each architecture under one condition, compared in pairs on each metric."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from math import inf, nan
from typing import Literal

import numpy as np
import pandas as pd

from parambudget.analysis.example_noise import Answers, joint_interval
from parambudget.analysis.metrics import Metric, metrics_among
from parambudget.analysis.statistics import (
    ALPHA,
    Estimate,
    Sample,
    holm,
    seeds_to_detect,
    share_above,
    sum_of_means,
)
from parambudget.analysis.tables import entered_steps, network_keys
from parambudget.study.model import Analysis


@dataclass(frozen=True)
class Group:
    """One architecture under one condition, on one metric."""

    name: str
    network: str  # groups with the same one share their random streams, seed by seed
    values: Sample  # of the runs that did not diverge, in the order of the seeds
    diverged: int = 0
    unreached: int = 0  # runs that never got to the threshold, and stand at the length of training
    first_cut_off: float = inf  # the shortest of those lengths
    step_examples: int | None = None  # the batch size, where it is the values' unit
    first_run: str = ""  # its id, which is the same only if the settings are too

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for two groups that are the same runs under two names."""
        return self.network, self.first_run

    @property
    def mean(self) -> float:
        return float(self.values.mean()) if len(self.values) else nan


def groups_of(runs: pd.DataFrame, metric: Metric) -> list[Group]:
    def group(name: str, rows: pd.DataFrame) -> Group:
        ok = rows[rows["status"] == "ok"]
        values = ok[metric.name]
        entered = entered_steps(ok) if metric.is_steps else values
        return Group(
            name,
            network_keys(rows).iloc[0],
            np.asarray(entered.astype(float), dtype=np.float64),
            diverged=len(rows) - len(ok),
            unreached=entered.count() - values.count(),
            first_cut_off=min(entered[values.isna()].dropna(), default=inf),
            step_examples=int(rows["batch_size"].iloc[0]) if metric.is_steps else None,
            first_run=rows["run"].iloc[0],
        )

    return [group(str(name), rows) for name, rows in runs.groupby("architecture", sort=False)]


def obstacle(*groups: Group) -> str:
    """Why these groups cannot be tested, whatever their values. Empty if they can."""
    if any(group.diverged for group in groups):
        return "a run diverged, and the rest are no fair sample"
    if len({group.identity for group in groups}) == 1:
        return "one network under two names"
    if any(np.isnan(group.values).any() for group in groups):
        is_steps = groups[0].step_examples is not None
        return (
            "the runs' training code recorded no steps" if is_steps else "the metric has no value"
        )
    if len({group.step_examples for group in groups}) > 1:
        return "steps of different batch sizes are different units"
    if any(len(group.values) < 2 for group in groups):
        return "one seed gives no measure of noise"
    return ""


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
    """Independent samples whose means add up to a − b: for one network, the seeds' differences."""
    return [a.values - b.values] if a.network == b.network else [a.values, -b.values]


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


def comparisons_table(
    runs: pd.DataFrame, answers: Mapping[str, Mapping[str, Answers]], analysis: Analysis
) -> pd.DataFrame:
    rows = [
        vars(row)
        for metric in metrics_among(runs.columns)
        for row in PairTests(groups_of(runs, metric), metric, analysis, answers).comparisons()
    ]
    table = pd.DataFrame(rows, columns=[field.name for field in fields(Comparison)])
    return table.astype({"seeds_needed": "Int64"})


class PairTests:
    """One family of tests: the pairs of one condition and metric."""

    def __init__(
        self,
        groups: Sequence[Group],
        metric: Metric,
        analysis: Analysis,
        answers: Mapping[str, Mapping[str, Answers]],
    ) -> None:
        self._pairs, self._metric, self._answers = list(combinations(groups, 2)), metric, answers
        self._is_primary = metric.name == analysis.metric
        self._equivalence_margin = analysis.margins.of(metric.name)
        self._size = len({networks(a, b) for a, b in self._pairs} - {None})

    def comparisons(self) -> list[Comparison]:
        tests = [
            (networks(a, b), None if _obstacle_to_a_pair(a, b) else sum_of_means(_terms(a, b)))
            for a, b in self._pairs
        ]
        outcomes = zip(self._pairs, tests, adjusted_p_values(tests), strict=True)
        return [
            self._tested(a, b, estimate, p_adjusted) if estimate else self._untested(a, b)
            for (a, b), (_, estimate), p_adjusted in outcomes
        ]

    def _described(self, a: Group, b: Group) -> Comparison:
        higher, lower = (a, b) if self._metric.higher_is_better else (b, a)
        beats = nan if _obstacle_to_a_pair(a, b) else share_above(higher.values, lower.values)
        return Comparison(
            self._metric.name,
            a.name,
            b.name,
            difference=a.mean - b.mean,
            role="primary" if self._is_primary else "exploratory",
            margin=self._equivalence_margin,
            probability_a_beats_b=beats,
        )

    def _untested(self, a: Group, b: Group) -> Comparison:
        cut_off = ", and runs that never reached the threshold" if _unreached(a, b) else ""
        reason = _obstacle_to_a_pair(a, b) or f"no variation over seeds{cut_off}"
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
            paired=a.network == b.network,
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
        seeds = seeds_to_detect(self._equivalence_margin, _terms(a, b), ALPHA / self._size)
        return replace(row, seeds_needed=seeds)

    def _joint_interval(self, a: Group, b: Group, estimate: Estimate) -> tuple[float, float]:
        if self._metric.is_steps:
            return estimate.interval()
        # A gap has the test examples' noise of its score.
        measure = self._metric.measure or ("accuracy" if self._metric.is_share else "rmse")
        answers_a, answers_b = (self._answers.get(g.name, {}).get(measure) for g in (a, b))
        if answers_a is None or answers_b is None:
            return nan, nan
        return joint_interval(estimate, answers_a, answers_b, a.network == b.network)


def _against_the_margin(row: Comparison) -> str:
    if row.p_equivalence < ALPHA:
        return "real, but inside the margin"
    return "real; its estimate is inside the margin" if abs(row.difference) < row.margin else ""


def _unreached(a: Group, b: Group) -> str:
    if not (a.unreached or b.unreached):
        return ""
    counts = [f"{group.unreached} of {len(group.values)}" for group in (a, b)]
    return "never reached the threshold: {} runs of a, {} of b".format(*counts)
