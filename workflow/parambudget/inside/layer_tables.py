"""The tables with a row for each layer: gradients, units and similarity."""

from dataclasses import astuple, fields
from functools import lru_cache
from math import nan

import numpy as np
import pandas as pd
import torch
from torch import nn

from parambudget.inside.activity import ever_active, grams
from parambudget.inside.measures import MOST_EXAMPLES, MOST_SIMILARITY_SEEDS
from parambudget.inside.representations import (
    Representation,
    cka_vector,
    effective_rank,
    similarity_table,
)
from parambudget.inside.traces import Probe, read_trace
from parambudget.inside.trained import Row, TrainedRuns, table_of
from parambudget.learners.builders.layers import Layer, layers_of
from parambudget.records.specs import PlannedRun
from parambudget.system.errors import InputError


def gradients_table(trained: TrainedRuns) -> pd.DataFrame:
    rows: list[Row] = []
    for run in trained.runs:
        if not (trace := read_trace(trained.store, run.id)):
            folder = trained.store.folder(run.id)
            raise InputError(f"{folder} has lost its gradients. Repeat the command.")
        rows += [(run, (*astuple(probe), trace.exact)) for probe in trace.probes]
    return table_of(rows, [*(field.name for field in fields(Probe)), "exact_replay"])


def units_table(trained: TrainedRuns) -> pd.DataFrame:
    rows: list[Row] = []
    ranks, _ = _from_gram_matrices(trained)
    for run in trained.sound_runs:
        with trained.opened(run) as network:
            layers = _layers(network, trained)
            active = ever_active(network, layers, torch.from_numpy(trained.trained_on(run).inputs))
        for number, layer in enumerate(layers[:-1], start=1):
            rank = ranks.get((run, number), nan)
            units = active.get(number)
            counts = (None, None) if units is None else (len(units), int((~units).sum()))
            rows.append((run, (number, layer.name, rank, *counts)))
    table = table_of(rows, ["layer", "module", "effective_rank", "relu_units", "dead_units"])
    return table.astype({"relu_units": "Int64", "dead_units": "Int64"})


def cka_table(trained: TrainedRuns) -> pd.DataFrame:
    return similarity_table(_from_gram_matrices(trained)[1])


@lru_cache(maxsize=1)  # A condition's tables of units and of similarity share this work.
def _from_gram_matrices(
    trained: TrainedRuns,
) -> tuple[dict[tuple[PlannedRun, int], float], list[Representation]]:
    """Each layer's effective rank and its vector for CKA, as far as the study asks for them."""
    study, chosen = trained.plan.study, np.sort(trained.test_order[:MOST_EXAMPLES])
    examples = torch.from_numpy(trained.data.test.inputs[chosen])
    wants_ranks = "units" in study.inside
    compared = study.seeds[:MOST_SIMILARITY_SEEDS] if "similarity" in study.inside else ()
    ranks, vectors = {}, []
    for run in trained.sound_runs:
        if not (wants_ranks or run.spec.seed in compared):
            continue
        with trained.opened(run) as network:
            products = grams(network, _layers(network, trained), examples)
        for layer, gram in products.items():
            if wants_ranks:
                ranks[run, layer] = effective_rank(gram)
            if run.spec.seed in compared:
                vectors.append(Representation(run.architecture, layer, run.id, cka_vector(gram)))
    return ranks, vectors


def _layers(network: nn.Module, trained: TrainedRuns) -> list[Layer]:
    return layers_of(network, torch.from_numpy(trained.data.train.inputs[:2]))
