"""An architecture's scores as the tests take them: one for each seed, or for each split."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nan

import numpy as np
import pandas as pd

from parambudget.analysis.metrics import Metric
from parambudget.analysis.statistics import Estimate, Sample, mean_over_splits, sum_of_means
from parambudget.study.model import MAX_SPLITS

TWINS = "one network under two names"


@dataclass(frozen=True)
class Splits:
    """How a group's values came about, if each is the mean over the seeds of one split."""

    overlap: float  # test examples ÷ training examples
    seeds: float  # in a split, on average
    seed_variance: float  # of one run within its split; NaN with one seed
    most: int = MAX_SPLITS  # that the data allows


@dataclass(frozen=True)
class Group:
    """One architecture under one condition, on one metric."""

    name: str
    network: str  # groups with the same one share their random streams, seed by seed
    values: Sample  # of the runs that did not diverge, in the order of the seeds or splits
    diverged: int = 0
    unreached: int = 0  # runs that never got to the threshold, and stand at the length of training
    first_cut_off: float = inf  # the shortest of those lengths
    step_examples: frozenset[int] = frozenset()  # the batch sizes, where they are the values' unit
    runs: tuple[str, ...] = ()  # their ids
    splits: Splits | None = None

    @property
    def identity(self) -> tuple[str, tuple[str, ...]]:
        """Equal for two groups that are the same runs under two names."""
        return self.network, self.runs

    @property
    def mean(self) -> float:
        return float(self.values.mean()) if len(self.values) else nan

    @property
    def over(self) -> str:
        return "splits" if self.splits else "seeds"

    def is_paired_with(self, other: "Group") -> bool:
        return bool(self.splits) or self.network == other.network

    def estimate(self, terms: Sequence[Sample]) -> Estimate | None:
        """Estimate a sum of means of values like this group's. None if its noise is unknown."""
        if self.splits:
            return mean_over_splits(np.sum(terms, axis=0), self.splits.overlap)
        return sum_of_means(terms)


def groups_of(runs: pd.DataFrame, metric: Metric) -> list[Group]:
    def group(name: str, rows: pd.DataFrame) -> Group:
        ok = rows[rows["status"] == "ok"]
        values = ok[metric.name].astype(float)
        entered = entered_steps(ok).astype(float) if metric.is_steps else values
        splits = None
        if "split" in rows:
            share, seeds = rows["test_share"].iloc[0], len(rows) / rows["split"].nunique()
            variance = entered.groupby(ok["split"]).var().mean()
            most = np.nanmin([MAX_SPLITS, rows["groups"].iloc[0] if "groups" in rows else nan])
            splits = Splits(share / (1 - share), seeds, variance, int(most))
        return Group(
            name,
            network_keys(rows.iloc[:1]).iloc[0],
            np.asarray(by_split(entered, ok), dtype=np.float64),
            diverged=len(rows) - len(ok),
            unreached=entered.count() - values.count(),
            first_cut_off=min(entered[values.isna()].dropna(), default=inf),
            step_examples=frozenset(rows["batch_size"] if metric.is_steps else ()),
            runs=tuple(rows["run"]),
            splits=splits,
        )

    return [group(str(name), rows) for name, rows in runs.groupby("architecture", sort=False)]


def by_split(values: "pd.Series[float]", runs: pd.DataFrame) -> "pd.Series[float]":
    """Each split's mean of the values of these runs, or the values themselves if there is one."""
    return values.groupby(runs["split"]).mean(skipna=False) if "split" in runs else values


def entered_steps(runs: pd.DataFrame) -> "pd.Series[int]":
    """Steps to the threshold. A run that never got there enters at the length of its training."""
    return runs["steps_to_threshold"].fillna(runs["steps"])


def network_keys(table: pd.DataFrame) -> "pd.Series[str]":
    """A key that is equal in the rows of one network, under whatever name."""
    return table["family"] + " " + table["widths"] + " " + table["options"].fillna("")


def obstacle(*groups: Group) -> str:
    """Why these groups cannot be tested, whatever their values. Empty if they can."""
    batch_sizes = {size for group in groups for size in group.step_examples}
    if any(group.diverged for group in groups):
        return "a run diverged, and the rest are no fair sample"
    if len({group.identity for group in groups}) == 1:
        return TWINS
    if any(np.isnan(group.values).any() for group in groups):
        return (
            "the runs' training code recorded no steps"
            if batch_sizes
            else "the metric has no value"
        )
    if len(batch_sizes) > 1:
        return "steps of different batch sizes are different units"
    if any(len(group.values) < 2 for group in groups):
        return f"one {groups[0].over.removesuffix('s')} gives no measure of noise"
    return ""
