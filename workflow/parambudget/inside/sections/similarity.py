"""How alike layers and networks are, by linear CKA: two figures and a table."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, stacked, titled
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.style import new_figure, new_panels, say_empty, wrapped
from parambudget.report.wording import MISSING

Place = tuple[str, int]  # An architecture and one of its hidden layers.

_LABEL = "Mean linear CKA"
# A matrix of more layers than this has no room for a number in each cell.
_MOST_NUMBERED_IN_A_PANEL, _MOST_NUMBERED = 4, 10


def similarity_of_layers(inputs: DatasetInputs) -> Figure:
    rows = inputs.table("similarity").query("between == 'layers'")
    places = _places(inputs, rows)
    names = list(dict.fromkeys(name for name, _ in places))
    question = "How much does a representation change from layer to layer?"
    figure, panels = new_panels(question, inputs.condition, names or [""], shared=False)
    if not names:
        say_empty(panels[""], "No finished run has two hidden layers to compare")
        panels[""].set_axis_off()
        return figure
    for name, axes in panels.items():
        own = [place for place in places if place[0] == name]
        matrix = _matrix(rows, own)
        np.fill_diagonal(matrix, np.where(np.isfinite(matrix).any(axis=0), 1, np.nan))
        image = _draw(axes, matrix, own, _MOST_NUMBERED_IN_A_PANEL)
        axes.set(xlabel="Hidden layer", ylabel="Hidden layer")
    figure.colorbar(image, ax=list(panels.values()), label=_LABEL, aspect=30)
    return figure


def similarity_of_networks(inputs: DatasetInputs) -> Figure:
    rows = inputs.table("similarity").query("between != 'layers'")
    places = _places(inputs, rows)
    question = "Do architectures differ inside by more than seeds do?"
    figure = new_figure(question, inputs.condition, 3.5)
    axes = figure.subplots()
    if not places:
        say_empty(axes, "There are no two finished runs to compare")
        axes.set_axis_off()
        return figure
    figure.colorbar(
        _draw(axes, _matrix(rows, places), places, _MOST_NUMBERED),
        label=_LABEL,
        aspect=30,
        location="bottom",
    )
    sizes = pd.Series([name for name, _ in places]).value_counts(sort=False)
    starts = sizes.cumsum() - sizes - 0.5
    for start, size in zip(starts, sizes, strict=True):
        axes.axhline(start, color="white", lw=1.5)
        axes.axvline(start, color="white", lw=1.5)
        axes.add_patch(
            Rectangle(
                (start, start),
                size,
                size,
                fill=False,
                ec="#D55E00",
                lw=1.2,
                zorder=3,
                clip_on=False,
            )
        )
    names = [wrapped(str(name)) for name in sizes.index]
    above, beside = axes.secondary_xaxis("top"), axes.secondary_yaxis("right")
    above.set_xticks(starts + sizes / 2, names, rotation=45, ha="left", rotation_mode="anchor")
    beside.set_yticks(starts + sizes / 2, names)
    axes.set(xlabel="Hidden layer", ylabel="Hidden layer")
    return figure


def last_layers_table(inputs: DatasetInputs) -> Table:
    rows = inputs.table("similarity").query("between != 'layers'")
    last = dict(_places(inputs, rows))
    by_pair = {(r["a"], r["a_layer"], r["b"], r["b_layer"]): r for r in rows.to_dict("records")}

    def cell(a: str, b: str) -> str:
        row = by_pair.get((a, last[a], b, last[b]))
        if not (row and row["pairs"]):
            return MISSING
        words = f"{row['cka_mean']:.2f} ({row['cka_min']:.2f} to {row['cka_max']:.2f})"
        return words.replace("-", "−")

    cells = [[a, b, cell(a, b), cell(a, a), cell(b, b)] for a, b in combinations(last, 2)]
    return Table(
        ["a", "b", "Between a and b", "Between seeds of a", "Between seeds of b"], cells, 2
    )


def _places(inputs: DatasetInputs, rows: pd.DataFrame) -> list[Place]:
    order = list(inputs.study.architectures)
    found = {
        place for side in "ab" for place in zip(rows[side], rows[f"{side}_layer"], strict=True)
    }
    return sorted(found, key=lambda place: (order.index(place[0]), place[1]))


def _matrix(rows: pd.DataFrame, places: Sequence[Place]) -> NDArray[np.float64]:
    matrix = np.full((len(places), len(places)), np.nan)
    index = {place: i for i, place in enumerate(places)}
    for row in rows.to_dict("records"):
        a, b = index.get((row["a"], row["a_layer"])), index.get((row["b"], row["b_layer"]))
        if a is not None and b is not None:
            matrix[a, b] = matrix[b, a] = row["cka_mean"]
    return matrix


def _draw(
    axes: Axes, matrix: NDArray[np.float64], places: Sequence[Place], most_numbered: int
) -> AxesImage:
    image = axes.imshow(matrix, vmin=0, vmax=1, cmap="cividis", interpolation="none")
    ticks = range(0, len(places), math.ceil(len(places) / (2 * most_numbered)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [str(places[tick][1]) for tick in ticks])
    axes.grid(False)
    if len(places) > most_numbered:
        return image
    for (row, column), value in np.ndenumerate(matrix):
        if np.isfinite(value):
            colour = "white" if value < 0.55 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=5.5, color=colour)
    return image


def _last_layers(inputs: DatasetInputs) -> Markup:
    pairs = stacked({part.condition: last_layers_table(part) for part in inputs.by_condition()})
    return titled("Last hidden layers: mean CKA, with the range over pairs of runs", pairs)


PIECES: list[Piece[DatasetInputs]] = [
    figure_piece(similarity_of_layers),
    figure_piece(similarity_of_networks),
    Piece("last_layers", _last_layers),
]
