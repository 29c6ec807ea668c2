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

from parambudget.analysis.comparisons import OTHER_SIDE
from parambudget.analysis.groups import groups_of
from parambudget.analysis.overall import DatasetResults
from parambudget.report.prose import TEMPLATES
from parambudget.report.style import (
    GREY,
    add_architecture_legend,
    add_legend,
    beside,
    draw_scores,
    look,
    new_figure,
    row_inches,
    stripe_rows,
    wrapped,
)
from parambudget.report.wording import axis_label, capitalised, scale, with_diverged
from parambudget.tasks.metrics import Metric

_MOST_PAIRS = 45
_PAIRS_ON_A_SCREEN = 15
MARGIN_COLOUR = "#e3edf4"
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
    count = (comparisons["metric"] == metrics[0].name).sum()
    if is_cut := count > _MOST_PAIRS and comparisons["b"].nunique() > 1:
        comparisons = _with_the_first(comparisons)
    question = TEMPLATES.text("figures.txt:forest_plot", is_cut=is_cut)
    metrics = metrics[: 1 if count > _PAIRS_ON_A_SCREEN else None]
    pairs = [comparisons[comparisons["metric"] == metric.name] for metric in metrics]
    figure = new_figure(question, subtitle, len(metrics) * (0.2 + _inches_for(pairs[0])))
    panels = figure.subplots(len(metrics), squeeze=False)[:, 0]
    for axes, metric, own in zip(panels, metrics, pairs, strict=True):
        _draw_differences(axes, own, metric)
        axes.set_title(f"{capitalised(metric.words)} ({own['role'].iloc[0]})")
    add_legend(figure, _key(pd.concat(pairs)).items())
    return figure


def scores_and_differences(results: DatasetResults, baselines: Mapping[str, float]) -> Figure:
    """Each architecture's seeds or splits beside the baselines, and below them each pair."""
    metric, pairs, groups = results.metric, results.pairs, groups_of(results.runs, results.metric)
    if is_cut := len(pairs) > _PAIRS_ON_A_SCREEN and not results.reference:
        pairs = _with_the_first(pairs)
    has_tests = bool(pairs["low"].count())
    question = TEMPLATES.text(
        "figures.txt:main_result", over=groups[0].over, is_cut=is_cut, has_tests=has_tests
    )
    labels = [wrapped(with_diverged(g.name, g.diverged)) for g in groups]
    labels += baselines
    row = row_inches(labels, max(0.19, min(0.3, 1.1 / len(labels))))
    heights = [0.4 + row * len(labels)]
    if has_tests:
        heights.append(_inches_for(pairs))
    figure = new_figure(question, "", sum(heights))
    ratios = [height - 0.35 for height in heights]
    above, *below = figure.subplots(len(heights), squeeze=False, height_ratios=ratios)[:, 0]
    for position, group in enumerate(groups):
        draw_scores(above, group, metric, position)
    scores = [scale(metric) * score for score in baselines.values()]
    above.plot(scores, range(len(groups), len(labels)), "x", color=GREY)
    above.set_yticks(range(len(labels)), labels)
    label = axis_label(metric)
    if any(group.unreached for group in groups):
        label += "\nRuns that never got there stand at their length"
    above.set(xlabel=label, ylim=(len(labels) - 0.5, -0.5))
    above.xaxis.set_major_locator(MaxNLocator(5))
    above.grid(False, axis="y")
    for axes in below:
        _draw_differences(axes, pairs, metric)
        add_legend(figure, _key(pairs).items())
    return figure


def _with_the_first(pairs: pd.DataFrame) -> pd.DataFrame:
    """Fewer pairs, chosen by position and not by outcome."""
    return pairs[pairs["a"].eq(pairs["a"].iloc[0])]


def _labels(pairs: pd.DataFrame) -> list[str]:
    return [textwrap.fill(f"{a} − {b}", 26) for a, b in pairs[["a", "b"]].to_numpy()]


