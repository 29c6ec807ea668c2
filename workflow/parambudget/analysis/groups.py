"""An architecture's scores as the tests take them: one for each seed, or for each split."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import inf, nan

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parambudget.analysis.statistics import Estimate, Sample, mean_over_splits, sum_of_means
from parambudget.study.model import MAX_SPLITS
from parambudget.tasks import TASKS, Task
from parambudget.tasks.metrics import Metric

TWINS = "one network under two names"
MISSING = "missing"  # as a status


@dataclass(frozen=True)
class Splits:
    """How a group's values came about, if each is the mean over the seeds of one split."""

    overlap: float  # test examples ÷ training examples
    seeds: float  # in a split, on average
    seed_variance: float  # of one run within its split; NaN with one seed
    most: int = MAX_SPLITS  # that the data allows
    names: tuple[object, ...] = ()  # of the split behind each value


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
        are_one = self.network == other.network and len(self.values) == len(other.values)
        return bool(self.splits) or are_one

    def beside(self, other: "Group") -> "Group":
        """This group on the splits that the other has too."""
        if not (self.splits and other.splits) or self.splits.names == other.splits.names:
            return self
        if self.diverged or other.diverged:  # which allows no test anyway
            return self
        shared = np.isin(np.array(self.splits.names), np.array(other.splits.names))
        splits = replace(self.splits, names=tuple(compress(self.splits.names, shared)))
        return replace(self, values=self.values[shared], splits=splits)

    def estimate(self, terms: Sequence[Sample]) -> Estimate | None:
        """Estimate a sum of means of values like this group's. None if its noise is unknown."""
        if self.splits:
            return mean_over_splits(np.sum(terms, axis=0), self.splits.overlap)
        return sum_of_means(terms)


def task_among(columns: Collection[str]) -> Task:
    """The task of one dataset's table of runs, which has most of that task's metrics."""
    return max(TASKS.values(), key=lambda task: sum(m.name in columns for m in task.metrics))


def metrics_among(columns: Collection[str]) -> list[Metric]:
    return [metric for metric in task_among(columns).metrics if metric.name in columns]


def groups_of(runs: pd.DataFrame, metric: Metric) -> list[Group]:
    """A row whose status is `missing` only names an architecture that has no run here."""
    columns = {name: runs[name].to_numpy() for name in ("status", "run", "split") if name in runs}
    scores = runs[metric.name].to_numpy(dtype=float, na_value=nan)
    entered = entered_steps(runs).to_numpy(dtype=float, na_value=nan) if metric.is_steps else scores
    networks = network_keys(runs).to_numpy()
    share = runs["test_share"].iloc[0] if "split" in runs and len(runs) else nan
    most = min([MAX_SPLITS, *(runs["groups"].dropna()[:1] if "groups" in runs else [])])

    def group(name: str, rows: NDArray[np.intp]) -> Group:
        ok = rows[columns["status"][rows] == "ok"]
        values, cut_off = entered[ok], entered[ok][np.isnan(scores[ok]) & ~np.isnan(entered[ok])]
        splits = None
        if "split" in columns:
            names, positions = np.unique(columns["split"][ok], return_inverse=True)
            counts = np.bincount(positions)
            values = np.bincount(positions, entered[ok]) / counts
            squares = np.bincount(positions, np.square(entered[ok] - values[positions]))
            variances = (squares / np.maximum(counts - 1, 1))[(counts > 1) & ~np.isnan(squares)]
            splits = Splits(
                share / (1 - share),
                len(rows) / len(set(columns["split"][rows])),
                float(variances.mean()) if len(variances) else nan,
                int(most),
                tuple(names),
            )
        return Group(
            name,
            networks[rows[0]],
            values,
            diverged=int(np.count_nonzero(columns["status"][rows] != MISSING)) - len(ok),
            unreached=len(cut_off),
            first_cut_off=min(cut_off, default=inf),
            step_examples=frozenset(runs["batch_size"].iloc[rows] if metric.is_steps else ()),
            runs=tuple(columns["run"][rows]),
            splits=splits,
        )

    codes, names = pd.factorize(runs["architecture"])
    return [group(str(name), np.flatnonzero(codes == code)) for code, name in enumerate(names)]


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
    if not all(len(group.values) for group in groups):
        return "there are no scores to compare"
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
