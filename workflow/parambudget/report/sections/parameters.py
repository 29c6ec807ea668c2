"""Where each network's parameters sit, and its score against its size and compute."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator
from scipy.optimize import isotonic_regression

from parambudget.analysis.groups import groups_of
from parambudget.records.specs import COUNTS_IN_WORDS
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, stacked, table
from parambudget.report.pieces import Piece, figure_piece, of_the_networks
from parambudget.report.style import (
    add_architecture_legend,
    interval_of_mean,
    look,
    new_figure,
    wrapped,
)
from parambudget.report.wording import MISSING, axis_label, capitalised, scale, spelled_network

_PARTS = {
    "first_layer": "First layer",
    "later_layers": "Later hidden layers",
    "output_layer": "Output layer",
    "normalisation": "Layer norm",
}

_MOST_LABELLED_BUDGETS = 5
_MARGIN = 2.5  # the factor by which an axis reaches beyond the sizes
_LEAST_GAP = 0.02  # of the axis, since equal counts would hide each other's intervals
_MOST_SPREAD = 0.15


def parameters_overview(counts: pd.DataFrame) -> Table:
    """Make a table of plain text from one condition's rows of parameters.csv."""

    def cells(row: dict[Any, Any]) -> list[str]:
        count, budget, off = row["parameters"], row["budget"], row["off_budget"]
        return [
            row["architecture"],
            spelled_network(row),
            f"{count:,}",
            f"{row['non_embedding']:,}" if has_embeddings else MISSING,
            _residual(off, budget) if budget else MISSING,
            *(f"{row[part] / count:.1%}" if row[part] else MISSING for part in _PARTS),
            f"{row['flops']:,}",
        ]

    has_embeddings = (counts["non_embedding"] < counts["parameters"]).any()
    headers = ["Architecture", "Widths", "Parameters", "Non-embedding", "Off budget"]
    headers += [*_PARTS.values(), "FLOPs"]
    return Table(headers, list(map(cells, counts.to_dict("records"))), text_columns=2)


def _residual(off: int, budget: int) -> str:
    share = f" ({abs(off) / budget:.2%})" if round(off / budget, 4) else ""
    return f"{off:+,}{share}".replace("-", "−") if off else "0"


def accuracy_against_budget(parts: Sequence[DatasetInputs]) -> Figure:
    """Plot each network at its real count, so that one of fixed widths stays where it is."""
    figure = new_figure("What does a larger budget buy?", parts[0].condition_without("budget"), 2.4)
    axes = figure.subplots()
    count = parts[0].study.count
    _draw_means(axes, parts, count, margin=1)
    budgets = sorted({int(part.parameters["budget"].max()) for part in parts})
    ticks = budgets[:: -(-len(budgets) // _MOST_LABELLED_BUDGETS)]
    axes.set(
        xscale="log",
        xlabel=f"{capitalised(COUNTS_IN_WORDS[count])} (logarithmic)",
        ylabel=axis_label(parts[0].test_metric),
    )
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    add_architecture_legend(figure, list(map(wrapped, parts[0].study.architectures)))
    return figure


def accuracy_against_compute(parts: Sequence[DatasetInputs]) -> Figure:
    figure = new_figure(
        "Is it the parameters, or the compute?", parts[0].condition_without("budget"), 2.3
    )
    panels = figure.subplots(1, 2, sharey=True)
    labels = {"parameters": "Parameters", "flops": "FLOPs"}
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        _draw_means(axes, parts, column, _MARGIN)
        sizes = [max(1, size) for part in parts for size in part.parameters[column]]
        axes.set(
            xlim=(min(sizes) / _MARGIN, max(sizes) * _MARGIN),
            xscale="log",
            xlabel=f"{label} (logarithmic)",
        )
        span = max(sizes) / min(sizes)
        steps = (1, 3) if span < 10 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_locator(NullLocator())
    panels[0].set_ylabel(axis_label(parts[0].test_metric))
    add_architecture_legend(figure, list(map(wrapped, parts[0].study.architectures)))
    return figure


def _draw_means(axes: Axes, parts: Sequence[DatasetInputs], column: str, margin: float) -> None:
    metric = parts[0].test_metric
    points = {
        (max(1, size), position): group
        for part in parts
        for position, (size, group) in enumerate(
            zip(part.parameters[column], groups_of(part.runs, metric), strict=True)
        )
    }
    ordered = sorted(points)
    places = dict(zip(ordered, _set_apart([size for size, _ in ordered], margin), strict=True))
    for position in range(len(parts[0].study.architectures)):
        own, style = [point for point in ordered if point[1] == position], look(position)
        means = [scale(metric) * points[point].mean for point in own]
        axes.plot([places[point] for point in own], means, color=style.colour, marker=style.marker)
        for point in own:
            if ends := interval_of_mean(points[point], metric):
                axes.vlines(places[point], *ends, color=style.colour)


def _set_apart(sizes: Sequence[int], margin: float) -> list[float]:
    """Move rising sizes as little as leaves a gap between them on a logarithmic axis."""
    logs = np.log(sizes)
    span = np.ptp(logs) + 2 * np.log(margin)
    gaps = span * min(_LEAST_GAP, _MOST_SPREAD / len(sizes)) * np.arange(len(sizes))
    return list(np.exp(isotonic_regression(logs - gaps).x + gaps))


def _overview(inputs: DatasetInputs) -> Markup:
    """Show the table just once if all conditions have the same networks."""
    tables = {p.condition: parameters_overview(p.parameters) for p in inputs.by_condition()}
    first, *others = tables.values()
    shown = stacked(tables) if any(other != first for other in others) else first
    return table(shown.without_empty_columns())


PIECES: list[Piece[DatasetInputs]] = of_the_networks(
    [
        Piece("parameters", _overview),
        figure_piece(accuracy_against_budget, lambda inputs: inputs.series_over("budget")),
        figure_piece(accuracy_against_compute, lambda inputs: inputs.series_over("budget")),
    ]
)
