"""Several datasets in tables and sentences, for the report and for `parambudget compare`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from parambudget.analysis.overall import WITHOUT_A_RATIO, fewest_datasets
from parambudget.report.markup import Table
from parambudget.report.wording import MISSING, counted, listed, p_value, ratio_words

_MOST_NAMED = 3  # pairs


def overall_cells(overall: pd.DataFrame) -> Table:
    def cells(row: dict[Any, Any]) -> list[str]:
        interval = (
            MISSING
            if math.isnan(row["low"])
            else f"{ratio_words(row['low'])} to {ratio_words(row['high'])}"
        )
        return [
            *(row[column] for column in ("a", "b", "verdict")),
            *(f"{row[column]:,}" for column in ("wins", "losses", "undecided")),
            ratio_words(row["error_ratio"]),
            interval,
            p_value(row["p_adjusted"]),
        ]

    headers = ["a", "b", "Verdict on a", "Wins", "Losses", "Undecided", "Error of a ÷ b"]
    return Table(
        [*headers, "95% interval", "Adjusted p"], list(map(cells, overall.to_dict("records"))), 3
    )


def overall_verdict(overall: pd.DataFrame, datasets: int) -> str:
    """What one condition's rows of overall.csv show."""
    usable, fewest = int(overall["datasets"].max()), int(overall["datasets"].min())
    if not usable:
        return "No pair could be tested over the datasets."
    if usable < (needed := fewest_datasets(len(overall))):
        having = " that can be compared" * (usable < datasets)
        return (
            f"With {counted(usable, 'dataset')}{having}, there are too few for any verdict over "
            f"all of them; {counted(len(overall), 'pair')} would take {needed}."
        )
    if overall["p"].isna().all():
        return "No pair could be tested over the datasets."
    decided = overall[overall["verdict"] != "inconclusive"].to_dict("records")
    clauses = listed((_win(row, datasets) for row in decided), most=_MOST_NAMED)
    none = "no architecture errs clearly less than another"
    none += f", though some pairs are compared on only {fewest}" * (fewest < datasets)
    return f"Over {datasets} datasets, {clauses or none}."


def overall_remarks(overall: pd.DataFrame, datasets: int) -> list[str]:
    """What else they show, and what to know about them."""
    if overall.empty:
        return []
    is_open = overall["verdict"] == "inconclusive"
    rest, decided = overall[is_open & overall["low"].notna()], overall[~is_open]
    widest = float(np.max([rest["high"], 1 / rest["low"]], initial=1))
    won, comparisons = (overall["wins"] + overall["losses"]).sum(), datasets * len(overall)
    sentences = {
        f"{counted(len(rest), 'pair')} {'is' if len(rest) == 1 else 'are'} inconclusive, with "
        f"room for one error to be up to {ratio_words(widest)} times the other.": len(rest)
        and datasets >= fewest_datasets(len(overall)),
        f"Some pairs are not compared on some datasets, {WITHOUT_A_RATIO}.": (
            overall["datasets"] < datasets
        ).any(),
        "A verdict goes by ranks, so a few extreme ratios can stretch its interval across 1.": (
            (decided["low"] < 1) & (decided["high"] > 1)
        ).any(),
    }
    tally = f"On single datasets, {won:,} of {counted(comparisons, 'comparison')} found a winner."
    return [*(sentence for sentence, holds in sentences.items() if holds), tally]


def _win(row: dict[Any, Any], datasets: int) -> str:
    winner, loser, ratios = row["a"], row["b"], [row[c] for c in ("error_ratio", "low", "high")]
    if row["verdict"] == "worse":
        winner, loser, ratios = loser, winner, [1 / ratios[n] for n in (0, 2, 1)]
    ratio, low, high = map(ratio_words, ratios)
    fewer = f" on the {row['datasets']} that both have" * (row["datasets"] < datasets)
    size = f"{ratio} times its error; 95% interval {low} to {high}"
    return (
        f"{winner} beats {loser}{fewer} ({'by the sign test' if math.isnan(ratios[0]) else size})"
    )
