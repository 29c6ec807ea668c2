"""Which architectures may be the best, by Hsu's (1984) multiple comparisons with the best.

Each of k architectures is tested one-sidedly against the k − 1 others, by the verdicts' own test.
Bonferroni's correction stands in for Dunnett's, which would need equal variances. Only the tests of
the truly best architecture can lose it, so the set holds that one with 95% confidence. The loser of
a verdict is ruled out too, since the last steps of Holm's correction can be the milder.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from math import inf, nan

import numpy as np
import pandas as pd

from parambudget.analysis.groups import Group, obstacle
from parambudget.analysis.overall import DatasetResults
from parambudget.analysis.statistics import ranks_lie_below_zero, signed_rank_p
from parambudget.study.model import ALPHA, fewest_datasets

Sweeps = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Standing:
    """A row of best.csv."""

    architecture: str
    behind: float = nan  # the best of the others; negative for the one that leads
    # These intervals hold for all architectures at once, and always reach 0.
    low: float = nan
    high: float = nan
    may_be_best: bool | None = None
    may_be_best_depth: bool | None = None  # among the architectures of its sweep
    note: str = ""


def standings(
    groups: Sequence[Group],
    higher_is_better: bool,
    rivals: int,
    defeats: Collection[tuple[str, str]] = (),
    by_ranks: bool = False,
) -> list[Standing]:
    """`rivals` is the number of tests that the correction allows for.

    `defeats` has each verdict's loser and winner. `by_ranks` is for errors that are paired by
    dataset, where Wilcoxon's test decides and the intervals only describe.
    """
    sound = [g for g in groups if not g.diverged and not np.isnan(g.mean)]
    field = list({group.identity: group for group in sound}.values())
    sign, level = -1 if higher_is_better else 1, ALPHA / rivals
    lags = np.array([[sign * (a.mean - b.mean) for b in field] for a in field])
    slack = np.full((len(field), len(field)), inf)
    for i, j in zip(*np.triu_indices(len(field), 1), strict=True):
        a, b = field[i], field[j]
        if not (obstacle(a, b) or a.unreached or b.unreached) and (estimate := a.minus(b)):
            slack[i, j] = slack[j, i] = estimate.reach(level)
    is_within_reach = np.array([own.all() for own in lags <= slack])
    losers = {a.identity for a in sound for b in sound if (a.name, b.name) in defeats}

    def may_be_best(i: int) -> bool:
        if field[i].identity in losers:
            return False
        if not by_ranks:
            return bool(is_within_reach[i])
        leads = (other.values - field[i].values for other in field)
        return not any(ranks_lie_below_zero(d) and signed_rank_p(d) / 2 < level for d in leads)

    def standing(group: Group) -> Standing:
        if group.diverged or np.isnan(group.mean):
            why = "a run diverged" if group.diverged else "the metric has no value"
            return Standing(group.name, note=f"{why}, so it is left out")
        if len(field) == 1:
            return Standing(group.name, may_be_best=True, note="there is no other to compare with")
        i = [each.identity for each in field].index(group.identity)
        others = np.arange(len(field)) != i
        low = min(0, (lags[i] - slack[i])[others].max())
        high = (lags[i] + slack[i])[others & is_within_reach].max(initial=0)
        ends = [end if np.isfinite(end) else nan for end in (low, high)]
        note = "some of its pairs have no test" if np.isinf(slack[i, others]).any() else ""
        return Standing(
            group.name, lags[i, others].max(), ends[0], ends[1], may_be_best(i), note=note
        )

    return list(map(standing, groups))


def best_table(
    groups: Sequence[Group],
    higher_is_better: bool,
    sweeps: Sweeps,
    pairs: pd.DataFrame,
    by_ranks: bool = False,
) -> pd.DataFrame:
    """For one condition and the verdicts on its `pairs`. One architecture gives no row."""
    verdicts = pairs[["a", "b", "verdict"]].to_numpy()
    defeats = {(a, b) for a, b, verdict in verdicts if verdict == "worse"}
    defeats |= {(b, a) for a, b, verdict in verdicts if verdict == "better"}
    # A sweep has the same correction, so that no depth is ruled out that may be the best of all.
    rivals = max(1, len({group.identity for group in groups}) - 1)

    def among(field: Sequence[Group]) -> list[Standing]:
        return standings(field, higher_is_better, rivals, defeats, by_ranks)

    rows = among(groups) if groups[1:] else []
    in_its_sweep = {
        each.architecture: each.may_be_best
        for depths in sweeps.values()
        for each in among([group for group in groups if group.name in depths])
    }
    rows = [replace(row, may_be_best_depth=in_its_sweep.get(row.architecture)) for row in rows]
    return pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(Standing)])


def log_errors(datasets: Mapping[str, DatasetResults]) -> pd.DataFrame:
    """Datasets × architectures, on the datasets that count and where all have a ratio."""
    errors = {name: each.errors() for name, each in datasets.items() if not each.is_trivial}
    return pd.DataFrame(errors, dtype=float).T.dropna().map(np.log)


def overall_best_table(
    datasets: Mapping[str, DatasetResults], sweeps: Sweeps, pairs: pd.DataFrame
) -> pd.DataFrame:
    """With the dataset as the unit, and in shares of the others' least error."""
    logs, groups = log_errors(datasets), []
    if len(logs) >= fewest_datasets(pairs=1):
        groups = [
            Group(str(name), "paired by dataset", own.to_numpy(), runs=tuple(map(str, own)))
            for name, own in logs.items()
        ]
    table = best_table(groups, False, sweeps, pairs, by_ranks=True)
    shares = {name: np.expm1(table[name].astype(float)) for name in ("behind", "low", "high")}
    return table.assign(**shares, datasets=len(logs))
