"""How many linear regions a network has between two test examples, in exact arithmetic."""

import json
from functools import cache
from pathlib import Path

import pandas as pd

from parambudget.exact.network import exact_layers
from parambudget.exact.segments import bends_along, most_pieces
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.networks.families import is_piecewise_linear
from parambudget.records.histories import Arrays
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RECORD
from parambudget.study.measures import MOST_SEGMENTS
from parambudget.system.file_cache import cached
from parambudget.system.files import value_checksum
from parambudget.system.fingerprints import fingerprint
from parambudget.system.layout import CACHE

_COLUMNS = ("start", "end", "initial_regions", "regions", "depth", "hidden_units", "most_regions")


def regions_table(trained: TrainedRuns) -> pd.DataFrame:
    order = trained.test_order[: 2 * MOST_SEGMENTS].tolist()
    segments = list(zip(order[::2], order[1::2], strict=False))
    rows: list[Row] = []
    for run in trained.sound_runs:
        if is_piecewise_linear(run.spec):
            widths, counts = run.spec.widths, _remembered(run, segments, trained)
            sizes = len(widths), sum(widths), float(most_pieces(widths))
            rows += [(run, (*ends, *n, *sizes)) for ends, *n in zip(segments, *counts, strict=True)]
    return table_of(rows, _COLUMNS).astype({"initial_regions": "Int64"})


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
