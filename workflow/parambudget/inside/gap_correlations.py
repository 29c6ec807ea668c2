"""Which measures of a trained network rise and fall with its gap."""

from collections.abc import Mapping
from math import nan

import pandas as pd

# Each with its table.
MEASURES = {
    "parameters": "runs",
    "count_slack": "bounds",
    "regions": "regions",
    "l2_norm": "norms",
    "spectral_product": "norms",
    "path_norm": "norms",
    "margin": "norms",
    "path_norm_per_margin": "norms",
    "test_bound": "bounds",
}
_COLUMNS = ("measure", "runs", "tau", "tau_within_architecture", "tau_within_condition")


def measures_by_run(runs: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each finished run of the first split, with its gap and the measures that it has."""
    runs = (
        runs[(runs["status"] == "ok") & (runs.get("split", 0) == 0)]
        .drop_duplicates("run")
        .set_index("run")
    )
    gap = runs["full_pass_gap" if "full_pass_gap" in runs else "full_pass_rmse_gap"]
    condition = runs.get("condition", "")
    table = pd.DataFrame({"architecture": runs["architecture"], "condition": condition, "gap": gap})
    sources = {**tables, "runs": runs.reset_index()}
    for measure, source in MEASURES.items():
        if source in sources:
            rows = sources[source]
            table[measure] = rows[measure].astype(float).groupby(rows["run"]).mean()
    return table


def correlations_table(measured: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for measure in filter(measured.__contains__, MEASURES):
        own = measured.dropna(subset=measure)
        within = (
            pd.Series([_tau(group, measure) for _, group in own.groupby(key)], dtype=float).mean()
            for key in ("architecture", "condition")
        )
        rows.append((measure, len(own), _tau(own, measure), *within))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _tau(runs: pd.DataFrame, measure: str) -> float:
    """Kendall's τ-b. What does not vary has none."""
    if min(runs[measure].nunique(), runs["gap"].nunique()) < 2:
        return nan
    from scipy.stats import kendalltau  # late, since it takes most of a second

    return float(kendalltau(runs[measure], runs["gap"]).statistic)
