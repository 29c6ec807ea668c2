"""The figures of differences, for the report and for `parambudget compare`."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator

from parambudget.analysis.metrics import Metric
from parambudget.analysis.overall import DatasetResults
from parambudget.report.style import (
    GREY,
    add_architecture_legend,
    beside,
    look,
    new_figure,
    wrapped,
)
from parambudget.report.wording import capitalised, scale

_MOST_PAIRS = 45
_PAIRS_ON_A_SCREEN = 15
_MARGIN_COLOUR = "#e3edf4"
_KINDS = {"better": "better or worse", "worse": "better or worse"}
# A marker, and what fills it. The colours are taken: they stand for architectures.
_LOOKS = {
    "better or worse": ("o", "black"),
    "equivalent": ("s", "#aaaaaa"),
    "inconclusive": ("o", "white"),
}
_LEAST_REACH = 1.05  # of the axis of ratios, as a factor on either side of 1
_MOST_REACH = 20
_RATIO_TICKS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1)


def forest_of_pairs(comparisons: pd.DataFrame, metrics: Sequence[Metric], subtitle: str) -> Figure:
    """A panel for each metric, from one condition's rows of comparisons.csv."""
    question = "Which differences are real, and which matter?"
    if (comparisons["metric"] == metrics[0].name).sum() > _MOST_PAIRS:
        # Chosen by position, not by outcome.
        comparisons = comparisons[comparisons["a"] == comparisons["a"].iloc[0]]
        question += " (Pairs with the first architecture.)"
    pairs = [comparisons[comparisons["metric"] == metric.name] for metric in metrics]
    labels = [textwrap.fill(f"{a} − {b}", 34) for a, b in pairs[0][["a", "b"]].to_numpy()]
    row_inches = max(0.28, 0.17 * max(len(label.splitlines()) for label in labels))
    figure = new_figure(question, subtitle, 2.1 + row_inches * len(labels))
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, metric, own in zip(panels, metrics, pairs, strict=True):
        _draw_differences(axes, own, metric)
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.tick_params(labeltop=len(labels) > _PAIRS_ON_A_SCREEN)
    key = _key(pd.concat(pairs))
    figure.legend(key.values(), key, loc="outside lower center", ncols=3)
    return figure


def _draw_differences(axes: Axes, pairs: pd.DataFrame, metric: Metric) -> None:
    rows, kinds = np.arange(len(pairs)), pairs["verdict"].replace(_KINDS).to_numpy()
    columns = ["difference", "margin", "low", "high", "joint_low", "joint_high"]
    differences, margins, *ends = scale(metric) * pairs[columns].to_numpy(dtype=float).T
    if margins[0] > 0:
        axes.axvspan(-margins[0], margins[0], color=_MARGIN_COLOUR, zorder=0)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(rows, ends[0], ends[1], color="black", lw=2.5)
    axes.hlines(rows, ends[2], ends[3], color="black", lw=0.8)
    for kind, (marker, fill) in _LOOKS.items():
        own = kinds == kind
        axes.plot(differences[own], rows[own], marker, color="black", mfc=fill, ms=5.5)
    better = "higher" if metric.higher_is_better else "lower"
    axes.set_title(f"{capitalised(metric.words)}\n({pairs['role'].iloc[0]})")
    axes.set_xlabel(f"Difference ({metric.unit})\n{better} is better")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(False, axis="y")


def _key(pairs: pd.DataFrame) -> dict[str, Artist]:
    key: dict[str, Artist] = {
        kind: Line2D([], [], color="black", marker=marker, mfc=fill, ls="")
        for kind, (marker, fill) in _LOOKS.items()
    }
    key[f"95% over {pairs['over'].iloc[0]}"] = Line2D([], [], color="black", lw=2.5)
    if pairs["joint_low"].count():
        key["95% over seeds and test examples"] = Line2D([], [], color="black", lw=0.8)
    return key | ({"margin": Patch(color=_MARGIN_COLOUR)} if pairs["margin"].count() else {})


