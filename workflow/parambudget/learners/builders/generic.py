"""Seeding the random generators, and counting and copying a torch module's weights."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key


def seed_generators(spec: RunSpec, epoch: int) -> None:
    """Seed torch, NumPy and Python for an epoch, so that resuming needs no generator's state."""
    key = dropout_key(spec, epoch) % 2**32
    # Seeding a GPU that is not in use only records a traceback, which takes a millisecond.
    if torch.cuda.is_initialized():
        torch.manual_seed(key)
    else:
        torch.default_generator.manual_seed(key)
    np.random.seed(key)
    random.seed(key)


@contextmanager
def seeded_for_building(spec: RunSpec) -> Iterator[None]:
    """Seed the generators for a run's initial weights, and restore the caller's afterwards."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(in_use):
        seed_generators(spec, epoch=0)
        try:
            yield
        finally:
            np.random.set_state(of_numpy)
            random.setstate(of_python)


def on_the_host(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def count_parameters(network: nn.Module) -> int:
    """Count as the paper does: the entries of every tensor that requires a gradient."""
    return sum(tensor.numel() for tensor in network.parameters() if tensor.requires_grad)
