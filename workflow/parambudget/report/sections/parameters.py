"""Where each network's parameters sit, and its score against its size and compute."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from parambudget.analysis.comparisons import groups_of
from parambudget.analysis.statistics import sum_of_means
from parambudget.networks.families import family_named
from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import Table, stacked, table
from parambudget.report.section import Piece, ReportSection, figure_piece
from parambudget.report.style import add_architecture_legend, beside, look, new_figure, wrapped
from parambudget.report.wording import MISSING, axis_label, counted, listed, scale, spelled_network

_UNEQUAL_PERCENT = 1
_UNEQUAL_COMPUTE = 1.25
_PARTS = {
    "first_layer": "First layer",
    "later_layers": "Later hidden layers",
    "output_layer": "Output layer",
    "normalisation": "Layer norm",
}

_MOST_LABELLED_BUDGETS = 8
_SIDE_BY_SIDE_INCHES = 0.22  # equal counts would hide each other's intervals


def parameters_overview(counts: pd.DataFrame) -> Table:
    """Make a table of plain text from one condition's rows of parameters.csv."""

    def cells(row: dict[Any, Any]) -> list[str]:
        count, budget, off = row["parameters"], row["budget"], row["off_budget"]
        return [
            row["architecture"],
            spelled_network(row),
            f"{count:,}",
            _residual(off, budget) if budget else MISSING,
            *(f"{row[part] / count:.1%}" if row[part] else MISSING for part in _PARTS),
            f"{row['flops']:,}",
        ]

    headers = ["Architecture", "Widths", "Parameters", "Off budget", *_PARTS.values(), "FLOPs"]
    return Table(headers, list(map(cells, counts.to_dict("records"))), text_columns=2)


def _residual(off: int, budget: int) -> str:
    share = f" ({abs(off) / budget:.2%})" if round(off / budget, 4) else ""
    return f"{off:+,}{share}".replace("-", "−") if off else "0"


def cautions_on_sizes(counts: pd.DataFrame) -> list[str]:
    return [
        *_unequal_counts(counts),
        *_missed_budgets(counts),
        *_unequal_compute(counts),
        *_bottlenecks(counts),
    ]


def _bottlenecks(counts: pd.DataFrame) -> list[str]:
    """Warn of a very narrow layer among solved widths, which nobody chose."""
    names = []
    for row in counts[counts["budget"].notna()].to_dict("records"):
        widths = [int(width) for width in row["widths"].split()]
        outputs = row["output_layer"] // (widths[-1] + 1)
        if min(widths) < family_named(row["family"]).enough_units(outputs):
            names.append(f"{row['architecture']} ({counted(min(widths), 'unit')})")
    caution = f"So narrow a layer may matter more than the depth does: {listed(names)}."
    return [caution] if names else []


def _unequal_counts(counts: pd.DataFrame) -> list[str]:
    least, most = counts["parameters"].min(), counts["parameters"].max()
    caution = (
        f"The smallest network has {1 - least / most:.1%} fewer parameters than the largest, so "
        "size varies here along with shape."
    )
    return [caution] if 100 * (most - least) > _UNEQUAL_PERCENT * least else []


def _missed_budgets(counts: pd.DataFrame) -> list[str]:
    misses = 100 * counts["off_budget"].abs() / counts["budget"]
    missed = counts["architecture"][(misses > _UNEQUAL_PERCENT).fillna(False)]
    caution = f"Whole widths leave {listed(missed)} more than {_UNEQUAL_PERCENT}% off budget."
    return [caution] if len(missed) else []


def _unequal_compute(counts: pd.DataFrame) -> list[str]:
    """Warn of unequal FLOPs. Among dense networks those follow the count, so it is not said."""
    are_dense = all(family_named(name).is_dense for name in counts["family"])
    flops = counts.set_index("architecture")["flops"]
    if are_dense or not 0 < _UNEQUAL_COMPUTE * flops.min() < flops.max():
        return []
    return [
        f"Compute differs too: {flops.idxmax()} takes {flops.max() / flops.min():,.1f} times the "
        f"FLOPs of {flops.idxmin()}."
    ]


