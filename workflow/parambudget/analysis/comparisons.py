"""Every pair of architectures, compared on test accuracy."""

from itertools import combinations
from math import isnan, nan

import numpy as np
import pandas as pd

from parambudget.analysis.statistics import ALPHA, Sample, holm, sum_of_means

_METRIC = "test_accuracy"
_COLUMNS = ["metric", "a", "b", "difference", "low", "high", "p"]


def comparisons_table(runs: pd.DataFrame) -> pd.DataFrame:
    groups = {str(name): group for name, group in runs.groupby("architecture", sort=False)}
    rows = [(_METRIC, a, b, *_compare(groups[a], groups[b])) for a, b in combinations(groups, 2)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    widths = (group["widths"].iloc[0] for group in groups.values())
    networks = [frozenset(pair) for pair in combinations(widths, 2)]
    adjusted = _adjusted(table.pop("p").tolist(), networks)
    direction = np.where(table["difference"].to_numpy(dtype=float) > 0, "better", "worse")
    verdicts = np.where(adjusted < ALPHA, direction, "inconclusive")
    return table.assign(p_adjusted=adjusted, verdict=verdicts)


def _adjusted(p_values: list[float], networks: list[frozenset[str]]) -> Sample:
    """Each pair of different networks counts once, under however many names, even if untested."""
    pairs = list(zip(networks, p_values, strict=True))
    family = {pair: p for pair, p in pairs if len(pair) == 2}
    adjusted = dict(zip(family, holm(np.nan_to_num(list(family.values()), nan=1.0)), strict=True))
    return np.array([nan if isnan(p) else adjusted[pair] for pair, p in pairs])


def _compare(a: pd.DataFrame, b: pd.DataFrame) -> tuple[float, float, float, float]:
    difference = float(a[_METRIC].mean() - b[_METRIC].mean())
    # Survivors are no fair sample, and a network under two names is no two samples.
    diverged = (a["status"] != "ok").any() or (b["status"] != "ok").any()
    testable = not diverged and a["widths"].iloc[0] != b["widths"].iloc[0]
    estimate = sum_of_means([a[_METRIC].to_numpy(), -b[_METRIC].to_numpy()]) if testable else None
    if estimate is None:
        return difference, nan, nan, nan
    p_above = estimate.p_above(0)
    return difference, *estimate.interval(), 2 * min(p_above, 1 - p_above)
