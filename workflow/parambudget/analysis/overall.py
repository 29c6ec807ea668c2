"""Each pair of architectures over several datasets, with the dataset as the unit (Demšar, 2006)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from math import nan
from typing import Literal

import numpy as np
import pandas as pd

from parambudget.analysis.comparisons import INSIDE_THE_MARGIN
from parambudget.analysis.groups import ByExample, Group, groups_of, pairs_to_test
from parambudget.analysis.statistics import (
    Sample,
    holm,
    ranks_lie_below_zero,
    signed_rank_p,
    sum_of_means,
)
from parambudget.study.model import ALPHA, fewest_datasets
from parambudget.tasks.metrics import Metric

WITHOUT_A_RATIO = "where a run diverged or a score is missing"


@dataclass(frozen=True)
class DatasetResults:
    """One dataset's rows of runs.csv and comparisons.csv, under one condition."""

    metric: Metric
    runs: pd.DataFrame
    comparisons: pd.DataFrame
    by_example: ByExample | None = None
    reference: str | None = None  # if every pair has this architecture as its b

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self.comparisons[self.comparisons["metric"] == self.metric.name]

    @cached_property
    def groups(self) -> dict[str, Group]:
        return {group.name: group for group in groups_of(self.runs, self.metric, self.by_example)}

    @cached_property
    def comparable(self) -> list[Group]:
        """The groups on the splits that all have, so that their means can stand side by side."""
        present = [group for group in self.groups.values() if len(group.values)]
        return [reduce(Group.beside, present, group) for group in self.groups.values()]

    @property
    def is_trivial(self) -> bool:
        """Whether no network beats the trivial guess. Of one that diverged, that is not known."""
        return "beats_trivial" in self.runs and not self.runs["beats_trivial"].fillna(1).any()

    @property
    def is_complete(self) -> bool:
        return all(len(group.values) or group.diverged for group in self.comparable)

    def errors(self) -> dict[str, float]:
        """Each architecture's mean error. NaN if a run diverged, or the metric gives no error."""
        return {g.name: nan if g.diverged else self.error_of(g.mean) for g in self.comparable}

    @property
    def has_no_errors(self) -> bool:
        """Whether the scores lie on both sides of what a ratio needs."""
        means = (group.mean for group in self.groups.values() if not math.isnan(group.mean))
        return any(math.isnan(self.error_of(mean)) for mean in means)

    def ranks(self) -> "pd.Series[float]":
        means = pd.Series({g.name: nan if g.diverged else g.mean for g in self.comparable})
        return means.rank(ascending=not self.metric.higher_is_better)

    def lag(self, first: str, second: str, by_sign: bool) -> float:
        """The logarithm of the ratio of two errors, or just its sign. NaN if either has none."""
        a, b = self.groups[first], self.groups[second]
        if a.diverged or b.diverged:
            return nan
        means = a.beside(b).mean, b.beside(a).mean
        if by_sign:
            return float(np.sign(means[0] - means[1])) * (-1 if self.metric.higher_is_better else 1)
        return math.log(self.error_of(means[0]) / self.error_of(means[1]))

    def error_of(self, score: float) -> float:
        """An error of 0 has no ratio, so it counts as half the least that these runs could show."""
        error = self.metric.error_of(score)
        if error != 0:
            return error if error > 0 else nan
        of_runs = self.metric.error_of(self.runs[self.metric.name].to_numpy(dtype=float))
        runs = len(self.runs) / self.runs["architecture"].nunique()
        return float(min(of_runs[of_runs > 0], default=1) / runs / 2)


@dataclass(frozen=True)
class Overall:
    """A row of overall.csv."""

    a: str
    b: str
    wins: int
    losses: int
    undecided: int
    error_ratio: float = nan  # a ÷ b, as the geometric mean over the datasets
    low: float = nan
    high: float = nan
    p_adjusted: float = nan
    verdict: Literal["better", "worse", "equivalent", "inconclusive"] = "inconclusive"
    p: float = nan
    datasets: int = 0  # those that count, and on which both have a score
    note: str = ""
    margin: float = nan  # Ratios between 1 / (1 + margin) and 1 + margin do not matter.
    p_equivalence: float = nan
    trivial: int = 0  # the datasets that do not count, since nothing beats the trivial guess there


