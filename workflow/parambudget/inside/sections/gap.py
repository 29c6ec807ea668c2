"""How each measure of the trained networks relates to their generalisation gap."""

import math

from matplotlib.figure import Figure

from parambudget.inside.gap_correlations import MEASURES, gap_column, measures_by_run
from parambudget.inside.measures import GAP_TABLE, tables_of
from parambudget.inside.sections import TEMPLATES
from parambudget.inside.sections.norms import MARGIN_NAME, NORM_NAMES
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import Table, table
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.style import (
    add_architecture_legend,
    draw_runs,
    make_logarithmic,
    new_panels,
    say_empty,
    wrapped,
)
from parambudget.report.wording import MISSING, scale

_NAMES = NORM_NAMES | {
    "parameters": "Parameters",
    "count_slack": "Count bound on the gap",
    "regions": "Linear regions",
    "margin": MARGIN_NAME,
    "path_norm_per_margin": "Path norm ÷ margin",
    "test_bound": "Test-set bound",
}
_IN_PERCENT = {"count_slack": "Gap in points", "test_bound": "Error in %"}
_LOGARITHMIC_FROM = 30  # An axis is logarithmic if its values span more than this factor.


def measures_against_gap(inputs: DatasetInputs) -> Figure:
    tables = {name: inputs.table(name) for name in tables_of(inputs.study.inside)}
    runs, names = measures_by_run(inputs.runs, tables, inputs.task), inputs.study.architectures
    measures = [m for m in MEASURES if m in runs and (m == "parameters" or runs[m].count())]
    titles = [_NAMES[measure] for measure in measures]
    figure, panels = new_panels("Which measures follow the gap?", "", titles, shared=False)
    gaps = scale(inputs.task.gap) * runs["gap"]
    for measure, axes in zip(measures, panels.values(), strict=True):
        values = runs[measure] * (100 if measure in _IN_PERCENT else 1)
        for position, name in enumerate(names):
            own = runs["architecture"] == name
            draw_runs(axes, gaps[own], values[own], position)
        label = _IN_PERCENT.get(measure, "Value")
        axes.set_ylabel(label)
        if runs.empty:
            say_empty(axes, "No run finished")
        elif 0 < _LOGARITHMIC_FROM * values.min() < values.max():
            make_logarithmic(axes)
            axes.set_ylabel(f"{label} (log)")
        elif 0 <= values.min() < math.inf:
            axes.set_ylim(0, 1.08 * values.max() or 1)
        axes.sharex(figure.axes[0])
        axes.set_xlabel(f"Gap ({inputs.task.gap.unit})")
    add_architecture_legend(figure, list(map(wrapped, names)))
    return figure


def correlations_table(inputs: DatasetInputs) -> Table:
    columns = {"tau": "τ over all runs", "tau_within_architecture": "Within an architecture"}
    if inputs.study.vary.varied():
        columns["tau_within_condition"] = "Within a condition"
    rows = [
        [
            _NAMES[row["measure"]],
            f"{row['runs']:,}",
            *(_signed(row[column]) for column in columns),
        ]
        for row in inputs.table(GAP_TABLE).to_dict("records")
    ]
    return Table(["Measure", "Runs", *columns.values()], rows)


def _signed(tau: float) -> str:
    return MISSING if math.isnan(tau) else f"{tau:+z.2f}".replace("-", "−")


def gap_findings(inputs: DatasetInputs) -> list[str]:
    """Say how random labels move the gap of the study's first architecture.

    It is always the first, so that the choice cannot depend on the results.
    """
    name = next(iter(inputs.study.architectures))
    parts = next(iter(inputs.series_over("random_labels").values()))
    runs = {part.condition: part.ok_runs(name) for part in parts if len(part.ok_runs(name))}
    if len(runs) < 2:
        return []
    gaps = {condition: own[gap_column(inputs.task)].mean() for condition, own in runs.items()}
    return TEMPLATES.paragraphs(
        "gap.txt",
        architecture=name,
        parameters=next(iter(runs.values()))["parameters"].iloc[0],
        metric=inputs.task.gap,
        gaps=gaps,
        lowest=min(gaps, key=gaps.__getitem__),
        highest=max(gaps, key=gaps.__getitem__),
    )


PIECES: list[Piece[DatasetInputs]] = [
    figure_piece(
        measures_against_gap,
        lambda inputs: {"": inputs},
        below=lambda inputs: table(correlations_table(inputs)),
    )
]
