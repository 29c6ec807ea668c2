"""The exchange rates of a study that varies its budget, in words."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from parambudget.analysis.exchange import FLAT, NO_CLEAR_FALL
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import MISSING, listed

_CLEARLY_MORE = 1.1  # real counts miss their budgets by a few percent


def times(factor: float) -> str:
    return f"{factor:,.0f}" if factor >= 10 else f"{factor:.2g}" if factor < 1 else f"{factor:.1f}"


def interval_of(row: dict[Any, Any]) -> str:
    """The ends are rounded outwards, so that a bound never claims more than the table does."""
    low, high = row["low"], row["high"]
    ends = [_rounded(low, math.floor), _rounded(high, math.ceil)]
    if math.isnan(low):
        return MISSING if math.isnan(high) else f"less than {ends[1]}"
    return f"more than {ends[0]}" if math.isnan(high) else " to ".join(ends)


def _rounded(factor: float, outwards: Callable[[float], int]) -> str:
    if math.isnan(factor):
        return MISSING
    step = min(1, 10.0 ** (math.floor(math.log10(factor)) - 1))
    return times(outwards(round(factor / step, 6)) * step)


def clearest(rates: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows in which b clearly needs more parameters than a, with the highest bound first."""
    return (
        rates[rates["low"] > _CLEARLY_MORE]
        .sort_values("low", ascending=False, kind="stable")
        .to_dict("records")
    )


def _without_a_rate(inputs: ReportInputs, over: str) -> str:
    rates, notes = inputs.rates, set(inputs.rates["note"])
    if notes == {FLAT}:
        margin = inputs.equivalence_words(inputs.primary)
        return f"Size does not matter here: at all budgets tried, errors stay within {margin}."
    if notes <= {FLAT, NO_CLEAR_FALL}:
        return f"The runs cannot tell how much size matters{over}, so they give no exchange rate."
    if rates[["factor", "low", "high"]].isna().all(axis=None) and not notes & {FLAT, NO_CLEAR_FALL}:
        return f"No exchange rate can be given: {listed(rates['note'].unique(), last='or')}."
    return f"The runs do not show that one architecture needs more parameters than another{over}."


def exchange_sentences(inputs: ReportInputs) -> list[str]:
    if (rates := inputs.rates).empty:
        return []
    over = " over the datasets" * bool(inputs.datasets)
    if not (rows := clearest(rates)):
        return [_without_a_rate(inputs, over)]
    row = rows[0]
    model = f"{row['a']} with {row['condition']}{over}"
    said = (
        f"Even with {_rounded(row['low'], math.floor)} times the parameters, {row['b']} is clearly "
        f"worse than {model}."
        if math.isnan(row["factor"])
        else f"To match {model}, {row['b']} needs {times(row['factor'])} times the parameters "
        f"(95% interval: {interval_of(row)})."
    )
    count = f"{len(rates):,} exchange rates"
    return [
        f"{said} That is the clearest of {count}, whose intervals do not allow for their number."
    ]
