"""The test score against the budget, for a study that varies it."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from parambudget.analysis.groups import groups_of
from parambudget.analysis.statistics import sum_of_means
from parambudget.report.inputs import ReportInputs
from parambudget.report.style import add_architecture_legend, look, new_figure, wrapped
from parambudget.report.wording import axis_label, scale

_MOST_LABELLED_BUDGETS = 8
_SIDE_BY_SIDE_INCHES = 0.22  # equal counts would hide each other's intervals


def by_other_settings(inputs: ReportInputs) -> dict[str, list[ReportInputs]]:
    """The conditions that differ in their budgets alone."""
    series: dict[str, list[ReportInputs]] = {}
    for part in inputs.by_condition():
        series.setdefault(_without_budget(part), []).append(part)
    return series


def accuracy_against_budget(parts: Sequence[ReportInputs]) -> Figure:
    """At each network's real count, so that one of fixed widths stays where it is."""
    metric, names = parts[0].task.test, parts[0].study.architectures
    figure = new_figure("What does a larger budget buy?", _without_budget(parts[0]), 4.2)
    axes = figure.subplots()
    counts = [part.parameters["parameters"].tolist() for part in parts]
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
        shift = _SIDE_BY_SIDE_INCHES * ((position + 0.5) / len(names) - 0.5)
        shifted = axes.transData + ScaledTranslation(shift, 0, figure.dpi_scale_trans)
        for artist in drawn:  # only now, or the axes' limits would not follow the data
            artist.set_transform(shifted)
    budgets = sorted({int(part.parameters["budget"].max()) for part in parts})
    ticks = budgets[:: -(-len(budgets) // _MOST_LABELLED_BUDGETS)]
    axes.set(xscale="log", xlabel="Parameters (logarithmic)", ylabel=axis_label(metric))
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    add_architecture_legend(figure, list(map(wrapped, names)))
    return figure


def _without_budget(part: ReportInputs) -> str:
    return ", ".join(s for s in part.condition.split(", ") if not s.startswith("budget="))