def _inches_for(pairs: pd.DataFrame) -> float:
    return 0.6 + row_inches(_labels(pairs), 0.13) * len(pairs) if len(pairs) else 0


def _draw_differences(axes: Axes, pairs: pd.DataFrame, metric: Metric) -> None:
    rows, kinds = np.arange(len(pairs)), pairs["verdict"].replace(_KINDS).to_numpy()
    columns = ["difference", "margin", "low", "high", "joint_low", "joint_high"]
    differences, margins, *ends = scale(metric) * pairs[columns].to_numpy(dtype=float).T
    if margins[0] > 0:
        axes.axvspan(-margins[0], margins[0], color=MARGIN_COLOUR, zorder=0)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.hlines(rows, ends[0], ends[1], color="black", lw=2.5)
    axes.hlines(rows, ends[2], ends[3], color="black", lw=0.8)
    for kind, (marker, fill) in _LOOKS.items():
        own = kinds == kind
        axes.plot(differences[own], rows[own], marker, color="black", mfc=fill, ms=5.5)
    better = "higher" if metric.higher_is_better else "lower"
    axes.set_xlabel(f"Difference ({metric.unit});\n{better} favours the first")
    axes.set_yticks(rows, _labels(pairs))
    axes.set_ylim(len(pairs) - 0.5, -0.5)
    axes.tick_params(labeltop=len(pairs) > _PAIRS_ON_A_SCREEN)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(False, axis="y")


def allowed_for(pairs: pd.DataFrame) -> str:
    """What the pairs' intervals allow for. A pair without a test names only its runs."""
    return str(max(pairs["over"], key=len, default=""))


def _key(pairs: pd.DataFrame) -> dict[str, Artist]:
    key: dict[str, Artist] = {
        kind: Line2D([], [], color="black", marker=marker, mfc=fill, ls="")
        for kind, (marker, fill) in _LOOKS.items()
        if kind in set(pairs["verdict"].replace(_KINDS))
    }
    key[f"95% over {allowed_for(pairs)}"] = Line2D([], [], color="black", lw=2.5)
    if allowed_for(pairs) == "seeds" and pairs["joint_low"].count():
        key["with the test set's noise"] = Line2D([], [], color="black", lw=0.8)
    return key | ({"margin": Patch(color=MARGIN_COLOUR)} if pairs["margin"].count() else {})


