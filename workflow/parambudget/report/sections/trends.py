"""How the scores follow the depth of a sweep, and the differences the number of examples."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from parambudget.analysis.best import log_errors
from parambudget.report.forests import MARGIN_COLOUR, differences_from, ratios_to
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import Table, stacked, table
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.style import GREY, add_legend, beside, look, new_figure, wrapped
from parambudget.report.wording import MISSING, amount, axis_label, capitalised, scale

_LINES = ("-", "--", ":", "-.")
_SHOWN_SPREAD = 0.9  # The axis reaches this share of the single splits, seeds or datasets.


def score_against_depth(parts: Sequence[StudyInputs]) -> Figure:
    """A panel for each sweep, and a line for each budget. The other architectures stand beside."""
    first, sweeps = parts[0], parts[0].study.sweeps
    lone, names = first.lone_dataset, list(first.study.architectures)
    caption = TEMPLATES.text(
        "figures.txt:score_against_depth",
        over=lone.noise if lone else "datasets",
        has_other_rivals=any(len(own) < len(names) for own in sweeps.values()),
    )
    figure = new_figure(caption, first.condition_without("budget"), 0.4 + 1.9 * len(sweeps))
    others = [name for name in names if not any(name in own for own in sweeps.values())]
    panels = figure.subplots(len(sweeps), squeeze=False, sharey=True)[:, 0]
    scores = _scores(parts)
    for axes, (sweep, depths) in zip(panels, sweeps.items(), strict=True):
        shown = [*depths, *others]
        for number, (part, own) in enumerate(zip(parts, scores, strict=True)):
            places = np.arange(len(shown)) + beside(number, len(parts), min(0.6, 0.16 * len(parts)))
            means = own[shown].mean(skipna=False)
            line = _level(first, means.to_numpy())[: len(depths)]
            axes.plot(places[: len(depths)], line, **_line_of(number, with_marker=False))
            best = part.best.set_index("architecture")
            is_kept = best["may_be_best_depth"].fillna(best["may_be_best"]).fillna(False)
            for place, name in zip(places, shown, strict=True):
                colour = look(names.index(name)).colour
                axes.plot(
                    [place] * len(own),
                    _level(first, own[name]),
                    ".",
                    color=colour,
                    ms=2.5,
                    alpha=0.35,
                )
                fill = colour if is_kept.get(name) else "white"
                axes.plot(
                    place,
                    _level(first, means[name]),
                    look(number).marker,
                    color=colour,
                    mfc=fill,
                    ms=7,
                )
        labels = [*map(str, depths.values()), *map(wrapped, others)]
        axes.set_xticks(range(len(shown)), labels, rotation=30 if others[1:] else 0)
        axes.set(xlabel=f"Depth of {wrapped(sweep)}", xlim=(-0.5, len(shown) - 0.5))
        axes.grid(False, axis="x")
    _keep_to_the_bulk(panels[0], first, pd.concat(scores), [own.mean() for own in scores])
    label = axis_label(lone.primary) if lone else "Error ÷ the dataset's mean error"
    figure.supylabel(label, fontsize="medium")
    key = {"may be the best": Line2D([], [], color=GREY, marker="o", ls="")}
    key["ruled out"] = Line2D([], [], color=GREY, marker="o", mfc="white", ls="")
    for number, part in enumerate(parts if parts[1:] else ()):
        budget = next(s for s in part.condition.split(", ") if s.startswith("budget="))
        key[budget] = Line2D([], [], **_line_of(number, with_marker=True))
    add_legend(figure, key.items())
    return figure


def _line_of(number: int, with_marker: bool) -> dict[str, Any]:
    marker = look(number).marker if with_marker else ""
    return {"color": GREY, "ls": _LINES[number % len(_LINES)], "lw": 1, "marker": marker}


def _scores(parts: Sequence[StudyInputs]) -> list[pd.DataFrame]:
    """For each part, its splits, seeds or datasets × its architectures.

    What a split or a dataset adds to all alike is taken out, as the tests take it out.
    """
    names = list(parts[0].study.architectures)
    if not (lone := parts[0].lone_dataset):
        tables = [log_errors({d.name: d.results for d in part.datasets}) for part in parts]
    else:
        groups = (part.datasets[0].results.groups.values() for part in parts)
        tables = [pd.DataFrame({g.name: g.values for g in own if not g.diverged}) for own in groups]
    tables = [each.reindex(columns=names) for each in tables]
    if lone and lone.noise == "seeds":
        return tables
    shared = pd.concat(tables, axis=1).dropna(axis=1, how="all").mean(axis=1, skipna=False).dropna()
    shared -= shared.mean() if lone else 0
    return [each.reindex(shared.index).sub(shared, axis=0) for each in tables]


def _level(inputs: StudyInputs, values: Any) -> Any:
    lone = inputs.lone_dataset
    return scale(lone.primary) * np.asarray(values) if lone else np.exp(values)


def _keep_to_the_bulk(
    axes: Axes, inputs: StudyInputs, singles: pd.DataFrame, means: Sequence["pd.Series[float]"]
) -> None:
    """A few far-off splits or datasets would squeeze the means together."""
    tail, values = (1 - _SHOWN_SPREAD) / 2, singles.melt()["value"]
    ends = pd.concat([values.quantile([tail, 1 - tail]), *means]).agg(["min", "max"])
    low, high = _level(inputs, ends.to_numpy(dtype=float))
    if high > low:
        axes.set_ylim(low - 0.1 * (high - low), high + 0.1 * (high - low))


def difference_against_examples(parts: Sequence[StudyInputs]) -> Figure:
    """Each architecture against the reference, or else the first, in subsets of rising size."""
    first, lone = parts[0], parts[0].lone_dataset
    names = list(first.study.architectures)
    reference = first.study.analysis.against or names[0]
    parts = sorted(parts, key=_examples)
    sizes, others = np.array(list(map(_examples, parts))), [n for n in names if n != reference]
    question = TEMPLATES.text("figures.txt:difference_against_examples", reference=reference)
    figure = new_figure(question, first.condition_without("subset"), 2.4)
    axes = figure.subplots()
    if lone:
        metric, margin = lone.primary, lone.equivalence_margin(lone.primary)
        rows = [differences_from(reference, part.datasets[0].pairs(metric)) for part in parts]
        factor, even, band = scale(metric), 0, (-scale(metric) * margin, scale(metric) * margin)
        better = "higher" if metric.higher_is_better else "lower"
        label = f"{metric.words} minus that of {wrapped(reference)}"
        label += f"\n({metric.unit}; {better} is better)"
        ticks, xlabel = [f"{size:,.0f}" for size in sizes], "Training examples"
    else:
        rows, margin = (
            [ratios_to(reference, p.overall) for p in parts],
            first.study.analysis.margins.error_ratio,
        )
        factor, even, band = 1, 1, (1 / (1 + margin), 1 + margin)
        label = f"error ÷ that of {wrapped(reference)}\n(over the datasets; lower is better)"
        ticks, xlabel = (
            [str(p.study.training.subset) for p in parts],
            "Subset of the training examples",
        )
    axes.axhspan(*band, color=MARGIN_COLOUR, zorder=0)
    axes.axhline(even, color=look(names.index(reference)).colour, lw=1.2)
    key: dict[str, Any] = {}
    spread = min(0.04 * len(others), 0.15) * math.log(sizes[-1] / sizes[0])
    for number, name in enumerate(others):
        own, style = pd.DataFrame([each.loc[name] for each in rows]), look(names.index(name))
        values, low, high = factor * own.iloc[:, :3].to_numpy(dtype=float).T
        places = sizes * math.exp(beside(number, len(others), spread))
        axes.plot(places, values, color=style.colour, lw=1.2)
        axes.vlines(places, low, high, color=style.colour, lw=1)
        for place, value, verdict in zip(places, values, own["verdict"], strict=True):
            fill = style.colour if verdict in ("better", "worse") else "white"
            axes.plot(place, value, style.marker, color=style.colour, mfc=fill, ms=6)
        key[wrapped(name)] = Line2D([], [], color=style.colour, marker=style.marker)
    axes.set(xscale="log", xlabel=f"{xlabel} (logarithmic)", ylabel=capitalised(label))
    axes.set_xticks(sizes, ticks)
    axes.xaxis.set_minor_locator(NullLocator())
    key["open: no winner"] = Line2D([], [], color=GREY, marker="o", mfc="white", ls="")
    add_legend(figure, [*key.items(), ("margin", Patch(color=MARGIN_COLOUR))])
    return figure


def _examples(part: StudyInputs) -> float:
    """The size of its training part or, over several datasets, the geometric mean of theirs."""
    return math.exp(np.mean([math.log(each.data.train_examples) for each in part.datasets]))


def best_table(inputs: StudyInputs) -> Table:
    lone = inputs.lone_dataset

    def size(value: float) -> str:
        if math.isnan(value):
            return MISSING
        if not value:
            return "0"
        return amount(lone.primary, value, "+") if lone else f"{100 * value:+.1f}".replace("-", "−")

    def answer(value: object) -> str:
        return "" if value is None or value is pd.NA else "yes" if value else "no"

    has_others = inputs.best["may_be_best_depth"].isna().any() or len(inputs.study.sweeps) > 1
    unit = lone.primary.unit if lone else "% of its error"
    headers = ["Architecture", "May be the best", "May be the best depth"]
    headers += [f"Behind the best other ({unit})", "95% interval, for all at once"]
    rows = [
        [
            row["architecture"],
            answer(row["may_be_best"]),
            answer(row["may_be_best_depth"]) if has_others else "",
            size(row["behind"]),
            f"{size(row['low'])} to {size(row['high'])}",
        ]
        for row in inputs.best.to_dict("records")
    ]
    return Table(headers, rows, text_columns=3)


PIECES: list[Piece[StudyInputs]] = [
    figure_piece(score_against_depth, lambda inputs: inputs.series_over("budget")),
    figure_piece(difference_against_examples, lambda inputs: inputs.series_over("subset")),
    Piece(
        "best",
        lambda inputs: table(
            stacked(
                {p.condition: best_table(p) for p in inputs.by_condition()}
            ).without_empty_columns()
        ),
    ),
]
