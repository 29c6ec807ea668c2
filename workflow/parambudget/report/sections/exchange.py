"""How many parameters one architecture needs to match another: a figure and tables."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from parambudget.analysis.exchange import Curve, Curves, curves_of, curves_over_datasets
from parambudget.report.facts.exchange import Exchange, Rate, clearest
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import Table, folded, stacked, table
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.style import add_architecture_legend, draw_runs, look, new_figure, wrapped
from parambudget.report.wording import MISSING, axis_label, factor_interval, scale, times

_SIZES = {"parameters": "Parameters", "flops": "FLOPs for each example"}
_MOST_OPEN_ROWS = 12


def exchange_rate(parts: Sequence[StudyInputs]) -> Figure:
    """The curves of conditions that differ in their budget alone, and the clearest gap."""
    first, curves = parts[0], _curves(parts)
    gap = Exchange.of(pd.concat(part.rates for part in parts)).clearest
    label = TEMPLATES.text("figures.txt:exchange_rate", rate=gap)
    figure = new_figure(label, first.condition_without("budget"), 3.6)
    for axes, (size, words) in zip(figure.subplots(2, sharey=True), _SIZES.items(), strict=True):
        for position, curve in enumerate(curves.values()):
            _draw_curve(axes, first, curve, size, position)
        if gap:
            budget = [part.condition for part in parts].index(gap.condition)
            _draw_gap(axes, first, curves, budget, gap, size)
        axes.set(xscale="log", xlabel=f"{words} (logarithmic)")
        low, high = axes.get_xlim()
        steps = (1, 2, 5) if high < 60 * low else (1, 3) if high < 1000 * low else (1,)
        axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.supylabel(_error_words(first), fontsize="medium")
    has_interval = gap and not math.isnan(gap.factor + gap.high)
    key = {"95% interval": Line2D([], [], color="black", lw=5, alpha=0.25)} if has_interval else {}
    add_architecture_legend(figure, list(map(wrapped, curves)), key)
    return figure


def _curves(parts: Sequence[StudyInputs]) -> Curves:
    results = [[replace(e.results, metric=e.test_metric) for e in p.datasets] for p in parts]
    if parts[0].lone_dataset:
        return curves_of([of_the_dataset for (of_the_dataset,) in results])
    return curves_over_datasets(results)


def _error_words(inputs: StudyInputs) -> str:
    if not inputs.lone_dataset:
        return "Error ÷ the dataset's mean error (geometric mean)"
    metric = inputs.lone_dataset.test_metric
    return f"100 − {metric.words} (%)" if metric.higher_is_better else axis_label(metric)


def _shown(inputs: StudyInputs, errors: Any) -> Any:
    dataset = inputs.lone_dataset
    return scale(dataset.test_metric) * np.asarray(errors) if dataset else np.exp(errors)


def _place(curve: Curve, sizes: Any, measure: str) -> Any:
    """Where logarithms of parameter counts lie on the axis of a measure."""
    own = np.log([max(1, getattr(point, measure)) for point in curve.points])
    return np.exp(np.interp(sizes, curve.sizes, own))


def _draw_curve(axes: Axes, inputs: StudyInputs, curve: Curve, measure: str, position: int) -> None:
    sizes, means = (
        np.linspace(curve.sizes[0], curve.sizes[-1], 60),
        [p.errors.mean for p in curve.points],
    )
    levels = _shown(inputs, curve.level(sizes))
    axes.plot(_place(curve, sizes, measure), levels, color=look(position).colour)
    draw_runs(axes, _place(curve, curve.sizes, measure), _shown(inputs, means), position)
    axes.lines[-1].set(markersize=6, alpha=1)


def _draw_gap(
    axes: Axes, inputs: StudyInputs, curves: Curves, budget: int, gap: Rate, measure: str
) -> None:
    a, b = curves[gap.a], curves[gap.b]
    size = math.log(a.at_budgets[budget].parameters)
    start, height = _place(a, size, measure), _shown(inputs, a.level(size))
    match, low, high = _place(b, size + np.log([gap.factor, gap.low, gap.high]), measure)
    end = low if math.isnan(match) else match
    arrow = {"arrowstyle": "->", "lw": 0.8, "shrinkA": 2, "shrinkB": 0}
    axes.annotate("", (end, height), (start, height), arrowprops=arrow)
    axes.plot([low, high], [height] * 2, color="black", lw=5, alpha=0.25, solid_capstyle="butt")
    if math.isnan(match):  # what b still lacks there
        lacking = _shown(inputs, b.level(min(b.sizes[-1], size + math.log(gap.low))))
        axes.plot([end] * 2, [height, lacking], ":", color="black", lw=1.2)
    bound = factor_interval(end / start, math.nan)
    words = bound if math.isnan(match) else times(end / start)
    middle = math.sqrt(start * end), height
    backing = {"fc": "white", "ec": "none", "alpha": 0.85, "pad": 0.5}
    axes.annotate(
        f"{words} ×", middle, (0, 3), textcoords="offset points", ha="center", bbox=backing
    )


def rates_table(rates: pd.DataFrame) -> Table:
    def cells(row: dict[Any, Any]) -> list[str]:
        factor = MISSING if math.isnan(row["factor"]) else times(row["factor"])
        note = row["note"] if isinstance(row["note"], str) else ""
        return [row["a"], row["b"], note, factor, factor_interval(row["low"], row["high"])]

    headers = ["To match a", "b", "Note", "b needs times a's parameters", "95% interval"]
    return stacked(
        {
            str(condition): Table(headers, list(map(cells, own.to_dict("records"))), 3)
            for condition, own in rates.groupby("condition", sort=False)
        }
    )


def _tables(inputs: StudyInputs) -> Markup:
    rates = inputs.rates
    if len(rates) <= _MOST_OPEN_ROWS:
        return table(rates_table(rates))
    shown, title = clearest(rates).head(_MOST_OPEN_ROWS), f"All {len(rates):,} exchange rates"
    whole = table(rates_table(rates))
    if shown.empty:
        return folded(title, whole)
    title += ", of which those above are the clearest"
    return table(rates_table(shown)) + folded(title, whole)


PIECES: list[Piece[StudyInputs]] = [
    figure_piece(exchange_rate, lambda inputs: inputs.series_over("budget")),
    Piece("exchange", _tables),
]
