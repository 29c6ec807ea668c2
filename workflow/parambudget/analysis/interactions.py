"""Whether the difference between two architectures changes from one condition to another."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from math import nan
from typing import Literal

import pandas as pd

from parambudget.analysis.comparisons import adjusted_p_values
from parambudget.analysis.groups import (
    TWINS,
    ByExample,
    Group,
    combined,
    groups_of,
    having,
    metrics_among,
    obstacle,
    pairs_to_test,
)
from parambudget.analysis.statistics import Estimate
from parambudget.study.conditions import Condition
from parambudget.study.model import ALPHA, Analysis
from parambudget.tasks.metrics import Metric


@dataclass(frozen=True)
class Interaction:
    """A row of interactions.csv."""

    metric: str
    a: str
    b: str
    condition_1: str
    condition_2: str
    change: float  # a − b under the second condition, minus a − b under the first
    low: float
    high: float
    p_adjusted: float
    verdict: Literal["changes", "inconclusive"]
    role: Literal["primary", "exploratory"]
    note: str


def interactions_table(
    runs: Sequence[tuple[Condition, pd.DataFrame, ByExample | None]], analysis: Analysis
) -> pd.DataFrame:
    rows = []
    for metric in metrics_among(runs[0][1].columns):
        groups = {
            condition.name: groups_of(having(metric, table), metric, own)
            for condition, table, own in runs
        }
        rows += [vars(row) for row in interactions(groups, metric, analysis)]
    return pd.DataFrame(rows, columns=[field.name for field in fields(Interaction)])


def interactions(
    groups: Mapping[str, Sequence[Group]], metric: Metric, analysis: Analysis
) -> list[Interaction]:
    """One family of tests: every pair of architectures with every pair of conditions."""
    # Each of a and b is an architecture's group under the first and under the second condition.
    cases = []
    for first, second in combinations(groups, 2):
        both = {own[0].name: own for own in zip(groups[first], groups[second], strict=True)}
        pairs = pairs_to_test(both, analysis.against)
        cases += [((first, second), both[a], both[b]) for a, b in pairs if b in both]
    tests = [(_key(conditions, a, b), _change(*a, *b)) for conditions, a, b in cases]
    rows, p_values = [], adjusted_p_values(tests)
    for (conditions, a, b), (_, test), p in zip(cases, tests, p_values, strict=True):
        low, high = test.interval() if test else (nan, nan)
        rows.append(
            Interaction(
                metric.name,
                a[0].name,
                b[0].name,
                *conditions,
                change=(a[1].mean - b[1].mean) - (a[0].mean - b[0].mean),
                low=low,
                high=high,
                p_adjusted=p,
                verdict="changes" if p < ALPHA else "inconclusive",
                role="primary" if metric.name == analysis.metric else "exploratory",
                note="" if test else _obstacle(*a, *b) or f"no variation over {a[0].over}",
            )
        )
    return rows


def _key(conditions: tuple[str, str], *sides: Sequence[Group]) -> Hashable:
    """A key for a test, the same for two networks under any names. None if they are one."""
    networks = frozenset(tuple(group.identity for group in side) for side in sides)
    return (networks, conditions) if len(networks) > 1 else None


def _change(a_1: Group, a_2: Group, b_1: Group, b_2: Group) -> Estimate | None:
    if _obstacle(a_1, a_2, b_1, b_2):
        return None
    # One network shares its random streams between conditions, so its runs pair up by seed.
    # Where a budget changes its widths they are independent, and pairing them is still valid.
    changes = [a_2.values - a_1.values, b_1.values - b_2.values]
    return a_1.estimate(
        [changes[0] + changes[1]] if _share_streams(a_1, a_2, b_1, b_2) else changes,
        combined([a_2, a_1, b_1, b_2], [1, -1, 1, -1]),
    )


def _share_streams(a_1: Group, a_2: Group, b_1: Group, b_2: Group) -> bool:
    return bool({a_1.network, a_2.network} & {b_1.network, b_2.network})


def _obstacle(*groups: Group) -> str:
    if len({size for group in groups for size in group.step_examples}) > 1:
        return "steps of different batch sizes are different units"
    pairs = [(groups[0], groups[2]), (groups[1], groups[3])]
    differ_in_settings = any(a.network == b.network and a.identity != b.identity for a, b in pairs)
    are_twins = any(a.identity == b.identity for a, b in pairs)
    if are_twins or (_share_streams(*groups) and not (differ_in_settings or groups[0].splits)):
        return TWINS
    # The length of training would decide the change, and it may differ between conditions.
    cut_off = "a run never reached the threshold" if any(g.unreached for g in groups) else ""
    return obstacle(*groups) or cut_off