def accuracy_against_budget(parts: Sequence[ReportInputs]) -> Figure:
    """Plot each network at its real count, so that one of fixed widths stays where it is."""
    figure = new_figure("What does a larger budget buy?", parts[0].condition_without("budget"), 4.2)
    axes = figure.subplots()
    _draw_means(axes, parts, "parameters")
    budgets = sorted({int(part.parameters["budget"].max()) for part in parts})
    ticks = budgets[:: -(-len(budgets) // _MOST_LABELLED_BUDGETS)]
    axes.set(xscale="log", xlabel="Parameters (logarithmic)", ylabel=axis_label(parts[0].task.test))
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    add_architecture_legend(figure, list(map(wrapped, parts[0].study.architectures)))
    return figure


def accuracy_against_compute(parts: Sequence[ReportInputs]) -> Figure:
    figure = new_figure(
        "Is it the parameters, or the compute?", parts[0].condition_without("budget"), 4.0
    )
    panels = figure.subplots(1, 2, sharey=True)
    labels = {"parameters": "Parameters", "flops": "FLOPs for each example"}
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        _draw_means(axes, parts, column)
        sizes = [max(1, size) for part in parts for size in part.parameters[column]]
        axes.set(
            xlim=(min(sizes) / 2.5, max(sizes) * 2.5), xscale="log", xlabel=f"{label} (logarithmic)"
        )
        span = max(sizes) / min(sizes)
        steps = (1, 2, 5) if span < 10 else (1, 3) if span < 200 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_locator(NullLocator())
    panels[0].set_ylabel(axis_label(parts[0].task.test))
    add_architecture_legend(figure, list(map(wrapped, parts[0].study.architectures)))
    return figure


def _draw_means(axes: Axes, parts: Sequence[ReportInputs], column: str) -> None:
    metric, names = parts[0].task.test, parts[0].study.architectures
    counts = [part.parameters[column].tolist() for part in parts]
    groups = [groups_of(part.runs, metric) for part in parts]
    for position in range(len(names)):
        own = {
            count[position]: group[position] for count, group in zip(counts, groups, strict=True)
        }
        sizes, style = sorted(own), look(position)
        means = [scale(metric) * own[size].mean for size in sizes]
        (line,) = axes.plot(sizes, means, color=style.colour, marker=style.marker)
        drawn: list[Artist] = [line]
        for size in sizes:
            if mean := sum_of_means([scale(metric) * own[size].values]):
                bar = axes.errorbar(
                    size, mean.value, mean.half_width, color=style.colour, capsize=3
                )
                drawn += bar.get_children()
        shift = beside(position, len(names), _SIDE_BY_SIDE_INCHES)
        shifted = axes.transData + ScaledTranslation(shift, 0, axes.figure.dpi_scale_trans)
        for artist in drawn:  # only now, or the axes' limits would not follow the data
            artist.set_transform(shifted)


def _overview(inputs: ReportInputs) -> Markup:
    """Show the table just once if all conditions have the same networks."""
    tables = {p.condition: parameters_overview(p.parameters) for p in inputs.by_condition()}
    first, *others = tables.values()
    shown = stacked(tables) if any(other != first for other in others) else first
    return table(shown.without_empty_columns())


SECTION = ReportSection(
    """### Where the parameters sit

    Each layer's share of the count, with its biases. If the first layer holds most of it, a deeper
    network of the same count is also narrower at its input. FLOPs are those of one example's
    forward pass.""",
    Piece("parameters", _overview),
    ReportSection(
        """### Against the budget

        Means over seeds, with their 95% intervals, at each network's real count, and set slightly
        apart. Diverged runs enter no mean.""",
        figure_piece(accuracy_against_budget, lambda inputs: inputs.series_over("budget")),
        when=lambda inputs: len(inputs.study.vary.budget) > 1,
    ),
    ReportSection(
        """### Against parameters and compute

        A convolution or an attention block uses each weight at many places, so equal counts are not
        equal compute. These are the same means on both sides, with their 95% intervals over seeds,
        and set slightly apart. A network that is both higher and further right may owe its lead to
        either its form or its compute.""",
        figure_piece(accuracy_against_compute, lambda inputs: inputs.series_over("budget")),
        when=lambda inputs: inputs.has_other_families,
    ),
)
