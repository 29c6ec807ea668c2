"""Every pair of architectures, compared on test accuracy."""

from itertools import combinations
from math import nan

import numpy as np
import pandas as pd

from parambudget.analysis.statistics import ALPHA, holm, sum_of_means

_METRIC = "test_accuracy"
_COLUMNS = ["metric", "a", "b", "difference", "low", "high", "p"]


def comparisons_table(runs: pd.DataFrame) -> pd.DataFrame:
    groups = {str(name): group for name, group in runs.groupby("architecture", sort=False)}
    rows = [(_METRIC, a, b, *_compare(groups[a], groups[b])) for a, b in combinations(groups, 2)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    p_values = table.pop("p").to_numpy(dtype=float)
    # A pair that cannot be tested still counts towards the number of pairs.
    adjusted = np.where(np.isnan(p_values), nan, holm(np.nan_to_num(p_values, nan=1.0)))
    direction = np.where(table["difference"].to_numpy(dtype=float) > 0, "better", "worse")
    verdicts = np.where(adjusted < ALPHA, direction, "inconclusive")
    return table.assign(p_adjusted=adjusted, verdict=verdicts)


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
