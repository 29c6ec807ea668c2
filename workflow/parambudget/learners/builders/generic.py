"""Seeding the random generators, and counting and copying a torch module's weights."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key

# Otherwise MKL rounds a small product by its address, and so by a run's place in a stack. MKL reads
# this at torch's first product.
os.environ.setdefault("MKL_CBWR", "AUTO")


def compute_repeatably() -> None:
    # The order of a sum depends on the number of threads, and with it the last bits.
    torch.set_num_threads(1)
    # By default, a GPU convolves with 10 of float32's 23 bits, and in no fixed order. Some
    # containers have it multiply with that few too.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.deterministic = True
    torch.set_float32_matmul_precision("highest")


def generator_seed(spec: RunSpec, epoch: int) -> int:
    return dropout_key(spec, epoch) % 2**32


def seed_generators(spec: RunSpec, epoch: int) -> None:
    """Seed torch, NumPy and Python for an epoch, so that resuming needs no generator's state."""
    key = generator_seed(spec, epoch)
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