def overall_table(datasets: Sequence[DatasetResults], margin: float) -> pd.DataFrame:
    """The table for one condition. Without datasets, it has only its header."""
    pairs = pairs_to_test(datasets[0].groups, datasets[0].reference) if datasets else []
    trivial, datasets = sum(each.is_trivial for each in datasets), informative(datasets)
    by_sign = goes_by_sign(datasets)
    verdicts = [
        {(a, b): verdict for a, b, verdict in each.pairs[["a", "b", "verdict"]].to_numpy()}
        for each in datasets
    ]
    lags = (np.array([each.lag(*pair, by_sign) for each in datasets]) for pair in pairs)
    logs = [own[~np.isnan(own)] for own in lags]
    rows = [
        replace(
            _described(pair, [own[pair] for own in verdicts], log, by_sign, margin), trivial=trivial
        )
        for pair, log in zip(pairs, logs, strict=True)
    ]
    adjusted = holm(np.array([1.0 if math.isnan(row.p) else row.p for row in rows])).tolist()
    judged = (
        _judged(*each, len(pairs), len(datasets)) for each in zip(rows, logs, adjusted, strict=True)
    )
    return pd.DataFrame(map(vars, judged), columns=[field.name for field in fields(Overall)])


def informative(datasets: Iterable[DatasetResults]) -> list[DatasetResults]:
    return [each for each in datasets if not each.is_trivial]


def goes_by_sign(datasets: Iterable[DatasetResults]) -> bool:
    """Without ratios, only who is ahead can be compared. Wilcoxon's test is then the sign test."""
    return any(each.has_no_errors for each in informative(datasets))


def _described(
    pair: tuple[str, str], verdicts: list[str], logs: Sample, by_sign: bool, margin: float
) -> Overall:
    wins, losses = verdicts.count("better"), verdicts.count("worse")
    row = Overall(*pair, wins, losses, len(verdicts) - wins - losses, datasets=len(logs))
    if not len(logs):
        return row
    if by_sign:
        ahead, behind = (logs < 0).sum(), (logs > 0).sum()
        row = replace(row, note=f"by the sign test: a is ahead on {ahead}, and behind on {behind}")
    else:
        row = replace(row, error_ratio=math.exp(logs.mean()), margin=margin)
        if estimate := sum_of_means([logs]):
            low, high = np.exp(estimate.interval()).tolist()
            row = replace(row, low=low, high=high)
            # A t-test on a handful of datasets would rest on their normality alone.
            if len(logs) >= fewest_datasets(pairs=1):
                row = replace(row, p_equivalence=estimate.p_within(math.log1p(margin)))
    if not logs.any():
        return row
    return replace(row, p=signed_rank_p(logs))


def _judged(row: Overall, logs: Sample, p_adjusted: float, pairs: int, datasets: int) -> Overall:
    notes, needed = [row.note] if row.note else [], fewest_datasets(pairs)
    if row.datasets < needed:
        notes.append(f"too few datasets for a winner; it takes {needed}")
    if row.trivial:
        notes.append(f"without {row.trivial} on which nothing clearly beats the trivial guess")
    if row.datasets < datasets:
        notes.append(f"not compared on {datasets - row.datasets}, {WITHOUT_A_RATIO}")
    if math.isnan(row.p):
        return replace(row, note="; ".join(notes or ["the errors are equal on every dataset"]))
    row = replace(row, p_adjusted=p_adjusted, note="; ".join(notes))
    if p_adjusted >= ALPHA or row.datasets < needed:
        return replace(row, verdict="equivalent") if row.p_equivalence < ALPHA else row
    if row.p_equivalence < ALPHA:
        notes.append(INSIDE_THE_MARGIN)
    # The test goes by ranks, and one dataset can turn the mean ratio against them.
    errs_less = ranks_lie_below_zero(logs)
    if errs_less != (logs.mean() < 0):
        notes.append("the ranks decide, but a few large ratios point the other way")
    return replace(row, verdict="better" if errs_less else "worse", note="; ".join(notes))
