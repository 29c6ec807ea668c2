"""The table of the verdicts over several datasets, for the report and for `parambudget compare`."""

import math
from typing import Any

import pandas as pd

from parambudget.report.markup import Table
from parambudget.report.wording import MISSING, p_value, ratio_words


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
