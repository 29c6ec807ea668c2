"""Figures of each layer's gradients and units. Diverged runs appear in none."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from parambudget.report.inputs import DatasetInputs
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.style import (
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

# Viridis without its pale end, which is hard to see on white.
_BY_DEPTH = ListedColormap(colormaps["viridis"](np.linspace(0, 0.85, 256)))
_SIDE_BY_SIDE = 0.3  # The share of the distance between two layers that their marks take.


def gradient_norms(inputs: DatasetInputs) -> Figure:
    return _over_training(
        inputs, "Does the gradient reach every layer?", "gradient_norm", "Gradient norm"
    )


def update_sizes(inputs: DatasetInputs) -> Figure:
    return _over_training(
        inputs, "How far does a step move each layer?", "update_ratio", "Update ÷ weights"
    )


def dead_units(inputs: DatasetInputs) -> Figure:
    units = inputs.table("units")
    shares = (100 * units["dead_units"] / units["relu_units"]).astype(float)
    return _over_layers(
        inputs, "How many units never fire?", shares, "Dead ReLU units (% of the layer)"
    )


def effective_rank(inputs: DatasetInputs) -> Figure:
    ranks = inputs.table("units")["effective_rank"]
    return _over_layers(inputs, "How many directions does each layer use?", ranks, "Effective rank")


def _over_training(inputs: DatasetInputs, question: str, column: str, label: str) -> Figure:
    figure, panels = new_panels(
        question, inputs.condition, list(inputs.study.architectures), shared=True
    )
    for name, axes in panels.items():
        rows = inputs.ok_rows(inputs.table("gradients"), name)
        # Runs that stop early end at different epochs. Keep the epochs that most runs reached.
        rows = rows[2 * rows.groupby("epoch")["run"].transform("nunique") > rows["run"].nunique()]
        medians = rows.groupby(["epoch", "layer"])[column].median()
        if not (medians > 0).any():
            say_empty(axes, "Nothing above zero" if len(rows) else "No run finished")
            continue
        curves = medians.where(medians > 0).unstack()
        for depth, layer in zip(np.linspace(0, 1, curves.shape[1]), curves, strict=True):
            axes.plot(curves[layer], ".-", color=_BY_DEPTH(depth), lw=1.1, ms=3)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5]))
    if drawn := [axes for axes in panels.values() if axes.lines]:
        make_logarithmic(drawn[0])
    figure.supxlabel("Epochs done", fontsize="medium")
    figure.supylabel(f"{label} (logarithmic)", fontsize="medium")
    key = figure.colorbar(
        ScalarMappable(cmap=_BY_DEPTH),
        ax=list(panels.values()),
        aspect=40,
        pad=0.1,
        shrink=0.7,
        location="top",
    )
    key.set_ticks([0, 1], labels=["first layer", "output layer"])
    return figure


def _over_layers(
    inputs: DatasetInputs, question: str, values: "pd.Series[float]", label: str
) -> Figure:
    figure, names = new_figure(question, inputs.condition, 2.2), inputs.study.architectures
    axes = figure.subplots()
    rows = inputs.table("units").assign(value=values).dropna(subset="value")
    for position, name in enumerate(names):
        own, style = rows[rows["architecture"] == name], look(position)
        places = own["layer"] + beside(position, len(names), _SIDE_BY_SIDE)
        draw_runs(axes, places, own["value"], position)
        means = own["value"].groupby(places).mean()
        axes.plot(means, color=style.colour, marker=style.marker, clip_on=False)
    if rows.empty:
        say_empty(axes, "No finished run has a layer with this measure")
    else:
        axes.set(
            xlim=(0.5, rows["layer"].max() + 0.5), ylim=(0, 1.08 * max(1, rows["value"].max()))
        )
    axes.set(xlabel="Hidden layer", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_architecture_legend(figure, list(map(wrapped, names)))
    return figure


PIECES: list[Piece[DatasetInputs]] = [
    figure_piece(gradient_norms),
    figure_piece(update_sizes),
    figure_piece(dead_units),
    figure_piece(effective_rank),
]
