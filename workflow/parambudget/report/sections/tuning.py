"""The choice of learning rates: its figure and its table."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from parambudget.report.cautions.outcome import doubt_about_rate
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, stacked, table
from parambudget.report.section import Piece, ReportSection, figure_piece
from parambudget.report.style import look, new_panels
from parambudget.report.wording import amount, level_unit, number, scale

_MOST_LABELLED_RATES = 5


def learning_rate_sweep(inputs: ReportInputs) -> Figure:
    """A panel for each architecture, since their curves would cover each other."""
    names, metric, column = list(inputs.study.architectures), inputs.task.test, _column(inputs)
    question = "Which learning rate suits each architecture?"
    figure, panels = new_panels(question, inputs.condition, names, shared=True)
    for position, (name, axes) in enumerate(panels.items()):
        trials, colour = inputs.tuning[inputs.tuning["architecture"] == name], look(position).colour
        means, chosen = scale(metric) * _means(inputs, trials), _chosen(trials)
        rates = means.index
        seeds = rates.get_indexer(pd.Index(trials["learning_rate"])), scale(metric) * trials[column]
        axes.plot(*seeds, look(position).marker, color=colour, mfc="none", ms=4)
        axes.plot(means.to_numpy(), color=colour)
        axes.axvline(rates.tolist().index(chosen), color="black", ls="--", lw=0.9)
        failed = np.flatnonzero(means.isna())
        axes.plot(failed, [0.05] * len(failed), "kx", transform=axes.get_xaxis_transform())
        axes.set(xlim=(-0.4, len(rates) - 0.6))
        ticks = range(0, len(rates), math.ceil(len(rates) / _MOST_LABELLED_RATES))
        axes.set_xticks(ticks, [f"{rates[tick]:.3g}" for tick in ticks], fontsize="small")
    figure.supxlabel("Learning rate (evenly spaced)", fontsize="medium")
    figure.supylabel(_measure(inputs), fontsize="medium")
    return figure


def choices_table(inputs: ReportInputs) -> Table:
    def of(part: ReportInputs) -> Table:
        rows = [
            [
                name,
                doubt_about_rate(trials),
                number(_chosen(trials)),
                amount(part.task.test, _means(part, trials)[_chosen(trials)]),
                f"{(trials['status'] != 'ok').sum()} of {len(trials)}",
            ]
            for name, trials in part.tuning.groupby("architecture", sort=False)
        ]
        headers = ["Architecture", "Caution", "Learning rate", _measure(part), "Trials diverged"]
        return Table(headers, rows, text_columns=2)

    return stacked({p.condition: of(p) for p in inputs.by_condition()}).without_empty_columns()


def _column(inputs: ReportInputs) -> str:
    return f"validation_{inputs.task.score}"


def _measure(inputs: ReportInputs) -> str:
    return f"Validation {inputs.task.words} ({level_unit(inputs.task.test)})"


def _means(inputs: ReportInputs, trials: pd.DataFrame) -> "pd.Series[float]":
    """The mean score of each rate, or NaN where a trial diverged, which rules the rate out."""
    return trials.groupby("learning_rate")[_column(inputs)].mean(skipna=False)


def _chosen(trials: pd.DataFrame) -> float:
    return float(trials["learning_rate"][trials["chosen"]].iloc[0])


SECTION = ReportSection(
    """### The learning rates

    Each mark is a trial, scored after its last epoch on a validation set from the training part.
    The line joins their means, and the dashed rate was chosen; the loss settles a tie. A cross
    rules a rate out, because a trial diverged. Trials have seeds of their own, and see nothing of
    the test set.""",
    figure_piece(learning_rate_sweep),
    Piece("learning_rates", lambda inputs: table(choices_table(inputs))),
    when=lambda inputs: inputs.study.tuning,
)
