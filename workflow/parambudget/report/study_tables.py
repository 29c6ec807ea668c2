"""The report's tables about the trained networks and the claims."""

import math
from typing import Any

import pandas as pd
from markupsafe import Markup

from parambudget.analysis.convergence import window
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, badge, element, note, stacked, with_powers
from parambudget.report.wording import MISSING, as_percent, mean_and_sd

_ACCURACIES = ("test_accuracy", "running_train_accuracy", "gap")


def results_table(inputs: ReportInputs) -> Table:
    """The paper's Table 1. Its cells are plain text."""
    headers = [
        "Architecture",
        "Widths",
        "Parameters",
        "Seeds",
        "Test accuracy (%)",
        "Training accuracy (%)",
        "Gap (points)",
        f"Steps to {as_percent(inputs.study.analysis.threshold)}",
        "Epochs to 90%",
        "Training time (s)",
    ]
    return stacked(
        {
            part.condition: Table(headers, list(map(_result, part.summary.to_dict("records"))), 2)
            for part in inputs.by_condition()
        }
    )


def results_caption(inputs: ReportInputs) -> str:
    summary, examples = inputs.summary, window(inputs.provenance.data.train_examples)
    spread = "Mean ± standard deviation over seeds" if len(inputs.study.seeds) > 1 else "One seed"
    caption = (
        f"{spread}, in the last epoch. Training accuracy is the running mean over that epoch's "
        "batches, and the gap is training minus test accuracy. Steps count the updates until the "
        f"running accuracy over the latest {examples:,} or more examples reaches the threshold. "
        "Epochs count until a whole epoch's running accuracy reaches 90%. The time is that of one "
        "run's updates, without evaluation."
    )
    if (summary["reached_threshold"] < summary["seeds"]).any():
        caption += " A mean with ≥ counts runs that never got there at the length of training."
    if summary["diverged"].any():
        caption += " Diverged runs enter no mean."
    return caption


def verdicts_table(claims: pd.DataFrame) -> Table:
    rows = [
        [
            element("code", row["claim"]) + element("div", with_powers(row["stated"])),
            element("div", row["measured"])
            + _three_seed_studies(row["three_seed_studies"])
            + note(row["other_reading"]),
            element("div", badge(row["verdict"]))
            + note(row["other_verdict"] and f"other reading: {row['other_verdict']}"),
            note(with_powers(row["rule"])),
        ]
        for row in claims.astype(object).fillna("").to_dict("records")
    ]
    return Table(["Stated", "Measured", "Verdict", "Rule"], rows, text_columns=4)


def _three_seed_studies(text: str) -> Markup:
    return element("div", element("b", "Three-seed studies: "), text) if text else Markup()


def _result(row: dict[Any, Any]) -> list[str]:
    return [
        row["architecture"],
        _widths(row["widths"]),
        f"{row['parameters']:,}",
        f"{row['seeds']}" + (f" (+{row['diverged']} diverged)" if row["diverged"] else ""),
        *(mean_and_sd(row[f"{metric}_mean"], row[f"{metric}_sd"]) for metric in _ACCURACIES),
        _steps_to_threshold(row),
        _epochs_to_90(row),
        f"{row['train_seconds_mean']:.1f}" if row["seeds"] else MISSING,
    ]


def _widths(widths: str) -> str:
    """A line may break after every sixth width only."""
    values = widths.split()
    return ", ".join(
        ",\N{NO-BREAK SPACE}".join(values[i : i + 6]) for i in range(0, len(values), 6)
    )


def _steps_to_threshold(row: dict[Any, Any]) -> str:
    mean, sd = row["steps_to_threshold_mean"], row["steps_to_threshold_sd"]
    if math.isnan(mean):
        return MISSING
    if row["reached_threshold"] < row["seeds"]:
        return f"≥ {mean:,.0f} ({row['reached_threshold']} of {row['seeds']} reached)"
    return f"{mean:,.0f}" if math.isnan(sd) else f"{mean:,.0f} ± {sd:,.0f}"


def _epochs_to_90(row: dict[Any, Any]) -> str:
    if not row["seeds"]:
        return MISSING
    if row["reached_90"] == row["seeds"]:
        return f"{row['epochs_to_90_mean']:.1f}"
    return f"reached by {row['reached_90']} of {row['seeds']}"
