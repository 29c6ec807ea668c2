"""The report's tables about the trained networks and the claims."""

import math
from typing import Any

import pandas as pd
from markupsafe import Markup

from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, element, note, with_powers
from parambudget.report.wording import MISSING, mean_and_sd, percent


def results_table(inputs: ReportInputs) -> Table:
    """The paper's Table 1."""
    headers = [
        "Architecture",
        "Widths",
        "Parameters",
        "Seeds",
        "Test accuracy (%)",
        "Training accuracy (%)",
        "Gap (points)",
        "Epochs to 90%",
        "Training time (s)",
    ]
    rows = [
        [
            row["architecture"],
            _widths(row["widths"]),
            f"{row['parameters']:,}",
            f"{row['seeds']}" + (f" (+{row['diverged']} diverged)" if row["diverged"] else ""),
            *(
                mean_and_sd(row[f"{metric}_mean"], row[f"{metric}_sd"])
                for metric in ("test_accuracy", "running_train_accuracy", "gap")
            ),
            _epochs_to_90(row),
            f"{row['train_seconds_mean']:.1f}" if row["seeds"] else MISSING,
        ]
        for row in inputs.summary.to_dict("records")
    ]
    return Table(headers, rows, text_columns=2)


def comparisons_table(inputs: ReportInputs) -> Table:
    rows = []
    for row in inputs.comparisons.to_dict("records"):
        p, tested = row["p_adjusted"], not math.isnan(row["p_adjusted"])
        interval = f"{percent(row['low'], '+')} to {percent(row['high'], '+')}"
        rows.append(
            [
                row["a"],
                row["b"],
                percent(row["difference"], "+"),
                interval if tested else MISSING,
                ("< 0.001" if p < 0.001 else f"{p:.3f}") if tested else MISSING,
                _badge(row["verdict"]),
            ]
        )
    headers = ["a", "b", "a − b (points)", "95% interval", "Adjusted p", "Verdict on a"]
    return Table(headers, rows, text_columns=2)


def verdicts_table(claims: pd.DataFrame) -> Table:
    rows = [
        [
            element("code", row["claim"]) + element("div", with_powers(row["stated"])),
            element("div", row["measured"]) + note(row["other_reading"]),
            element("div", _badge(row["verdict"]))
            + note(row["other_verdict"] and f"other reading: {row['other_verdict']}"),
            note(with_powers(row["rule"])),
        ]
        for row in claims.fillna("").to_dict("records")
    ]
    return Table(["Stated", "Measured", "Verdict", "Rule"], rows, text_columns=4)


def _widths(widths: str) -> str:
    """A line may break after every sixth width only."""
    values = widths.split()
    return ", ".join(
        ",\N{NO-BREAK SPACE}".join(values[i : i + 6]) for i in range(0, len(values), 6)
    )


def _badge(verdict: str) -> Markup:
    return element("span", verdict, kind=f"verdict {verdict.replace(' ', '-')}")


def _epochs_to_90(row: dict[Any, Any]) -> str:
    if not row["seeds"]:
        return MISSING
    if row["reached_90"] == row["seeds"]:
        return f"{row['epochs_to_90_mean']:.1f}"
    return f"reached by {row['reached_90']} of {row['seeds']}"