def forest_of_datasets(
    datasets: Mapping[str, DatasetResults],
    overall: pd.DataFrame,
    trees: Mapping[str, float],
    subtitle: str,
) -> Figure:
    """Each architecture's error as a multiple of the first one's. `trees` has their scores."""
    first, *others = next(iter(datasets.values())).errors()
    labels = [*map(wrapped, datasets), "All datasets"]
    lines = max(len(label.splitlines()) for label in labels)
    inches = min(40, len(labels) * max(0.24, 0.09 * len(others), 0.17 * lines))
    figure = new_figure("Which architecture errs least, on each dataset?", subtitle, 1.4 + inches)
    axes, shown = figure.subplots(), [1 / _LEAST_REACH, _LEAST_REACH]
    marks = [_ratios(each, first) for each in datasets.values()]
    inverted = overall[overall["a"] == first].set_index("b")
    marks.append(
        (1 / inverted[["error_ratio", "high", "low"]].astype(float))
        .set_axis(["ratio", "low", "high"], axis=1)
        .assign(verdict=inverted["verdict"])
    )
    shown += pd.concat(marks)["ratio"].dropna().clip(1 / _MOST_REACH, _MOST_REACH).tolist()
    reach = marks[-1][["low", "high"]].dropna().to_numpy().ravel()
    shown += reach.clip(min(shown) / 2, max(shown) * 2).tolist()
    yardsticks = [
        each.error_of(trees.get(name, np.nan)) / each.errors()[first]
        for name, each in datasets.items()
    ]
    # The trees may be far off, and would then squeeze the networks together.
    shown += [ratio for ratio in yardsticks if min(shown) / 2 < ratio < max(shown) * 2]
    ends = _set_ratio_axis(axes, min(shown), max(shown))

    def mark(ratio: float, height: float, marker: str, **style: Any) -> None:
        marker = "<" if ratio < ends[0] else ">" if ratio > ends[1] else marker
        axes.plot(np.clip(ratio, *ends), height, marker, clip_on=False, in_layout=False, **style)

    for row, own in enumerate(marks):
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", lw=0, zorder=0, visible=row % 2 == 0)
        for position, (ratio, low, high, verdict) in enumerate(own.loc[others].to_numpy(), start=1):
            height, style = row + beside(position - 1, len(others), 0.75), look(position)
            fill = style.colour if verdict in _KINDS else "white"
            axes.plot([max(low, 1e-9), high], [height] * 2, color=style.colour, lw=1.1)
            mark(ratio, height, style.marker, color=style.colour, mfc=fill, ms=4.5)
    for row, ratio in enumerate(yardsticks):
        mark(ratio, row, "x", color=GREY, ms=5)
    axes.axvline(1, color=look(0).colour, lw=1.2)
    axes.axhline(len(datasets) - 0.5, color="black", lw=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.get_yticklabels()[-1].set_fontweight("bold")
    axes.set(ylim=(len(labels) - 0.5, -0.5))
    axes.set_xlabel(
        textwrap.fill(f"Error ÷ that of {first}, with its 95% interval; lower is better", 90)
    )
    axes.tick_params(labeltop=len(labels) > _PAIRS_ON_A_SCREEN)
    axes.grid(False, axis="y")
    more = {"open: no winner": Line2D([], [], color=GREY, marker="o", mfc="white", ls="")}
    more |= {"boosted trees": Line2D([], [], color=GREY, marker="x", ls="")} if trees else {}
    add_architecture_legend(figure, list(map(wrapped, [first, *others])), more)
    return figure


def _ratios(results: DatasetResults, first: str) -> pd.DataFrame:
    """A row for each other architecture. The interval is that of the difference, rescaled."""
    errors, pairs = pd.Series(results.errors()), results.pairs.set_index("b")
    pairs = pairs[pairs["a"] == first]
    ratios, half = (
        errors[pairs.index] / errors[first],
        (pairs["high"] - pairs["low"]) / 2 / errors[first],
    )
    return pd.DataFrame(
        {"ratio": ratios, "low": ratios - half, "high": ratios + half, "verdict": pairs["verdict"]}
    )


def _set_ratio_axis(axes: Axes, low: float, high: float) -> tuple[float, float]:
    slack = (high / low) ** 0.12
    ends = low / slack, high * slack
    axes.set(xscale="log", xlim=ends)
    ticks, least_step = [1.0], (ends[1] / ends[0]) ** (1 / 14)
    candidates = {*_RATIO_TICKS, 1.05, 1.1, 1.2, 1.5, 2, 3, 4, 5, 10, 20}
    for tick in sorted(candidates, key=lambda tick: abs(np.log(tick))):
        if ends[0] <= tick <= ends[1] and all(max(tick / t, t / tick) > least_step for t in ticks):
            ticks.append(tick)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    return ends
