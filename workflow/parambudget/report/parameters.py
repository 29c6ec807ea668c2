"""How many parameters each network has, and where they sit."""

from typing import Any

import pandas as pd

from parambudget.report.markup import Table
from parambudget.report.wording import MISSING, spelled_widths

_UNEQUAL_PERCENT = 1
_PARTS = {
    "first_layer": "First layer",
    "later_layers": "Later hidden layers",
    "output_layer": "Output layer",
    "normalisation": "Layer norm",
}


def parameters_overview(counts: pd.DataFrame) -> Table:
    """From one condition's rows of parameters.csv. Its cells are plain text."""

    def cells(row: dict[Any, Any]) -> list[str]:
        count, budget, off = row["parameters"], row["budget"], row["off_budget"]
        return [
            row["architecture"],
            spelled_widths(row["widths"]),
            f"{count:,}",
            _residual(off, budget) if budget else MISSING,
            *(f"{row[part] / count:.1%}" if row[part] else MISSING for part in _PARTS),
        ]

    headers = ["Architecture", "Widths", "Parameters", "Off budget", *_PARTS.values()]
    return Table(headers, list(map(cells, counts.to_dict("records"))), text_columns=2)


def _residual(off: int, budget: int) -> str:
    share = f" ({abs(off) / budget:.2%})" if round(off / budget, 4) else ""
    return f"{off:+,}{share}".replace("-", "−") if off else "0"


def unequal_counts(counts: pd.DataFrame) -> list[str]:
    least, most = counts["parameters"].min(), counts["parameters"].max()
    caution = (
        f"The smallest network has {1 - least / most:.1%} fewer parameters than the largest, so "
        "size varies here along with shape."
    )
    return [caution] if 100 * (most - least) > _UNEQUAL_PERCENT * least else []
