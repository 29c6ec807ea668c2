"""The full table: each architecture with its settings, its scores and its speed of learning."""

import math
from typing import Any

from markupsafe import Markup

from parambudget.planning.arms import Arm
from parambudget.records.specs import spelled
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, element, stacked, table
from parambudget.report.procedure import metric_sentence
from parambudget.report.section import Piece, ReportSection
from parambudget.report.wording import (
    MISSING,
    as_percent,
    capitalised,
    listed,
    mean_and_sd,
    number,
    setting_words,
    spelled_network,
)
from parambudget.study.architectures import OwnModel
from parambudget.tasks import CLASSIFICATION, REGRESSION
from parambudget.tasks.metrics import Metric


def results_table(inputs: ReportInputs) -> Table:
    """Its cells are plain text."""

    def of(part: ReportInputs) -> Table:
        summary = zip(part.summary.to_dict("records"), part.arms, strict=True)
        rows = [_result(row, arm, part) for row, arm in summary] + _baselines(part)
        cells = [[row.get(header, "") for header in rows[0]] for row in rows]
        return Table(list(rows[0]), cells, text_columns=2 + ("Settings" in rows[0]))

    return stacked({part.condition: of(part) for part in inputs.by_condition()})


def results_caption(inputs: ReportInputs) -> str:
    summary, examples, spread = inputs.summary, inputs.window_words, inputs.spread_words
    taken = (
        "in a full pass without dropout" if inputs.gap_by_full_pass else "over that epoch's batches"
    )
    if inputs.task is REGRESSION:
        measures = (
            f"RMSE is the root mean squared error, in the units of {inputs.target_name}. That of "
            f"training is taken {taken}, and the gap is test minus training RMSE."
        )
    else:
        mean = "taken" if inputs.gap_by_full_pass else "the running mean"
        measures = (
            f"Training accuracy is {mean} {taken}, and the gap is "
            "training minus test accuracy, in percentage points."
        )
    if _shows_speed(inputs):
        measures += (
            f" Steps count the updates until the running accuracy over the latest {examples} or "
            "more examples reaches the threshold. Epochs count until a whole epoch's running "
            "accuracy reaches 90%."
        )
    caption = (
        f"{spread}, in {inputs.scored_epoch}. {measures} The time is that of one run's updates, "
        "without evaluation, and varies with the machine's load."
    )
    if inputs.has_other_families:
        caption += (
            " FLOPs are those of one example's forward pass. MLPs may train on a faster engine, so "
            "times do not compare between families."
        )
    if any(inputs.study.values("random_labels")):
        caption += (
            " Training is scored on its own labels, random or not, and the test on true ones."
        )
    if inputs.stops_early:
        caption += " With early stopping, the kept epoch is that of the lowest validation loss."
    if tuned := dict.fromkeys(
        setting_words(name) for arm in inputs.arms for name in arm.variant.tuned
    ):
        caption += f" Tuned on a validation set: {listed(tuned, most=len(tuned))}."
        caption += " The values are those that most splits chose." * (inputs.study.splits > 1)
    if sentence := metric_sentence(inputs):
        caption += f" {sentence}"
    if inputs.profile:
        caption += " The last rows are untuned baselines."
    if _shows_speed(inputs) and (summary["reached_threshold"] < summary["seeds"]).any():
        caption += " A mean with ≥ counts runs that never got there at the length of training."
    if summary["diverged"].any():
        caption += " Diverged runs enter no mean."
    return caption


def _shows_speed(inputs: ReportInputs) -> bool:
    """Whether the time to a training accuracy gets its columns, which others otherwise need."""
    has_room = inputs.test_metric == CLASSIFICATION.test and not inputs.stops_early
    return has_room or inputs.primary.is_steps


def _test_metrics(inputs: ReportInputs) -> dict[str, Metric]:
    """Each under its header, with the primary one first."""
    return {
        f"{capitalised(metric.words)}{' (%)' * metric.is_share}": metric
        for metric in (inputs.test_metric, inputs.task.test)
    }


def _baselines(inputs: ReportInputs) -> list[dict[str, str]]:
    return [
        {"Architecture": capitalised(baseline.model), "Widths": "baseline"}
        | {
            header: _baseline_cell(inputs, name, metric)
            for header, metric in _test_metrics(inputs).items()
        }
        for name, baseline in inputs.baselines.items()
    ]


def _baseline_cell(inputs: ReportInputs, name: str, metric: Metric) -> str:
    mean = inputs.baseline_score(name, metric)
    return mean_and_sd(metric, mean, inputs.baseline_scores(name, metric).std(), like=mean)


def _settings(arm: Arm) -> str:
    """What sets an arm apart. The learning rate has a column of its own."""
    each = arm.variant.architecture
    own = {
        name: v for name, v in arm.settings.items() if name != "learning_rate" and "." not in name
    }
    return spelled(own | (each.arguments if isinstance(each, OwnModel) else {}))


def _result(row: dict[Any, Any], arm: Arm, inputs: ReportInputs) -> dict[str, str]:
    def scored(metric: Metric, column: str) -> str:
        like = row[f"{metric.name if metric.measure else task.test.name}_mean"]
        return mean_and_sd(metric, row[f"{column}_mean"], row[f"{column}_sd"], like)

    task = inputs.task
    training = f"train_{task.score}" if inputs.gap_by_full_pass else f"running_train_{task.score}"
    level, difference = ("", "") if task is REGRESSION else (" (%)", " (points)")
    has_own_rates = any("learning_rate" in each.settings for each in inputs.arms)
    cells = {
        "Architecture": row["architecture"],
        "Widths": spelled_network(row),
        **({"Settings": _settings(arm) or MISSING} if any(map(_settings, inputs.arms)) else {}),
        "Parameters": f"{row['parameters']:,}",
        **({"FLOPs": f"{row['flops']:,}"} if inputs.has_other_families else {}),
        **({"Learning rate": number(row["learning_rate"])} if has_own_rates else {}),
        "Runs" if inputs.study.splits > 1 else "Seeds": f"{row['seeds']}"
        + (f" (+{row['diverged']} diverged)" if row["diverged"] else ""),
        **{header: scored(metric, metric.name) for header, metric in _test_metrics(inputs).items()},
        f"Training {task.words}{level}": scored(task.test, training),
        f"Gap{difference}": scored(task.gap, task.gap.name),
    }
    if _shows_speed(inputs):
        cells[f"Steps to {as_percent(inputs.study.analysis.threshold)}"] = _steps_to_threshold(row)
        cells["Epochs to 90%"] = _epochs_to_90(row)
    if inputs.stops_early:
        cells["Kept epoch"] = f"{row['best_epoch_mean']:,.1f}" if row["seeds"] else MISSING
    seconds = row["train_seconds_mean"]
    time = f"{seconds:.{1 if seconds >= 1 else 2}f}" if row["seeds"] else MISSING
    return cells | {"Training time (s)": time}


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
    return f"{MISSING} ({row['reached_90']} of {row['seeds']} reached)"


def _captioned(inputs: ReportInputs) -> Markup:
    caption = element("p", results_caption(inputs))
    return caption + table(results_table(inputs), kind="results")


SECTION = ReportSection(
    "## All scores and settings",
    Piece("results_table", _captioned),
    ReportSection(
        "Runs that train together on a GPU share their time evenly.",
        when=lambda inputs: any(name.startswith("cuda") for name in inputs.provenance.devices),
    ),
)