def forest_of_datasets(
    datasets: Mapping[str, DatasetResults],
    overall: pd.DataFrame,
    trees: Mapping[str, float],
    subtitle: str,
) -> Figure:
    """Each architecture's error as a multiple of the reference's, or else of the first one's.

    `trees` has the scores of the untuned boosted trees.
    """
    some = next(iter(datasets.values()))
    order = list(some.groups)
    first = some.reference or order[0]
    others = [name for name in order if name != first]
    names = (f"{name} (left out)" if each.is_trivial else name for name, each in datasets.items())
    labels = [*map(wrapped, names), "All datasets"]
    inches = min(40, len(labels) * row_inches(labels, max(0.15, 0.055 * len(others))))
    figure = new_figure("Which architecture errs least, on each dataset?", subtitle, 0.6 + inches)
    axes, shown = figure.subplots(), [1 / _LEAST_REACH, _LEAST_REACH]
    marks = [_ratios(each, first) for each in datasets.values()]
    marks.append(ratios_to(first, overall))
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
        for position, (ratio, low, high, verdict) in enumerate(own.loc[others].to_numpy()):
            height = row + beside(position, len(others), 0.75)
            style = look(order.index(others[position]))
            fill = style.colour if verdict in _KINDS else "white"
            axes.plot([max(low, 1e-9), high], [height] * 2, color=style.colour, lw=1.1)
            mark(ratio, height, style.marker, color=style.colour, mfc=fill, ms=4.5)
    for row, ratio in enumerate(yardsticks):
        mark(ratio, row, "x", color=GREY, ms=5)
    axes.axvline(1, color=look(order.index(first)).colour, lw=1.2)
    axes.axhline(len(datasets) - 0.5, color="black", lw=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.get_yticklabels()[-1].set_fontweight("bold")
    axes.set(ylim=(len(labels) - 0.5, -0.5))
    axes.set_xlabel(
        textwrap.fill(f"Error ÷ that of {first}, with its 95% interval; lower is better", 40)
    )
    axes.tick_params(labeltop=len(labels) > _PAIRS_ON_A_SCREEN)
    stripe_rows(axes, len(labels))
    more = {"open: no winner": Line2D([], [], color=GREY, marker="o", mfc="white", ls="")}
    more |= {"untuned trees": Line2D([], [], color=GREY, marker="x", ls="")} if trees else {}
    add_architecture_legend(figure, list(map(wrapped, order)), more)
    return figure


def ranks_on_datasets(datasets: Mapping[str, DatasetResults], most: int, subtitle: str) -> Figure:
    """For scores that give no ratio of errors. `most` datasets get a row; all enter the mean."""
    ranks = pd.DataFrame([each.ranks() for each in datasets.values()])
    counted = ranks[[not each.is_trivial for each in datasets.values()]].dropna()
    ranks = pd.concat([ranks[:most], counted.mean().to_frame().T], ignore_index=True)
    labels = [*map(wrapped, list(datasets)[:most]), "Mean rank"]
    inches = min(40, len(labels) * row_inches(labels, 0.2))
    figure = new_figure("Which architecture is best, on each dataset?", subtitle, 0.6 + inches)
    axes = figure.subplots()
    for position, name in enumerate(ranks):
        style = look(position)
        heights = ranks.index + beside(position, len(ranks.columns), 0.5)
        axes.plot(ranks[name], heights, style.marker, color=style.colour, ms=4.5)
    axes.axhline(len(labels) - 1.5, color="black", lw=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel="Rank of the mean score; 1 is best")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    stripe_rows(axes, len(labels))
    add_architecture_legend(figure, list(map(wrapped, ranks.columns)))
    return figure


def differences_from(name: str, pairs: pd.DataFrame) -> pd.DataFrame:
    """Each other architecture's score minus that of the first or of the reference."""
    columns = ["difference", "low", "high"]
    if pairs["b"].eq(name).all():
        return pairs.set_index("a")[[*columns, "verdict"]]
    own = pairs[pairs["a"] == name].set_index("b")
    turned = -own[["difference", "high", "low"]].astype(float)
    return turned.set_axis(columns, axis=1).assign(verdict=own["verdict"].replace(OTHER_SIDE))


def ratios_to(name: str, overall: pd.DataFrame) -> pd.DataFrame:
    """Likewise for the ratios of the errors over all datasets."""
    ratios = overall[["error_ratio", "low", "high"]].astype(float).map(np.log)
    logs = differences_from(name, overall.assign(**ratios, difference=ratios["error_ratio"]))
    turned = logs.drop(columns="verdict").map(np.exp).rename(columns={"difference": "ratio"})
    return turned.assign(verdict=logs["verdict"])


def _ratios(results: DatasetResults, first: str) -> pd.DataFrame:
    """A row for each other architecture. The interval is that of the difference, rescaled."""
    errors, pairs = pd.Series(results.errors()), differences_from(first, results.pairs)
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
    ticks, least_step = [1.0], (ends[1] / ends[0]) ** (1 / 8)
    candidates = {*_RATIO_TICKS, 1.05, 1.1, 1.2, 1.5, 2, 3, 4, 5, 10, 20}
    for tick in sorted(candidates, key=lambda tick: abs(np.log(tick))):
        if ends[0] <= tick <= ends[1] and all(max(tick / t, t / tick) > least_step for t in ticks):
            ticks.append(tick)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    return ends
