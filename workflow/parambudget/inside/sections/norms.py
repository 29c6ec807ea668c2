"""The sizes of the weights, and what rescaling does to them."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from parambudget.inside.measures import RESCALING_FACTORS
from parambudget.inside.sections import TEMPLATES
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, element
from parambudget.report.pieces import Piece, figure_piece, table_piece
from parambudget.report.style import (
    add_architecture_legend,
    look,
    make_logarithmic,
    new_panels,
    say_empty,
    wrapped,
)
from parambudget.report.wording import rough_spread

NORM_NAMES = {
    "l2_norm": "L2 norm",
    "spectral_product": "Spectral product",
    "path_norm": "Path norm",
}
MARGIN_NAME = "Classification margin"


def norms_table(inputs: DatasetInputs) -> Table:
    columns = dict(NORM_NAMES)
    if inputs.task.counts_right_answers:
        columns["margin"] = MARGIN_NAME
    counts = inputs.parameters.set_index("architecture")["parameters"].to_dict()
    rows = [
        [name, f"{counts[name]:,}", *(rough_spread(own[column]) for column in columns)]
        for name, own in inputs.table("norms").groupby("architecture", sort=False)
    ]
    return Table(["Architecture", "Parameters", *columns.values()], rows)


def rescaled_networks(inputs: DatasetInputs) -> Figure:
    question, names = "Which norms describe the function?", inputs.study.architectures
    figure, panels = new_panels(
        question, inputs.condition, list(NORM_NAMES.values()), shared=True, columns=3
    )
    figure.set_figheight(2.1)
    rows = inputs.table("rescaling")
    for column, axes in zip(NORM_NAMES, panels.values(), strict=True):
        for position, name in enumerate(names):
            medians = rows[rows["architecture"] == name].groupby("factor")[column].median()
            axes.plot(medians, color=look(position).colour, marker=look(position).marker, ms=4)
        ticks = RESCALING_FACTORS[1::2]  # There is room for every second label only.
        axes.set(xscale="log", xlim=(RESCALING_FACTORS[0] / 2, RESCALING_FACTORS[-1] * 2))
        axes.set_xticks(ticks, [f"{c:,.0f}" if c >= 1 else f"1/{1 / c:,.0f}" for c in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    first, middle, _ = figure.axes
    middle.set_xlabel("Factor c (logarithmic)")
    if rows.empty:
        say_empty(first, "No finished run is a plain ReLU MLP")
    else:
        make_logarithmic(first)
    first.set_ylabel("Median over seeds (logarithmic)")
    add_architecture_legend(figure, list(map(wrapped, names)))
    return figure


def rescaling_sentence(inputs: DatasetInputs) -> str:
    rows = inputs.table("rescaling").drop_duplicates(["run", "factor"])
    by_run = rows.groupby("run")[list(NORM_NAMES)]
    return TEMPLATES.text(
        "rescalings.txt",
        rescalings=len(rows),
        networks=rows["run"].nunique(),
        changed_predictions=rows["changed_predictions"].sum(),
        largest_output_change=rows["largest_output_change"].max(),
        growth=(by_run.max() / by_run.min()).max().to_dict(),
    )


PIECES: list[Piece[DatasetInputs]] = [
    table_piece("norms", norms_table),
    figure_piece(rescaled_networks),
    Piece("rescalings", lambda inputs: element("p", rescaling_sentence(inputs))),
]
