"""The full table: each architecture with its settings, its scores and its speed of learning."""

import math
from typing import Any

from markupsafe import Markup

from parambudget.planning.arms import Arm
from parambudget.records.specs import spelled
from parambudget.report.facts.data import DatasetProtocol
from parambudget.report.inputs import Baseline, DatasetInputs, StudyInputs
from parambudget.report.markup import Table, element, stacked, table
from parambudget.report.pieces import Piece
from parambudget.report.statements import stated
from parambudget.report.wording import (
    MISSING,
    as_percent,
    capitalised,
    column_header,
    mean_and_sd,
    number,
    spelled_network,
)
from parambudget.study.architectures import EstimatorModel, OwnModel
from parambudget.tasks.metrics import Metric


def results_table(inputs: DatasetInputs) -> Table:
    """Its cells are plain text."""

    def of(part: DatasetInputs) -> Table:
        summary = zip(part.summary.to_dict("records"), part.arms, strict=True)
        rows = [_result(row, arm, part) for row, arm in summary] + _baselines(part)
        cells = [[row.get(header, "") for header in rows[0]] for row in rows]
        return Table(list(rows[0]), cells, text_columns=2 + ("Settings" in rows[0]))

    return stacked({part.condition: of(part) for part in inputs.by_condition()})


def captioned_results(inputs: StudyInputs, dataset: DatasetInputs) -> Markup:
    summary, shows_speed = dataset.summary, _shows_speed(dataset)
    caption = stated(
        "scores.txt",
        inputs,
        dataset=DatasetProtocol.of(dataset),
        shows_speed=shows_speed,
        has_bounds=shows_speed and (summary["reached_threshold"] < summary["seeds"]).any(),
        has_diverged=summary["diverged"].any(),
    )
    return element("p", caption) + table(results_table(dataset), kind="results")


def _shows_speed(inputs: DatasetInputs) -> bool:
    """Whether the time to a training accuracy gets its columns, which others otherwise need."""
    has_steps = any(metric.is_steps for metric in inputs.task.metrics)
    has_room = inputs.test_metric == inputs.task.test and not inputs.stops_early
    return (has_steps and has_room) or inputs.primary.is_steps


def _test_metrics(inputs: DatasetInputs) -> dict[str, Metric]:
    """Each under its header, with the primary one first."""
    return {
        column_header(capitalised(metric.words), metric): metric
        for metric in (inputs.test_metric, inputs.task.test)
    }


def _baselines(inputs: DatasetInputs) -> list[dict[str, str]]:
    def cell(baseline: Baseline, metric: Metric) -> str:
        mean = baseline.score(metric)
        return mean_and_sd(metric, mean, baseline.scores(metric).std(), like=mean)

    return [
        {"Architecture": capitalised(baseline.title), "Widths": "baseline"}
        | {header: cell(baseline, metric) for header, metric in _test_metrics(inputs).items()}
        for baseline in inputs.baselines.values()
    ]


def _settings(arm: Arm) -> str:
    """What sets an arm apart. The learning rate has a column of its own."""
    each = arm.variant.architecture
    own = {
        name: v for name, v in arm.settings.items() if name != "learning_rate" and "." not in name
    }
    return spelled(own | (each.arguments if isinstance(each, OwnModel | EstimatorModel) else {}))


def _result(row: dict[Any, Any], arm: Arm, inputs: DatasetInputs) -> dict[str, str]:
    def scored(metric: Metric, column: str) -> str:
        like = row[f"{metric.name if metric.measure else task.test.name}_mean"]
        return mean_and_sd(metric, row[f"{column}_mean"], row[f"{column}_sd"], like)

    task = inputs.task
    training = f"train_{task.score}" if inputs.gap_by_full_pass else f"running_train_{task.score}"
    has_own_rates = any("learning_rate" in each.settings for each in inputs.arms)
    cells = {
        "Architecture": row["architecture"],
        "Widths": arm.family.title if arm.is_estimator else spelled_network(row),
        **({"Settings": _settings(arm) or MISSING} if any(map(_settings, inputs.arms)) else {}),
        "Parameters": f"{row['parameters']:,.0f}",
        **({"FLOPs": f"{row['flops']:,.0f}"} if inputs.has_other_families else {}),
        **({"Learning rate": number(row["learning_rate"])} if has_own_rates else {}),
        "Runs" if inputs.study.splits > 1 else "Seeds": f"{row['seeds']}"
        + (f" (+{row['diverged']} diverged)" if row["diverged"] else ""),
        **{header: scored(metric, metric.name) for header, metric in _test_metrics(inputs).items()},
        column_header(f"Training {task.words}", task.test): scored(task.test, training),
        column_header("Gap", task.gap): scored(task.gap, task.gap.name),
    }
    if arm.is_estimator:  # The first row has all the columns, since it is a network's.
        for header in ("Parameters", "FLOPs", "Learning rate"):
            cells.pop(header, None)
    elif _shows_speed(inputs):
        cells[f"Steps to {as_percent(inputs.study.analysis.threshold)}"] = _steps_to_threshold(row)
        cells["Epochs to 90%"] = _epochs_to_90(row)
    if inputs.stops_early and not arm.is_estimator:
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
    return f"{MISSING} ({row['reached_90']:.0f} of {row['seeds']} reached)"


def _of_the_lone_dataset(inputs: StudyInputs) -> Markup:
    (dataset,) = inputs.datasets
    return captioned_results(inputs, dataset)


PIECES = [Piece("results_table", _of_the_lone_dataset)]
