"""What tuning tried and chose: its figures and its table."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from parambudget.planning.arms import Arm
from parambudget.records.specs import spelled
from parambudget.report.cautions.choices import doubts_about_choice
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, stacked, table
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.style import (
    GREY,
    add_architecture_legend,
    beside,
    draw_runs,
    look,
    new_figure,
    new_panels,
    say_empty,
    wrapped,
)
from parambudget.report.wording import amount, level_unit, measure_words, scale, with_remark

_MOST_LABELLED_RATES = 4
_SIDE_BY_SIDE = 0.3  # of the distance between two trials


def tuning_progress(inputs: DatasetInputs) -> Figure:
    figure = new_figure("Would more tuning change the order?", inputs.condition, 2.2)
    axes, metric, has_scores = figure.subplots(), inputs.test_metric, False
    for position, arm in enumerate(inputs.arms):
        splits = scale(metric) * _means(inputs, arm, "trial", "split").unstack()
        so_far = (splits.cummax() if metric.higher_is_better else splits.cummin()).ffill()
        means, best = (each.mean(axis=1, skipna=False) for each in (splits, so_far))
        places = means.index.to_numpy() + beside(position, len(inputs.arms), _SIDE_BY_SIDE)
        axes.plot(places, best, color=look(position).colour, drawstyle="steps-post")
        axes.plot(places[-1:], best.iloc[-1:], look(position).marker, color=look(position).colour)
        draw_runs(axes, places, means, position)
        has_scores |= bool(best.count())
    if not has_scores:
        say_empty(axes, "No combination has a score")
    axes.set(xlabel="Combinations tried", ylabel=_measure(inputs))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    labels = [
        wrapped(with_remark(a.architecture, "" if a.candidates else "not tuned"))
        for a in inputs.arms
    ]
    single = Line2D([], [], color=GREY, marker="o", ls="", mfc="none")
    add_architecture_legend(figure, labels, {"one combination": single})
    return figure


def learning_rate_sweep(inputs: DatasetInputs) -> Figure:
    """A panel for each architecture, since their curves would cover each other."""
    names, metric = list(inputs.study.architectures), inputs.test_metric
    question = "Which learning rate suits each architecture?"
    figure, panels = new_panels(question, inputs.condition, names, shared=True)
    for position, (arm, axes) in enumerate(zip(inputs.arms, panels.values(), strict=True)):
        if not arm.candidates:
            say_empty(axes, "Not tuned")
            continue
        trials, colour = inputs.trials_of(arm), look(position).colour
        means = scale(metric) * _means(inputs, arm, "learning_rate")
        rates, scores = means.index, scale(metric) * trials[_column(inputs)]
        places = rates.get_indexer(pd.Index(trials["learning_rate"]))
        axes.plot(places, scores, look(position).marker, color=colour, mfc="none", ms=4)
        axes.plot(means.to_numpy(), color=colour)
        axes.axvline(places[trials["chosen"]][0], color="black", ls="--", lw=0.9)
        failed = np.unique(places[trials["status"] != "ok"])
        axes.plot(failed, [0.05] * len(failed), "kx", transform=axes.get_xaxis_transform())
        axes.set(xlim=(-0.4, len(rates) - 0.6))
        ticks = range(0, len(rates), math.ceil(len(rates) / _MOST_LABELLED_RATES))
        axes.set_xticks(ticks, [f"{rates[tick]:.3g}" for tick in ticks], fontsize="small")
    figure.supxlabel("Learning rate (evenly spaced)", fontsize="medium")
    figure.supylabel(_measure(inputs), fontsize="medium")
    return figure


def choices_table(inputs: DatasetInputs) -> Table:
    def cells(part: DatasetInputs, arm: Arm) -> list[str]:
        trials, doubts = part.trials_of(arm), doubts_about_choice(part, arm)
        alike = [
            a
            for a in part.split_arms
            if a.architecture == arm.architecture and spelled(a.settings) == spelled(arm.settings)
        ]
        often = f"on {len(alike)} of {part.study.splits} splits" if part.study.splits > 1 else ""
        return [
            arm.architecture,
            with_remark(spelled(arm.variant.tuned), often),
            TEMPLATES.text("cautions/choices.txt:edges_in_brief", edges=doubts),
            amount(part.test_metric, _means(part, arm, "chosen")[True]),
            f"{len(arm.candidates):,}",
            f"{(trials['status'] != 'ok').sum()} of {len(trials)}",
        ]

    headers = [
        "Architecture",
        "Chosen",
        "Caution",
        _measure(inputs),
        "Combinations",
        "Trials diverged",
    ]
    tables = {
        part.condition: Table(headers, [cells(part, a) for a in part.arms if a.candidates], 3)
        for part in inputs.by_condition()
    }
    return stacked(tables).without_empty_columns()


def _column(inputs: DatasetInputs) -> str:
    return f"validation_{inputs.test_metric.measure}"


def _measure(inputs: DatasetInputs) -> str:
    metric = inputs.test_metric
    return f"Validation {measure_words(metric)} ({level_unit(metric)})"


def _means(inputs: DatasetInputs, arm: Arm, *by: str) -> "pd.Series[float]":
    """The mean scores of an arm's trials, or NaN where one diverged, which rules them out."""
    return inputs.trials_of(arm).groupby(list(by))[_column(inputs)].mean(skipna=False)


PIECES: list[Piece[DatasetInputs]] = [
    figure_piece(tuning_progress),
    figure_piece(learning_rate_sweep),
    Piece("tuning_choices", lambda inputs: table(choices_table(inputs))),
]
