"""Gradients and updates over training, from replaying a stored run from its start."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor

from parambudget.inside.traces import (
    STEPS_IN_A_PROBE,
    Probe,
    Trace,
    epochs_between_probes,
    has_current_trace,
    write_trace,
)
from parambudget.learners.builders.layers import layers_of
from parambudget.learners.families import first_state
from parambudget.planning.code_ids import probing_code
from parambudget.records.datasets import Dataset
from parambudget.records.histories import PYTHON_STATE, Arrays, State, kept_epoch
from parambudget.records.specs import PlannedRun, RunSpec
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.training.devices import Device
from parambudget.training.job import DataOf, Group, in_groups
from parambudget.training.reference import ReferenceEngine


class _EnoughStepsError(Exception):
    pass


class _Watched(ReferenceEngine):
    """An engine that measures each training step, and stops after the steps of one probe."""

    def __init__(self, spec: RunSpec, state: State, data: Dataset) -> None:
        super().__init__(spec, state, data)
        self.layers = layers_of(self.network, torch.from_numpy(data.train.inputs[:2]))
        # For each step and layer: the norms of the gradient, the weights and the relative update.
        self.steps: list[list[tuple[float, float, float]]] = []

    def update(self, rate: float) -> None:
        before = [_joined(layer.parameters) for layer in self.layers]
        gradients = [_joined(p.grad for p in layer.parameters) for layer in self.layers]
        super().update(rate)
        changes = [
            _joined(now.parameters) - old for now, old in zip(self.layers, before, strict=True)
        ]
        self.steps.append(
            [
                (float(gradient.norm()), float(old.norm()), float(change.norm() / old.norm()))
                for gradient, old, change in zip(gradients, before, changes, strict=True)
            ]
        )
        if len(self.steps) == STEPS_IN_A_PROBE:
            raise _EnoughStepsError


def probe(spec: RunSpec, state: State, epochs_done: int, data: Dataset) -> list[Probe]:
    """Measure each layer over the steps that follow this state, on a copy of the run."""
    engine = _Watched(spec, state, data)
    with suppress(_EnoughStepsError):
        engine.train_epoch(epochs_done + 1)
    layers, means = engine.layers, np.mean(engine.steps, axis=0)
    return [
        Probe(epochs_done, number, layer.name, *(v if math.isfinite(v) else None for v in own))
        for number, (layer, own) in enumerate(zip(layers, means.tolist(), strict=True), start=1)
    ]


def _joined(tensors: Iterable[Tensor | None]) -> Tensor:
    present = (tensor.detach().double().flatten() for tensor in tensors if tensor is not None)
    return torch.cat([torch.zeros(0, dtype=torch.float64), *present])


def replay(runs: Sequence[PlannedRun], data_of: DataOf, store: RunStore, device: Device) -> None:
    missing = [run for run in runs if not has_current_trace(store, run.id)]
    in_groups(partial(_together, store=store, device=device), missing, data_of, device)


def _together(group: Group, store: RunStore, device: Device) -> None:
    runs, specs = list(group), [run.spec for run in group]
    starts = [
        first_state(run.spec, data.description, data.train.inputs) for run, data in group.items()
    ]
    engine = device.engine(specs, starts, list(group.values()))
    probes = [
        probe(run.spec, start, 0, group[run]) for run, start in zip(runs, starts, strict=True)
    ]
    records = [store.record(run.id) for run in runs]
    finished = [kept_epoch(r.history) if r.kept else len(r.history) for r in records]
    # A diverged run's weights are those after the epoch that it did not finish.
    ends = [done + (not r.kept) for done, r in zip(finished, records, strict=True)]
    for epoch in range(1, max(ends) + 1):
        engine.train_epoch(epoch)
        for member, run in enumerate(runs):
            spacing = epochs_between_probes(run.spec.epochs)
            if epoch <= finished[member] and (epoch % spacing == 0 or epoch == ends[member]):
                state = State(engine.weights(member), engine.optimizer_state(member))
                probes[member] += probe(run.spec, state, epoch, group[run])
            if epoch == ends[member]:
                exact = _are_equal(engine.weights(member), read_weights(store, run.id))
                write_trace(store, run.id, Trace(probing_code(), exact, tuple(probes[member])))
                print(f"{run.label}: replayed, to {'the stored' if exact else 'other'} weights")


def _are_equal(a: Arrays, b: Arrays) -> bool:
    weights = (name for name in b if not name.startswith(PYTHON_STATE))
    return all(np.array_equal(a[name], b[name], equal_nan=True) for name in weights)
