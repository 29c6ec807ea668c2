"""From a study's stored weights and traces to the tables that `inside` asks for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from math import nan

import numpy as np
import pandas as pd
import torch
from torch import nn

from parambudget.analysis.condition_columns import joined
from parambudget.analysis.csv_files import write_table
from parambudget.data.dataset import Dataset
from parambudget.data.prepared import map_prepared
from parambudget.errors import InputError
from parambudget.families.build import network_with
from parambudget.families.layers import Layer, layers_of
from parambudget.families.user_code import running_user_code
from parambudget.inside.activity import ever_active, grams
from parambudget.inside.sampling import MOST_EXAMPLES, MOST_SIMILARITY_SEEDS
from parambudget.inside.similarity import Representation, similarity_table
from parambudget.inside.spectra import cka_vector, effective_rank
from parambudget.planning.plan import Plan
from parambudget.planning.runs import PlannedRun
from parambudget.planning.tuning import settled
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.store.traces import Probe, read_trace
from parambudget.study.conditions import conditions
from parambudget.training.streams import shuffled

_UNITS = ("layer", "module", "effective_rank", "relu_units", "dead_units")


def look_inside(plan: Plan, store: RunStore) -> None:
    # The order of a sum depends on the number of threads, and with it the last bits.
    torch.set_num_threads(1)
    parts, needs_data = [], {"units", "similarity"} & {*plan.study.inside}
    data = map_prepared(plan.prepared(plan.data)) if needs_data else None
    for condition in conditions(plan.study):
        runs = settled((run for run in plan.runs if run.condition == condition.name), store)
        parts.append((condition, dict(_tables(plan, runs, store, data))))
    for name in plan.study.inside:
        write_table(joined((c, tables[name]) for c, tables in parts), plan.folder.table(name))
        print(f"Wrote {plan.folder.table(name)}")


def _tables(
    plan: Plan, runs: Sequence[PlannedRun], store: RunStore, data: Dataset | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    wanted = plan.study.inside
    if "gradients" in wanted:
        yield "gradients", gradients_table(runs, store)
    if not data:
        return
    sound = [run for run in runs if store.record(run.id).status == "ok"]
    if "units" in wanted:
        yield "units", units_table(sound, store, data)
    if "similarity" in wanted:
        seeds = plan.study.seeds[:MOST_SIMILARITY_SEEDS]
        compared = (run for run in sound if run.spec.seed in seeds)
        yield (
            "similarity",
            similarity_table([e for run in compared for e in _representations(run, store, data)]),
        )


def gradients_table(runs: Sequence[PlannedRun], store: RunStore) -> pd.DataFrame:
    rows = []
    for run in runs:
        if not (trace := read_trace(store, run.id)):
            raise InputError(f"{store.folder(run.id)} has lost its gradients. Repeat the command.")
        rows += [
            (run.architecture, run.spec.seed, *astuple(p), trace.exact, run.id)
            for p in trace.probes
        ]
    measures = (field.name for field in fields(Probe))
    return pd.DataFrame(rows, columns=["architecture", "seed", *measures, "exact_replay", "run"])


def units_table(runs: Sequence[PlannedRun], store: RunStore, data: Dataset) -> pd.DataFrame:
    rows = []
    for run in runs:
        with _opened(run, store, data) as (network, layers):
            products = grams(network, layers, _test_sample(data))
            active = ever_active(network, layers, torch.from_numpy(data.train.inputs))
        for number, layer in enumerate(layers[:-1], start=1):
            rank = effective_rank(products[number]) if number in products else nan
            units = active.get(number)
            counts = (None, None) if units is None else (len(units), int((~units).sum()))
            rows.append(
                (run.architecture, run.spec.seed, number, layer.name, rank, *counts, run.id)
            )
    table = pd.DataFrame(rows, columns=["architecture", "seed", *_UNITS, "run"])
    return table.astype({"relu_units": "Int64", "dead_units": "Int64"})


def _representations(run: PlannedRun, store: RunStore, data: Dataset) -> list[Representation]:
    with _opened(run, store, data) as (network, layers):
        products = grams(network, layers, _test_sample(data))
    return [Representation(run.architecture, n, run.id, cka_vector(g)) for n, g in products.items()]


@contextmanager
def _opened(
    run: PlannedRun, store: RunStore, data: Dataset
) -> Iterator[tuple[nn.Module, list[Layer]]]:
    with running_user_code(run.spec):
        network = network_with(read_weights(store, run.id), run.spec, data.description).eval()
        yield network, layers_of(network, torch.from_numpy(data.train.inputs[:2]))


def _test_sample(data: Dataset) -> torch.Tensor:
    """The same for every run, and at random, since a file may be sorted."""
    order = shuffled(np.array(0), np.arange(1, len(data.test.labels) + 1))
    return torch.from_numpy(data.test.inputs[np.sort(order[:MOST_EXAMPLES])])
