"""Figures of the trained networks. Diverged runs appear in none."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from parambudget.analysis.groups import groups_of
from parambudget.records.specs import STEPS_IN_AN_EPOCH
from parambudget.report.inputs import DatasetInputs
from parambudget.report.pieces import Piece, figure_piece, of_the_networks
from parambudget.report.prose import TEMPLATES
from parambudget.report.style import (
    GREY,
    add_architecture_legend,
    add_legend,
    draw_scores,
    look,
    new_figure,
    row_inches,
    wrapped,
)
from parambudget.report.wording import (
    as_percent,
    capitalised,
    level_unit,
    scale,
    with_diverged,
    with_its_unit,
)
from parambudget.tasks.metrics import Metric

_KEPT: dict[str, Any] = {"marker": "*", "mec": "black", "mew": 0.5, "ms": 9}


def learning_curves(inputs: DatasetInputs) -> Figure:
    task, factor = inputs.task, scale(inputs.task.test)
    measure = with_its_unit(task.words, task.test)
    shown = [
        (f"running_train_{task.score}", f"Running training {measure}", factor),
        (task.test.name, f"Test {measure}", factor),
    ]
    unit = task.metric("test_loss").unit
    if inputs.stops_early:
        shown.append(("validation_loss", f"Validation loss ({unit})", 1))
    elif task.counts_right_answers:  # or else the score above is the loss in other units
        shown.append(("test_loss", f"Test loss ({unit})", 1))
    figure = new_figure(
        "How fast does each architecture learn?", inputs.condition, 1.3 * len(shown)
    )
    panels = figure.subplots(len(shown), sharex=True)
    histories = [
        inputs.ok_rows(inputs.table("epochs"), name) for name in inputs.study.architectures
    ]
    last = max((epoch for rows in histories for epoch in rows["epoch"]), default=1)
    for axes, (column, label, factor) in zip(panels, shown, strict=True):
        for position, (arm, rows) in enumerate(zip(inputs.arms, histories, strict=True)):
            if not rows.empty:
                curves = factor * rows.pivot(index="epoch", columns="seed", values=column)
                _draw_curves(axes, curves, position)
                if arm.training.patience:
                    _mark_kept_epochs(axes, curves, inputs.ok_runs(arm.architecture), position)
        axes.set(title=label, xlim=(0.5, last + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    steps = [arm.training.steps for arm in inputs.arms]
    remark = f" ({STEPS_IN_AN_EPOCH} steps{'' if all(steps) else ', or one pass'})"
    panels[-1].set_xlabel(f"Epoch{remark if any(steps) else ''}")
    kept = {"kept epoch": Line2D([], [], ls="", mfc="white", **_KEPT)} if inputs.stops_early else {}
    add_architecture_legend(figure, _labels(inputs), kept)
    return figure


def _mark_kept_epochs(axes: Axes, curves: pd.DataFrame, runs: pd.DataFrame, position: int) -> None:
    epochs = runs["best_epoch"].astype(int)
    scores = [curves.loc[epoch, seed] for epoch, seed in zip(epochs, runs["seed"], strict=True)]
    axes.plot(epochs, np.array(scores), ls="", mfc=look(position).colour, zorder=3, **_KEPT)


def early_curves(inputs: DatasetInputs) -> Figure:
    threshold, recorded = inputs.study.analysis.threshold, inputs.table("steps")
    question = f"How many steps does each architecture need to reach {as_percent(threshold)}?"
    strip_inches = max(0.6, 0.12 * len(inputs.study.architectures))
    figure = new_figure(question, inputs.condition, 2.3 + strip_inches)
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=(1.9, strip_inches))
    for position, name in enumerate(inputs.study.architectures):
        rows, runs = inputs.ok_rows(recorded, name), inputs.ok_runs(name)
        if not rows.empty:
            curves = rows.pivot(index="step", columns="seed", values="recent_train_accuracy")
            _draw_curves(above, 100 * curves, position)
        reached = runs["steps_to_threshold"].dropna().astype(float)
        cut_off = runs.loc[runs["steps_to_threshold"].isna(), "steps"].dropna().astype(float)
        for steps, marker in ((reached, look(position).marker), (cut_off, "x")):
            heights = position + np.linspace(-0.25, 0.25, len(steps))
            below.plot(steps, heights, marker, color=look(position).colour, mfc="none", ms=4)
    above.axhline(100 * threshold, color=GREY, ls="--", lw=1)
    above.set(ylabel="Recent training accuracy (%)")
    below.set(xlabel="Step (logarithmic)", ylabel="First at the\nthreshold", yticks=[])
    below.set(ylim=(len(inputs.study.architectures) - 0.3, -0.7))
    # Set by hand, since a condition without a curve has no positive step to scale by.
    first, last = recorded["step"].agg(["min", "max"]) if len(recorded) else (1, 10)
    below.set_xlim(first / 1.2, last * 1.2)
    below.set_xscale("log")
    below.xaxis.set_major_locator(LogLocator(subs=(1, 3) if last < 300 * first else (1,)))
    below.xaxis.set_major_formatter("{x:,.0f}")
    below.xaxis.set_minor_formatter(NullFormatter())
    add_architecture_legend(figure, _labels(inputs))
    return figure


def accuracy_by_seed(inputs: DatasetInputs) -> Figure:
    metric = inputs.test_metric
    epoch = TEMPLATES.text("phrases.txt:scored_epoch", stops_early=inputs.stops_early)
    label = f"{capitalised(metric.words)} after {epoch} ({level_unit(metric)})"
    panels = {metric.name: label}
    return _seeds_figure(
        inputs, metric, f"Do the architectures differ by more than {inputs.noise} do?", panels
    )


def overfitting_gap(inputs: DatasetInputs) -> Figure:
    gap, words = inputs.task.gap, f"tasks/{inputs.task.name}.txt:gap"
    kinds = {} if inputs.gap_by_full_pass else {gap.name: "running"}
    panels = {
        column: f"{TEMPLATES.text(words, training=kind)} ({gap.unit})"
        for column, kind in (kinds | {f"full_pass_{gap.name}": "full-pass"}).items()
    }
    return _seeds_figure(inputs, gap, "How much does each architecture overfit?", panels)


def _labels(inputs: DatasetInputs) -> list[str]:
    diverged = inputs.summary.set_index("architecture")["diverged"]
    return [wrapped(with_diverged(str(name), count)) for name, count in diverged.items()]


def _draw_curves(axes: Axes, curves: pd.DataFrame, position: int) -> None:
    colour, marker = look(position).colour, look(position).marker
    opacity = min(0.35, max(0.02, 2 / curves.shape[1]))
    # One epoch makes no line.
    axes.plot(curves, "." if len(curves) == 1 else "-", color=colour, lw=0.6, alpha=opacity)
    # Only as far as every seed goes, or the mean would jump whenever one stops early.
    means = curves.mean(axis=1, skipna=False).dropna()
    every = max(1, len(means) // 20)
    axes.plot(means, color=colour, lw=1.4, marker=marker, ms=3, markevery=every)


def _seeds_figure(
    inputs: DatasetInputs, metric: Metric, question: str, panels: dict[str, str]
) -> Figure:
    labels = _labels(inputs)
    inches = 0.55 + row_inches(labels, 0.25) * len(labels)
    figure = new_figure(question, inputs.condition, inches * len(panels))
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)
    for axes, (column, label) in zip(grid[:, 0], panels.items(), strict=True):
        for position, group in enumerate(groups_of(inputs.runs, replace(metric, name=column))):
            draw_scores(axes, group, metric, position)
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(labelbottom=True)
        axes.set(xlabel=textwrap.fill(label, 42), ylim=(len(labels) - 0.5, -0.5))
        axes.grid(False, axis="y")
    key = {
        f"one {inputs.noise.removesuffix('s')}": Line2D(
            [], [], color=GREY, marker="o", ls="", mfc="none"
        )
    }
    if len(inputs.study.seeds) * inputs.study.splits > 1:
        key["mean, with its 95% interval"] = Line2D([], [], color=GREY, marker="o")
    add_legend(figure, key.items())
    return figure


PIECES: list[Piece[DatasetInputs]] = of_the_networks(
    [
        figure_piece(learning_curves),
        figure_piece(early_curves),
        figure_piece(accuracy_by_seed),
        figure_piece(overfitting_gap),
    ]
)
