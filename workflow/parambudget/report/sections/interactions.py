"""Whether the effect of architecture changes between conditions."""

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from parambudget.analysis.groups import groups_of
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.sections.comparisons import for_each_metric, verdict_cell
from parambudget.report.style import (
    add_architecture_legend,
    beside,
    interval_of_mean,
    look,
    new_figure,
    row_inches,
    stripe_rows,
    wrapped,
)
from parambudget.report.wording import amount, axis_label, counted, interval_words, p_value, scale
from parambudget.tasks.metrics import Metric

_MOST_CHANGES = 10


def across_conditions(inputs: DatasetInputs) -> Figure:
    metric, parts, names = inputs.primary, inputs.by_condition(), inputs.study.architectures
    labels = [part.condition.replace(", ", "\n") for part in parts]
    inches = row_inches(labels, max(0.36, 0.11 * len(names))) * len(parts)
    question = "Does the effect of architecture change between conditions?"
    figure = new_figure(question, "", 0.6 + min(40, inches))
    axes, cut_off = figure.subplots(), False
    for row, part in enumerate(parts):
        for position, group in enumerate(groups_of(part.runs, metric)):
            height = row + beside(position, len(names), 0.8)
            colour, values = look(position).colour, scale(metric) * group.values
            axes.plot(values, np.full(len(values), height), "|", color=colour, alpha=0.5, ms=5)
            marker = "x" if group.unreached else look(position).marker
            axes.plot(scale(metric) * group.mean, height, marker, color=colour)
            cut_off |= bool(group.unreached)
            if not group.unreached and (ends := interval_of_mean(group, metric)):
                axes.hlines(height, *ends, color=colour)
    axes.set_yticks(range(len(parts)), labels)
    stripe_rows(axes, len(parts))
    xlabel = f"{axis_label(metric)}:\n{inputs.noise}, mean and 95% interval"
    if cut_off:
        xlabel += "\n× is a lower bound"
    axes.set(xlabel=xlabel, ylim=(len(parts) - 0.5, -0.5))
    add_architecture_legend(figure, list(map(wrapped, names)))
    return figure


def changes_table(inputs: DatasetInputs, metric: Metric) -> Table:
    """The changes with the smallest p. Many tie at 1, and are ordered by their intervals."""
    changes = inputs.changes(metric)
    vagueness = (changes["high"] - changes["low"]) / changes["change"].abs()
    ordered = changes.assign(vagueness=vagueness).sort_values(["p_adjusted", "vagueness"])
    rows = [
        [
            *(row[column] for column in ("a", "b", "condition_1", "condition_2")),
            verdict_cell(row["verdict"], row["note"]),
            amount(metric, row["change"], "+"),
            interval_words(metric, row["low"], row["high"]),
            p_value(row["p_adjusted"]),
        ]
        for row in ordered.head(_MOST_CHANGES).to_dict("records")
    ]
    numbers = [f"Change of a − b ({metric.unit})", "95% interval", "Adjusted p"]
    return Table(["a", "b", "From", "To", "Verdict", *numbers], rows, text_columns=5)


def _tables(inputs: DatasetInputs) -> Markup:
    def title(metric: Metric) -> str:
        tests = len(inputs.changes(metric))
        return f"{min(tests, _MOST_CHANGES)} of {counted(tests, 'case')}, by p"

    return for_each_metric(inputs, changes_table, title)


PIECES: list[Piece[DatasetInputs]] = [
    Piece("interactions", _tables),
    figure_piece(across_conditions, lambda inputs: {"": inputs}),
]
