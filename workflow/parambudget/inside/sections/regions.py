"""The linear regions between test examples: a figure and a table."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from parambudget.inside.sections import NOTHING_EXACT
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table
from parambudget.report.pieces import Piece, figure_piece, table_piece
from parambudget.report.style import (
    GREY,
    add_architecture_legend,
    beside,
    draw_runs,
    look,
    make_logarithmic,
    new_figure,
    say_empty,
    wrapped,
)
from parambudget.report.wording import rough, rough_spread

_SIDE_BY_SIDE = 0.4  # The share of the distance between two depths that their marks take.


def regions_against_depth(inputs: DatasetInputs) -> Figure:
    figure = new_figure(
        "How many of its possible pieces does a network use?", inputs.condition, 2.3
    )
    runs, names = _by_run(inputs), inputs.study.architectures
    whole, close = figure.subplots(1, 2, sharex=True)
    for position, name in enumerate(names):
        own, colour = runs[runs["architecture"] == name], look(position).colour
        places = own["depth"] + beside(position, len(names), _SIDE_BY_SIDE)
        for axes in (whole, close):
            axes.plot(places, own["initial_regions"], "x", color=GREY, ms=4)
            axes.plot(places[:1], own["hidden_units"][:1], "_", color=colour, ms=14, mew=2)
            draw_runs(axes, places, own["regions"], position)
        whole.plot(places[:1], own["most_regions"][:1], "*", color=colour, ms=10)
    if runs.empty:
        say_empty(whole, NOTHING_EXACT)
    else:
        make_logarithmic(whole)
        close.set(xlim=(0.5, runs["depth"].max() + 0.5), ylim=(0, None))
    whole.set(title="With the ceiling (log)", ylabel="Regions along a segment")
    close.set_title("Without it")
    for axes in (whole, close):
        axes.set_xlabel("Hidden layers")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    marks = {"trained": "o", "at the start": "x", "hidden units": "_", "ceiling": "*"}
    key = {
        label: Line2D([], [], color=GREY, marker=mark, ls="", mfc="none" if mark == "o" else GREY)
        for label, mark in marks.items()
    }
    add_architecture_legend(figure, list(map(wrapped, names)), key)
    return figure


def regions_table(inputs: DatasetInputs) -> Table:
    rows = [
        [
            name,
            *(rough(own[column].iloc[0]) for column in ("depth", "hidden_units", "most_regions")),
            *(rough_spread(own[column]) for column in ("initial_regions", "regions")),
        ]
        for name, own in _by_run(inputs).groupby("architecture", sort=False)
    ]
    headers = ["Hidden layers", "Hidden units", "Ceiling", "Regions at the start", "Trained"]
    return Table(["Architecture", *headers], rows)


def _by_run(inputs: DatasetInputs) -> pd.DataFrame:
    """A row for each run, with its means over the segments."""
    columns = ["depth", "hidden_units", "most_regions", "initial_regions", "regions"]
    rows = inputs.table("regions").astype(dict.fromkeys(columns, float))
    return rows.groupby(["architecture", "seed"], sort=False)[columns].mean().reset_index()


PIECES: list[Piece[DatasetInputs]] = [
    figure_piece(regions_against_depth),
    table_piece("regions", regions_table),
]
