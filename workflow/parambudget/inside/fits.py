"""Each network's function on [0, 1], held against the tent map's in exact arithmetic."""

from collections.abc import Iterator

import pandas as pd

from parambudget.exact.constructions import iterated_tent, least_squared_error
from parambudget.exact.network import on_unit_interval
from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.exact.segments import most_pieces
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.networks.families import is_piecewise_linear
from parambudget.records.specs import PlannedRun
from parambudget.study.generated import Tent

_COLUMNS = (
    *("pieces", "squared_error", "initial_pieces", "initial_squared_error", "target_pieces"),
    *("error_bound", "most_pieces", "architecture_error_bound"),
)


def fits_table(trained: TrainedRuns) -> pd.DataFrame:
    task = trained.condition.study.dataset
    assert isinstance(task, Tent)
    target = iterated_tent(task.difficulty)

    def scores(function: PiecewiseLinear) -> tuple[int, float]:
        return function.pieces, float(function.squared_distance(target))

    def bound(pieces: int) -> float:
        return float(least_squared_error(task.difficulty, pieces))

    rows: list[Row] = []
    for run, function in _functions(trained):
        start, most = trained.initial_weights(run), most_pieces(run.spec.widths)
        initial = scores(on_unit_interval(start, run.spec.residual)) if start else (None, None)
        limits = target.pieces, bound(function.pieces), float(most), bound(most)
        rows.append((run, (*scores(function), *initial, *limits)))
    table = table_of(rows, _COLUMNS)
    return table.astype({"initial_pieces": "Int64", "initial_squared_error": float})


def knots_table(trained: TrainedRuns) -> pd.DataFrame:
    functions = _functions(trained)
    return table_of([(run, knot) for run, f in functions for knot in f.as_floats()], ["x", "y"])


def _functions(trained: TrainedRuns) -> Iterator[tuple[PlannedRun, PiecewiseLinear]]:
    for run in trained.sound_runs:
        if is_piecewise_linear(run.spec):
            yield run, on_unit_interval(trained.weights(run), run.spec.residual)
