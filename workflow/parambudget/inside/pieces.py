"""The linear pieces of trained MLPs, in exact arithmetic.

`regions` counts them between two test examples, and `fits` holds them against the tent map.
"""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from parambudget.exact.constructions import iterated_tent, least_squared_error
from parambudget.exact.network import exact_layers, on_unit_interval
from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.exact.segments import bends_along, most_pieces
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.networks.families import is_piecewise_linear
from parambudget.records.histories import Arrays
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RECORD
from parambudget.study.datasets import Tent
from parambudget.study.measures import MOST_SEGMENTS
from parambudget.system.file_cache import cached
from parambudget.system.files import value_checksum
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
    rows: list[Row] = []
    for run in trained.sound_runs:
        if is_piecewise_linear(run.spec):
            widths, counts = run.spec.widths, _remembered(run, segments, trained)
            sizes = len(widths), sum(widths), float(most_pieces(widths))
            rows += [(run, (*ends, *n, *sizes)) for ends, *n in zip(segments, *counts, strict=True)]
    return table_of(rows, _REGION_COLUMNS).astype({"initial_regions": "Int64"})


def _remembered(
    run: PlannedRun, segments: list[tuple[int, int]], trained: TrainedRuns
) -> list[list[int | None]]:
    """Count the regions before and after training. That takes seconds, so it is cached."""

    def counts(weights: Arrays | None) -> list[int] | list[None]:
        if not weights:
            return [None] * len(segments)
        layers, inputs = exact_layers(weights), trained.data.test.inputs
        ends = ((inputs[start].tolist(), inputs[end].tolist()) for start, end in segments)
        return [len(bends_along(layers, *pair, run.spec.residual)) - 1 for pair in ends]

    def count(_: Path) -> str:
        print(f"{run.label}: counting regions")
        return json.dumps([counts(trained.initial_weights(run)), counts(trained.weights(run))])

    key = value_checksum([run.id, _counting_code(), trained.plan.has_current_code])
    with cached(count, CACHE / "regions" / f"{key[:16]}.json") as count_if_changed:
        return list(json.loads(count_if_changed(trained.store.folder(run.id) / RECORD)))


@cache
def _counting_code() -> str:
    return fingerprint(Path(__file__))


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
    table = table_of(rows, _FIT_COLUMNS)
    return table.astype({"initial_pieces": "Int64", "initial_squared_error": float})


def knots_table(trained: TrainedRuns) -> pd.DataFrame:
    functions = _functions(trained)
    return table_of([(run, knot) for run, f in functions for knot in f.as_floats()], ["x", "y"])


def _functions(trained: TrainedRuns) -> Iterator[tuple[PlannedRun, PiecewiseLinear]]:
    for run in trained.sound_runs:
        if is_piecewise_linear(run.spec):
            yield run, on_unit_interval(trained.weights(run), run.spec.residual)
