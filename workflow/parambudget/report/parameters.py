"""How many parameters each network has, and where they sit."""

from typing import Any

import pandas as pd

from parambudget.report.markup import Table
from parambudget.report.wording import MISSING, counted, listed, spelled_network

_UNEQUAL_PERCENT = 1
_UNEQUAL_COMPUTE = 1.25
# Between these, a layer is narrow if it has fewer units than the network has outputs.
_FEWEST_UNITS, _ENOUGH_UNITS = 4, 10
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
            spelled_network(row),
            f"{count:,}",
            _residual(off, budget) if budget else MISSING,
            *(f"{row[part] / count:.1%}" if row[part] else MISSING for part in _PARTS),
            f"{row['flops']:,}",
        ]

    headers = ["Architecture", "Widths", "Parameters", "Off budget", *_PARTS.values(), "FLOPs"]
    return Table(headers, list(map(cells, counts.to_dict("records"))), text_columns=2)


def _residual(off: int, budget: int) -> str:
    share = f" ({abs(off) / budget:.2%})" if round(off / budget, 4) else ""
    return f"{off:+,}{share}".replace("-", "−") if off else "0"


def cautions_on_sizes(counts: pd.DataFrame) -> list[str]:
    return [
        *_unequal_counts(counts),
        *_missed_budgets(counts),
        *_unequal_compute(counts),
        *_bottlenecks(counts),
    ]


def _bottlenecks(counts: pd.DataFrame) -> list[str]:
    """Among solved widths, which nobody chose."""
    names = []
    for row in counts[counts["budget"].notna() & counts["family"].isin(["mlp", "cnn"])].to_dict(
        "records"
    ):
        widths = [int(width) for width in row["widths"].split()]
        outputs = row["output_layer"] // (widths[-1] + 1) if row["family"] == "mlp" else 0
        if min(widths) < max(_FEWEST_UNITS, min(outputs, _ENOUGH_UNITS)):
            names.append(f"{row['architecture']} ({counted(min(widths), 'unit')})")
    caution = f"So narrow a layer may matter more than the depth does: {listed(names)}."
    return [caution] if names else []


def _unequal_counts(counts: pd.DataFrame) -> list[str]:
    least, most = counts["parameters"].min(), counts["parameters"].max()
    caution = (
        f"The smallest network has {1 - least / most:.1%} fewer parameters than the largest, so "
        "size varies here along with shape."
    )
    return [caution] if 100 * (most - least) > _UNEQUAL_PERCENT * least else []


def _missed_budgets(counts: pd.DataFrame) -> list[str]:
    misses = 100 * counts["off_budget"].abs() / counts["budget"]
    missed = counts["architecture"][(misses > _UNEQUAL_PERCENT).fillna(False)]
    caution = f"Whole widths leave {listed(missed)} more than {_UNEQUAL_PERCENT}% off budget."
    return [caution] if len(missed) else []


def _unequal_compute(counts: pd.DataFrame) -> list[str]:
    """Among MLPs, compute follows the count."""
    flops = counts.set_index("architecture")["flops"]
    if (counts["family"] == "mlp").all() or not 0 < _UNEQUAL_COMPUTE * flops.min() < flops.max():
        return []
    return [
        f"Compute differs too: {flops.idxmax()} takes {flops.max() / flops.min():,.1f} times the "
        f"FLOPs of {flops.idxmin()}."
    ]
