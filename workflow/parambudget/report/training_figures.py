"""Figures of the trained networks. Diverged runs appear in none."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from parambudget.analysis.statistics import sum_of_means
from parambudget.report.inputs import ReportInputs
from parambudget.report.style import GREY, WIDTH_INCHES, look

_CURVES = (
    ("running_train_accuracy", "Running training accuracy (%)", 100),
    ("test_accuracy", "Test accuracy (%)", 100),
    ("test_loss", "Test loss (nats)", 1),
)
_LEGEND_CHARACTERS = 105


def learning_curves(inputs: ReportInputs) -> Figure:
    labels = _labels(inputs)
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = min(len(labels), _LEGEND_CHARACTERS // (longest + 8))
    lines = -(-len(labels) // columns) * max(len(label.splitlines()) for label in labels)
    figure = Figure(figsize=(WIDTH_INCHES, 3.6 + 0.22 * lines))
    figure.suptitle("How fast does each architecture learn?")
    panels = figure.subplots(1, len(_CURVES), sharex=True)
    last = inputs.study.training.epochs
    histories = [inputs.ok_epochs(name) for name in inputs.study.architectures]
    for axes, (column, label, scale) in zip(panels, _CURVES, strict=True):
        for position, rows in enumerate(histories):
            if not rows.empty:
                curves = scale * rows.pivot(index="epoch", columns="seed", values=column)
                _draw_curves(axes, curves, position)
        axes.set(xlabel="Epoch", ylabel=label, xlim=(0.5, last + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    looks = map(look, range(len(labels)))
    handles = [Line2D([], [], color=each.colour, marker=each.marker) for each in looks]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    return figure


def accuracy_by_seed(inputs: ReportInputs) -> Figure:
    panels = {"test_accuracy": "Test accuracy after the last epoch (%)"}
    return _seeds_figure(inputs, "Do the architectures differ by more than seeds do?", panels)


def overfitting_gap(inputs: ReportInputs) -> Figure:
    panels = {
        "gap": "Running training minus test accuracy (points)",
        "full_pass_gap": "Full-pass training minus test accuracy (points)",
    }
    return _seeds_figure(inputs, "How much does each architecture overfit?", panels)


def _labels(inputs: ReportInputs) -> list[str]:
    diverged = inputs.summary.set_index("architecture")["diverged"]
    labels = (f"{name} ({count} diverged)" if count else name for name, count in diverged.items())
    return [textwrap.fill(str(label), 28) for label in labels]


def _draw_curves(axes: Axes, curves: pd.DataFrame, position: int) -> None:
    colour, marker = look(position).colour, look(position).marker
    opacity = min(0.35, max(0.02, 2 / curves.shape[1]))
    # One epoch makes no line.
    axes.plot(curves, "." if len(curves) == 1 else "-", color=colour, lw=0.6, alpha=opacity)
    every = max(1, len(curves) // 20)
    axes.plot(curves.mean(axis=1), color=colour, lw=1.4, marker=marker, ms=3, markevery=every)


def _seeds_figure(inputs: ReportInputs, question: str, panels: dict[str, str]) -> Figure:
    labels = _labels(inputs)
    row_inches = max(0.45, 0.18 * max(len(label.splitlines()) for label in labels))
    figure = Figure(figsize=(WIDTH_INCHES, 1.6 + row_inches * len(labels)))
    figure.suptitle(question)
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
    for axes, (column, label) in zip(grid[0], panels.items(), strict=True):
        for position, name in enumerate(inputs.study.architectures):
            _draw_seeds(axes, 100 * inputs.ok_runs(name)[column], position)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel=label, ylim=(len(labels) - 0.5, -0.5))
        axes.grid(False, axis="y")
    key = {"one seed": Line2D([], [], color=GREY, marker="o", ls="", mfc="none")}
    if len(inputs.study.seeds) > 1:
        key["mean, with its 95% interval"] = Line2D([], [], color=GREY, marker="o")
    figure.legend(key.values(), key, loc="outside lower center", ncols=2)
    return figure


def _draw_seeds(axes: Axes, values: "pd.Series[float]", position: int) -> None:
    colour, marker = look(position).colour, look(position).marker
    # Spread out a little, so that equal values stay visible.
    heights = position + np.linspace(-0.25, -0.05, len(values))
    axes.plot(values, heights, marker, color=colour, mfc="none", ms=5)
    if len(values) > 1:
        axes.plot(values.mean(), position + 0.15, marker, color=colour, ms=6)
    if len(values) and (mean := sum_of_means([np.asarray(values, dtype=np.float64)])):
        axes.hlines(position + 0.15, *mean.interval(), color=colour)
