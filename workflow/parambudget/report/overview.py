"""Several datasets in tables and sentences, for the report and for `parambudget compare`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from parambudget.analysis.groups import groups_of
from parambudget.analysis.overall import WITHOUT_A_RATIO, DatasetResults, fewest_datasets
from parambudget.report.markup import Table
from parambudget.report.wording import (
    MISSING,
    capitalised,
    counted,
    level_unit,
    listed,
    mean_and_sd,
    p_value,
)

_MOST_NAMED = 6  # pairs


def score_cells(results: DatasetResults) -> dict[str, str]:
    """Each architecture's mean ± SD, over its seeds or its splits."""
    groups = groups_of(results.runs, results.metric)
    like = max((abs(group.mean) for group in groups if not math.isnan(group.mean)), default=1)
    return {
        group.name: mean_and_sd(results.metric, group.mean, pd.Series(group.values).std(), like)
        + f" ({group.diverged} diverged)" * bool(group.diverged)
        for group in groups
    }


def scores_table(
    datasets: Mapping[str, DatasetResults], more: Mapping[str, Mapping[str, str]]
) -> Table:
    """A row for each dataset, and a column for each architecture. `more` has further columns."""
    rows = []
    for name, each in datasets.items():
        words, unit = each.metric.words.removeprefix("test "), level_unit(each.metric)
        metric = f"{capitalised(words)}{' (%)' * (unit == '%')}"
        cells = score_cells(each)
        rows.append(
            [name, metric, *cells.values(), *(own.get(name, MISSING) for own in more.values())]
        )
    return Table(["Dataset", "Metric", *cells, *more], rows, text_columns=2)


def overall_cells(overall: pd.DataFrame) -> Table:
    def cells(row: dict[Any, Any]) -> list[str]:
        interval = (
            MISSING if math.isnan(row["low"]) else f"{_ratio(row['low'])} to {_ratio(row['high'])}"
        )
        return [
            *(row[column] for column in ("a", "b", "verdict")),
            *(f"{row[column]:,}" for column in ("wins", "losses", "undecided")),
            _ratio(row["error_ratio"]),
            interval,
            p_value(row["p_adjusted"]),
        ]

    headers = ["a", "b", "Verdict on a", "Wins", "Losses", "Undecided", "Error of a ÷ b"]
    return Table(
        [*headers, "95% interval", "Adjusted p"], list(map(cells, overall.to_dict("records"))), 3
    )


def _ratio(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:.3f}" if 0.01 < value < 10 else f"{value:.3g}"


def overall_sentences(overall: pd.DataFrame, datasets: int) -> list[str]:
    """What one condition's rows of overall.csv show."""
    if overall.empty:
        return []
    decided, needed = overall[overall["verdict"] != "inconclusive"], fewest_datasets(len(overall))
    won, comparisons = (overall["wins"] + overall["losses"]).sum(), datasets * len(overall)
    tally = f"On single datasets, {won:,} of {counted(comparisons, 'comparison')} found a winner."
    partial = f"Some pairs have no ratio on some datasets, {WITHOUT_A_RATIO}."
    caveats = [partial] * bool((overall["datasets"] < datasets).any())
    if datasets < needed:
        opening = (
            f"With {counted(datasets, 'dataset')}, there are too few for any verdict over all of "
            f"them; {counted(len(overall), 'pair')} would take {needed}."
        )
        return [opening, *caveats, tally]
    if overall["p"].isna().all():
        return ["No pair could be tested over the datasets.", *caveats, tally]
    clauses = listed((_win(row, datasets) for row in decided.to_dict("records")), most=_MOST_NAMED)
    if ((decided["low"] < 1) & (decided["high"] > 1)).any():
        caveats.append(
            "A verdict goes by ranks, so a few extreme ratios can stretch its interval across 1."
        )
    sentences = [
        f"Over {datasets} datasets, {clauses or 'no architecture errs clearly less than another'}."
    ]
    if len(rest := overall[(overall["verdict"] == "inconclusive") & overall["low"].notna()]):
        widest = float(np.max([rest["high"], 1 / rest["low"]]))
        sentences.append(
            f"{counted(len(rest), 'pair')} {'is' if len(rest) == 1 else 'are'} inconclusive, with "
            f"room for one error to be up to {_ratio(widest)} times the other."
        )
    return [*sentences, *caveats, tally]


def _win(row: dict[Any, Any], datasets: int) -> str:
    winner, loser, ratios = row["a"], row["b"], [row[c] for c in ("error_ratio", "low", "high")]
    if row["verdict"] == "worse":
        winner, loser, ratios = loser, winner, [1 / ratios[n] for n in (0, 2, 1)]
    ratio, low, high = map(_ratio, ratios)
    fewer = f" on the {row['datasets']} with a ratio" * (row["datasets"] < datasets)
    return f"{winner} beats {loser}{fewer} ({ratio} times its error; 95% interval {low} to {high})"
