"""The runs that a test sets against each other, and when it cannot."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from parambudget.analysis.metrics import Metric
from parambudget.analysis.statistics import Estimate, Sample, holm
from parambudget.analysis.tables import entered_steps, network_keys


@dataclass(frozen=True)
class Group:
    """One architecture under one condition, on one metric."""

    name: str
    network: str
    values: Sample  # of the runs that did not diverge, in the order of the seeds
    diverged: int = 0
    unreached: int = 0  # runs that never got to the threshold, and stand at the length of training
    step_examples: int | None = None  # the batch size, where it is the values' unit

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
        )

    return [group(str(name), rows) for name, rows in runs.groupby("architecture", sort=False)]


def obstacle(*groups: Group) -> str:
    """Why these groups cannot be tested, whatever their values. Empty if they can."""
    if any(group.diverged for group in groups):
        return "a run diverged, and the rest are no fair sample"
    if len({group.network for group in groups}) == 1:
        return "one network under two names"
    if any(np.isnan(group.values).any() for group in groups):
        return "the runs' training code recorded no steps"
    if any(len(group.values) < 2 for group in groups):
        return "one seed gives no measure of noise"
    return ""


def adjusted_p_values(tests: Sequence[tuple[Hashable, Estimate | None]]) -> list[float]:
    """Adjust by Holm's method. Each key counts once, even if untested; the key None is no test."""
    family = {key: test.p_nonzero() if test else 1.0 for key, test in tests if key is not None}
    adjusted = dict(zip(family, holm(np.array(list(family.values()))).tolist(), strict=True))
    return [adjusted[key] if test else nan for key, test in tests]


def networks(a: Group, b: Group) -> frozenset[str] | None:
    """A key for a pair, the same under any names. None if both are one network."""
    return None if a.network == b.network else frozenset((a.network, b.network))
