"""The networks' functions on [0, 1] against the tent map: figures, a table and findings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parambudget.inside.sections import NOTHING_EXACT, TEMPLATES
from parambudget.records.specs import construction_noise
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table
from parambudget.report.pieces import Piece, each_condition, figure_piece, table_piece
from parambudget.report.style import (
    GREY,
    add_architecture_legend,
    beside,
    draw_runs,
    look,
    make_logarithmic,
    new_figure,
    new_panels,
    say_empty,
    wrapped,
)
from parambudget.report.wording import counted, rough

_MOST_THIN_LINES = 30
_SIDE_BY_SIDE = 0.7  # The share of the distance between two values of L that their marks take.
_CONSTANT_ERROR = 1 / 12  # The squared error of the best constant, which is the variance of T^L.
# For each panel of `tent_errors`: the column to draw, the column of its limit, and the title.
_PANELS = (
    ("squared_error", "architecture_error_bound", "Exact squared error"),
    ("squared_error", "architecture_error_bound", "The same (logarithmic)"),
    ("pieces", "most_pieces", "Linear pieces (logarithmic)"),
)


def tent_fits(inputs: DatasetInputs) -> Figure:
    names = list(inputs.study.architectures)
    figure, panels = new_panels("What did training find?", inputs.condition, names, shared=True)
    for position, (name, axes) in enumerate(panels.items()):
        fits, knots = (inputs.ok_rows(inputs.table(table), name) for table in ("fits", "knots"))
        axes.set(xlim=(0, 1), ylim=(-0.15, 1.15))
        axes.grid(False)
        if fits.empty:
            say_empty(axes, NOTHING_EXACT)
            continue
        middle = fits.sort_values("squared_error", kind="stable").iloc[(len(fits) - 1) // 2]
        turns = np.arange(middle["target_pieces"] + 1)
        axes.plot(turns / turns[-1], turns % 2, color="#bbbbbb", lw=0.8)
        thin = [(seed, 0.5, 0.3) for seed in fits["seed"][:_MOST_THIN_LINES]]
        for seed, width, opacity in [*thin, (middle["seed"], 1.5, 1)]:
            own = knots[knots["seed"] == seed]
            axes.plot(own["x"], own["y"], color=look(position).colour, lw=width, alpha=opacity)
        axes.set_title(
            f"{axes.get_title()}\n{counted(middle['pieces'], 'piece')}, "
            f"error {rough(middle['squared_error'])}"
        )
    figure.supxlabel("Input", fontsize="medium")
    figure.supylabel("Output", fontsize="medium")
    return figure


def tent_errors(parts: Sequence[DatasetInputs]) -> Figure:
    """Plot errors and pieces over the conditions that differ in their difficulty alone."""
    others, names = parts[0].condition_without("difficulty"), parts[0].study.architectures
    figure = new_figure("Is what can be represented also learned?", others, 4.4)
    panels = figure.subplot_mosaic("a;b;c", sharex=True)
    errors, small_errors, pieces = panels.values()
    fits = pd.concat([part.table("fits") for part in parts])
    if fits.empty:
        say_empty(errors, NOTHING_EXACT)
        return figure
    fits = fits.assign(depth=np.log2(fits["target_pieces"]))
    half = _SIDE_BY_SIDE / len(names) / 2
    for position, name in enumerate(names):
        own = fits[fits["architecture"] == name]
        own = own.assign(place=own["depth"] + beside(position, len(names), _SIDE_BY_SIDE))
        bound = own[own["architecture_error_bound"] > 0].drop_duplicates("place")
        for axes, (column, limit, _) in zip(panels.values(), _PANELS, strict=True):
            _draw_with_zeros(axes, own, column, position)
            axes.hlines(bound[limit], bound["place"] - half, bound["place"] + half, "black", lw=2)
    depths = np.sort(fits["depth"].unique())
    pieces.hlines(2**depths, depths - 0.45, depths + 0.45, GREY, "--", lw=1)
    for axes, (*_, label) in zip(panels.values(), _PANELS, strict=True):
        axes.set(title=label, xticks=depths)
        axes.grid(False, axis="x")
    for axes in (errors, small_errors):
        axes.axhline(_CONSTANT_ERROR, color=GREY, ls=":", lw=1)
    pieces.set_xlabel("L")
    errors.set_ylim(bottom=0)
    make_logarithmic(small_errors)
    make_logarithmic(pieces)
    key = {
        "a proven limit": Line2D([], [], color="black", lw=2),
        "the best constant": Line2D([], [], color=GREY, ls=":", lw=1),
        "the target": Line2D([], [], color=GREY, ls="--", lw=1),
    }
    add_architecture_legend(figure, list(map(wrapped, names)), key)
    return figure


def fits_table(inputs: DatasetInputs) -> Table:
    def spread(values: "pd.Series[float]") -> str:
        middle, low, high = values.astype(float).agg(["median", "min", "max"])
        return f"{rough(middle)} ({rough(low)} to {rough(high)})"

    rows = [
        [
            name,
            rough(own["initial_pieces"].astype(float).median()),
            spread(own["pieces"]),
            rough(own["initial_squared_error"].median()),
            spread(own["squared_error"]),
            rough(own["architecture_error_bound"].iloc[0]),
        ]
        for name, own in inputs.table("fits").groupby("architecture", sort=False)
    ]
    headers = ["Pieces at the start", "Pieces", "Error at the start", "Error", "Lower bound"]
    return Table(["Architecture", *headers], rows)


def fits_findings(inputs: DatasetInputs) -> list[str]:
    if "fits" not in inputs.study.inside or (fits := inputs.table("fits")).empty:
        return []
    parts = [part for part in inputs.by_condition() if len(part.table("fits"))]
    hardest = max(parts, key=lambda part: part.table("fits")["target_pieces"].iloc[0])
    own = hardest.table("fits")
    medians = own.groupby("architecture", sort=False)[["pieces", "squared_error"]].median()
    runs = fits.drop_duplicates("run")
    noises = {arm.architecture: construction_noise(arm.spec.init) for arm in inputs.arms}
    return TEMPLATES.paragraphs(
        "fits.txt",
        condition=hardest.condition,
        target_pieces=own["target_pieces"].iloc[0],
        constant_error=_CONSTANT_ERROR,
        medians=medians.reset_index().to_dict("records"),
        runs=len(runs),
        below_bound=(runs["squared_error"] < runs["error_bound"]).sum(),
        constructed={name: noise for name, noise in noises.items() if noise is not None},
    )


def _draw_with_zeros(axes: Axes, runs: pd.DataFrame, column: str, position: int) -> None:
    """Draw runs, with zeros on the lower edge, since a logarithmic axis has no place for them."""
    is_zero = runs[column] == 0
    draw_runs(axes, runs["place"][~is_zero], runs[column][~is_zero], position)
    if is_zero.any():
        zeros, edge = (runs["place"][is_zero], runs[column][is_zero]), axes.get_xaxis_transform()
        axes.plot(*zeros, "x", color=look(position).colour, transform=edge, clip_on=False)


PIECES: list[Piece[DatasetInputs]] = [
    figure_piece(tent_errors, lambda inputs: inputs.series_over("difficulty")),
    table_piece("fits", fits_table),
    figure_piece(tent_fits, each_condition),
]
