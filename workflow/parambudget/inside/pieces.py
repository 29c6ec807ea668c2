"""The linear pieces of trained MLPs, in exact arithmetic.

`regions` counts them between two test examples, and `fits` compares them with the tent map.
"""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import pandas as pd

from parambudget.exact.constructions import iterated_tent, least_squared_error
from parambudget.exact.network import exact_layers, on_unit_interval
from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.exact.segments import bends_along, most_pieces
from parambudget.inside.measures import MOST_SEGMENTS
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.records.histories import Arrays
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RECORD
from parambudget.study.datasets import Tent
from parambudget.system.cache import Cache
from parambudget.system.fingerprints import fingerprint
from parambudget.system.layout import CACHE

_REGION_COLUMNS = (
    "start",
    "end",
    "initial_regions",
    "regions",
    "depth",
    "hidden_units",
    "most_regions",
)

_FIT_COLUMNS = (
    *("pieces", "squared_error", "initial_pieces", "initial_squared_error", "target_pieces"),
    *("error_bound", "most_pieces", "architecture_error_bound"),
)


def regions_table(trained: TrainedRuns) -> pd.DataFrame:
    order = trained.test_order[: 2 * MOST_SEGMENTS].tolist()
    segments = list(zip(order[::2], order[1::2], strict=False))
    known = Cache(CACHE / "regions", list[list[int | None]], depends_on=_counting_code())
    rows: list[Row] = []
    for run in trained.piecewise_linear_runs:
        counts = known.of_file(
            trained.store.folder(run.id) / RECORD,
            partial(_count_regions, run, segments, trained),
            key=trained.plan.has_current_code,  # Without it, the initial weights are unknown.
        )
        known.save()  # After each run, since counting takes seconds and the job may be killed.
        widths = run.spec.widths
        sizes = len(widths), sum(widths), float(most_pieces(widths))
        rows += [(run, (*ends, *n, *sizes)) for ends, *n in zip(segments, *counts, strict=True)]
    return table_of(rows, _REGION_COLUMNS).astype({"initial_regions": "Int64"})


def _count_regions(
    run: PlannedRun, segments: list[tuple[int, int]], trained: TrainedRuns, _record: Path
) -> list[list[int | None]]:
    """Count the regions along each segment, before and after training."""

    def counts(weights: Arrays | None) -> list[int | None]:
        if not weights:
            return [None] * len(segments)
        layers, inputs = exact_layers(weights), trained.data.test.inputs
        ends = ((inputs[start].tolist(), inputs[end].tolist()) for start, end in segments)
        return [len(bends_along(layers, *pair, run.spec.residual)) - 1 for pair in ends]

    print(f"{run.label}: counting regions")
    return [counts(trained.initial_weights(run)), counts(trained.weights(run))]


@cache
def _counting_code() -> str:
    return fingerprint(Path(__file__))


def fits_table(trained: TrainedRuns) -> pd.DataFrame:
    tent = trained.condition.study.dataset
    assert isinstance(tent, Tent)
    target = iterated_tent(tent.difficulty)

    def scores(function: PiecewiseLinear) -> tuple[int, float]:
        return function.pieces, float(function.squared_distance(target))

    def bound(pieces: int) -> float:
        return float(least_squared_error(tent.difficulty, pieces))

    rows: list[Row] = []
    for run, function in _functions(trained):
        start, most = trained.initial_weights(run), most_pieces(run.spec.widths)
        initial = scores(on_unit_interval(start, run.spec.residual)) if start else (None, None)
        limits = target.pieces, bound(function.pieces), float(most), bound(most)
        rows.append((run, (*scores(function), *initial, *limits)))
    table = table_of(rows, _FIT_COLUMNS)
    return table.astype({"initial_pieces": "Int64", "initial_squared_error": float})


def knots_table(trained: TrainedRuns) -> pd.DataFrame:
    functions = _functions(trained)
    return table_of([(run, knot) for run, f in functions for knot in f.as_floats()], ["x", "y"])


def _functions(trained: TrainedRuns) -> Iterator[tuple[PlannedRun, PiecewiseLinear]]:
    for run in trained.piecewise_linear_runs:
        yield run, on_unit_interval(trained.weights(run), run.spec.residual)
