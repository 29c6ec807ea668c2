"""A family's random numbers, which follow from the seed and the network alone."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from parambudget.families.spec import FamilySpec
from parambudget.training.mlp import INIT_BOUNDS
from parambudget.training.streams import dropout_key, initial_values


def with_own_streams(spec: FamilySpec) -> FamilySpec:
    """Streams are keyed by the seed and the widths, which an MLP of the study may share."""
    text = f"{spec.seed} {spec.model.family} {spec.model.options}"
    return replace(spec, seed=int.from_bytes(text.encode(), "big"))


def seed_generators(spec: FamilySpec, epoch: int) -> None:
    """Anew for each epoch, so that no generator's state need be stored to resume a run."""
    key = dropout_key(with_own_streams(spec), epoch) % 2**32
    torch.manual_seed(key)
    np.random.seed(key)
    random.seed(key)


@contextmanager
def seeded_for_building(spec: FamilySpec) -> Iterator[None]:
    """The caller's generators go on afterwards as if nothing had been drawn."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(in_use):
        seed_generators(spec, epoch=0)
        try:
            yield
        finally:
            np.random.set_state(of_numpy)
            random.setstate(of_python)


@torch.no_grad()
def initialise(network: nn.Module, spec: FamilySpec) -> None:
    """Like an MLP's layers. A table of embeddings has a fan-in of one."""
    streams, position = with_own_streams(spec), 0
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Embedding):
            fan_in = 1 if isinstance(module, nn.Embedding) else math.prod(module.weight.shape[1:])
            for tensor in module.parameters():
                values = INIT_BOUNDS[spec.init](fan_in) * initial_values(
                    streams, position, tensor.numel()
                )
                tensor.copy_(torch.from_numpy(values).view_as(tensor))
                position += 1
