"""An architecture's scores as the tests take them: one for each seed, or for each split."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress
from math import inf, nan

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parambudget.analysis.example_noise import (
    Examples,
    over_rounds,
    over_test_examples,
    with_test_examples,
)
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
    most: int = MAX_SPLITS  # that the data allows
    names: tuple[object, ...] = ()  # of the split behind each value


@dataclass(frozen=True)
class ByExample:
    """The scores of one condition's learners on each unit of examples."""

    examples: Examples
    scores: Mapping[str, Mapping[str, Sample]]  # by learner and metric: repeats × units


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
    by_example: Sample | None = None  # repeats × units
    examples: Examples | None = None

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

    def estimate(self, terms: Sequence[Sample], units: Sample | None = None) -> Estimate | None:
        """Estimate a sum of means of values like this group's. None if its noise is unknown.

        `units` is the same sum for each repeat and unit of examples, as `combined` gives it.
        """
        terms = [np.sum(terms, axis=0)] if self.splits else terms
        if units is None or not self.examples:
            if self.splits:
                return mean_over_splits(terms[0], self.splits.overlap)
            return sum_of_means(terms)
        if self.examples.folds:
            return over_rounds(terms[0], units, self.examples.folds)
        if over_runs := sum_of_means(terms):
            return with_test_examples(over_runs, units)
        return over_test_examples(sum(float(each.mean()) for each in terms), units)

    def minus(self, other: "Group") -> Estimate | None:
        return self.estimate(terms_between(self, other), combined([self, other], [1, -1]))


def pairs_to_test(names: Iterable[str], reference: str | None = None) -> list[tuple[str, str]]:
    """Every pair, or each architecture as a with the reference as b."""
    if reference:
        return [(name, reference) for name in names if name != reference]
    return list(combinations(names, 2))


def terms_between(a: Group, b: Group) -> list[Sample]:
    """Independent samples whose means add up to a − b: for paired values, their differences."""
    return [a.values - b.values] if a.is_paired_with(b) else [a.values, -b.values]


def combined(groups: Sequence[Group], weights: Sequence[float] | Sample) -> Sample | None:
    """A weighted sum of the groups' scores by example, if all have some that enter a verdict."""
    scores = [
        g.by_example
        for g in groups
        if g.by_example is not None and g.examples and g.examples.decide
    ]
    if len(scores) < len(groups):
        return None
    return np.asarray(sum(w * own for w, own in zip(weights, scores, strict=True) if w))


def task_among(columns: Collection[str]) -> Task:
    """The task of one dataset's table of runs, which has most of that task's metrics."""
    return max(TASKS.values(), key=lambda task: sum(m.name in columns for m in task.metrics))


def metrics_among(columns: Collection[str]) -> list[Metric]:
    return [metric for metric in task_among(columns).metrics if metric.name in columns]


def groups_of(
    runs: pd.DataFrame, metric: Metric, by_example: ByExample | None = None
) -> list[Group]:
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
            values = np.bincount(positions, entered[ok]) / np.bincount(positions)
            splits = Splits(share / (1 - share), int(most), tuple(names))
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
            by_example=by_example.scores[name].get(metric.name) if by_example else None,
            examples=by_example.examples if by_example else None,
        )

    codes, names = pd.factorize(runs["architecture"])
    return [group(str(name), np.flatnonzero(codes == code)) for code, name in enumerate(names)]


def of_networks(runs: pd.DataFrame) -> pd.DataFrame:
    """The rows of runs.csv without those of estimators."""
    return runs[runs["parameters"].notna()] if "parameters" in runs else runs


def having(metric: Metric, runs: pd.DataFrame) -> pd.DataFrame:
    """An estimator has only test scores."""
    return runs if metric.measure else of_networks(runs)


def by_split(values: "pd.Series[float]", runs: pd.DataFrame) -> "pd.Series[float]":
    """Each split's mean of the values of these runs, or the values themselves if there is one."""
    return values.groupby(runs["split"]).mean(skipna=False) if "split" in runs else values


def entered_steps(runs: pd.DataFrame) -> "pd.Series[int]":
    """Steps to the threshold. A run that never got there enters at the length of its training."""
    return runs["steps_to_threshold"].fillna(runs["steps"])


def network_keys(table: pd.DataFrame) -> "pd.Series[str]":
    """A key that is equal in the rows of one network, under whatever name."""
    return table["family"] + " " + table["widths"].fillna("") + " " + table["options"].fillna("")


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
