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
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, stacked, table
from parambudget.report.section import Piece, ReportSection, figure_piece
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
from parambudget.report.wording import amount, level_unit, scale, setting_words

_MOST_LABELLED_RATES = 4
_SIDE_BY_SIDE = 0.3  # of the distance between two trials


def tuning_progress(inputs: ReportInputs) -> Figure:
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
    labels = [wrapped(a.architecture + " (not tuned)" * (not a.candidates)) for a in inputs.arms]
    single = Line2D([], [], color=GREY, marker="o", ls="", mfc="none")
    add_architecture_legend(figure, labels, {"one combination": single})
    return figure


def learning_rate_sweep(inputs: ReportInputs) -> Figure:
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


def choices_table(inputs: ReportInputs) -> Table:
    def cells(part: ReportInputs, arm: Arm) -> list[str]:
        trials, doubts = part.trials_of(arm), doubts_about_choice(part, arm)
        alike = [
            a
            for a in part.split_arms
            if a.architecture == arm.architecture and spelled(a.settings) == spelled(arm.settings)
        ]
        often = f" (on {len(alike)} of {part.study.splits} splits)" * (part.study.splits > 1)
        return [
            arm.architecture,
            spelled(arm.variant.tuned) + often,
            "; ".join(f"the {setting_words(name)} is {doubt}" for name, doubt in doubts.items()),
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


def _column(inputs: ReportInputs) -> str:
    return f"validation_{inputs.test_metric.measure}"


def _measure(inputs: ReportInputs) -> str:
    metric = inputs.test_metric
    return f"Validation {metric.words.removeprefix('test ')} ({level_unit(metric)})"


def _means(inputs: ReportInputs, arm: Arm, *by: str) -> "pd.Series[float]":
    """The mean scores of an arm's trials, or NaN where one diverged, which rules them out."""
    return inputs.trials_of(arm).groupby(list(by))[_column(inputs)].mean(skipna=False)


def _tuned_settings(inputs: ReportInputs) -> set[str]:
    return {name for arm in inputs.arms for name in arm.variant.tuned}


SECTION = ReportSection(
    """## Tuning

    Each combination of settings is scored on a validation part of the training data, as the mean of
    its trials. Those have seeds of their own, and see nothing of the test part. The lines follow
    the best score so far. Where they still improve or cross at the right, more `trials` may change
    the order. The best of many validation scores flatters, so only test scores make verdicts.""",
    ReportSection(
        "Each split makes its own choice. The figure has the means over the splits.",
        when=lambda inputs: inputs.study.splits > 1,
    ),
    figure_piece(tuning_progress),
    ReportSection(
        """Each mark below is one trial. The line joins their means, and the dashed rate was chosen;
        the loss settles a tie. A cross rules a rate out, because a trial diverged.""",
        figure_piece(learning_rate_sweep),
        when=lambda inputs: (
            _tuned_settings(inputs) == {"learning_rate"} and inputs.study.splits == 1
        ),
    ),
    Piece("learning_rates", lambda inputs: table(choices_table(inputs))),
    when=_tuned_settings,
)
