"""Which measures of a trained network rise and fall with its gap."""

from collections.abc import Mapping
from math import nan

import pandas as pd

from parambudget.tasks import Task

# The columns that are set against the gap, each with the table that holds it.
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


def gap_column(task: Task) -> str:
    """The column of runs.csv with the gap at a run's final weights."""
    return f"full_pass_{task.gap.name}"


def measures_by_run(
    runs: pd.DataFrame, tables: Mapping[str, pd.DataFrame], task: Task
) -> pd.DataFrame:
    """A row for each finished run of the first split, with its gap and the measures that it has."""
    is_measured = (runs["status"] == "ok") & (runs.get("split", 0) == 0)
    runs = runs[is_measured].drop_duplicates("run").set_index("run")
    gap = runs[gap_column(task)]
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
    """Kendall's τ-b between a measure and the gap. It is NaN if either is constant."""
    if min(runs[measure].nunique(), runs["gap"].nunique()) < 2:
        return nan
    from scipy.stats import kendalltau  # Imported late, since that takes most of a second.

    return float(kendalltau(runs[measure], runs["gap"]).statistic)
