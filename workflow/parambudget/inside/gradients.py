"""Gradients and updates in the first steps of an epoch, on a copy of the run."""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from parambudget.data.dataset import Dataset
from parambudget.devices.autograd import autograd_engine
from parambudget.families.layers import layers_of
from parambudget.inside.sampling import STEPS_IN_A_PROBE
from parambudget.store.traces import Probe
from parambudget.training.spec import RunSpec
from parambudget.training.state import State


class _EnoughStepsError(Exception):
    pass


def probe(spec: RunSpec, state: State, epochs_done: int, data: Dataset) -> list[Probe]:
    """For each layer, the means over the steps that follow this state."""
    engine, network = autograd_engine(spec, state, data)
    layers = layers_of(network, torch.from_numpy(data.train.inputs[:2]))
    before: list[Tensor] = []
    gradients: list[list[float]] = []
    weights: list[list[float]] = []
    updates: list[list[float]] = []

    def before_step(*_: object) -> None:
        before[:] = (_joined(layer.parameters) for layer in layers)
        weights.append([float(values.norm()) for values in before])
        gradients.append(
            [float(_joined([p.grad for p in layer.parameters]).norm()) for layer in layers]
        )

    def after_step(*_: object) -> None:
        pairs = zip(layers, before, strict=True)
        updates.append(
            [float((_joined(now.parameters) - old).norm() / old.norm()) for now, old in pairs]
        )
        if len(updates) == STEPS_IN_A_PROBE:
            raise _EnoughStepsError

    # Through hooks, so that these are the engine's own steps, with its batches and its dropout.
    with (
        register_optimizer_step_pre_hook(before_step),
        register_optimizer_step_post_hook(after_step),
        suppress(_EnoughStepsError),
    ):
        engine.train_epoch(epochs_done + 1)
    means = np.mean([gradients, weights, updates], axis=1).T
    return [
        Probe(epochs_done, number, layer.name, *(v if math.isfinite(v) else None for v in own))
        for number, (layer, own) in enumerate(zip(layers, means.tolist(), strict=True), start=1)
    ]


def _joined(tensors: Iterable[Tensor | None]) -> Tensor:
    present = (tensor.detach().double().flatten() for tensor in tensors if tensor is not None)
    return torch.cat([torch.zeros(0, dtype=torch.float64), *present])
