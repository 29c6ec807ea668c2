"""Starting each engine in the same way."""

import math
from unittest.mock import patch

import pytest
import torch

from parambudget.learners.mlp import random_weights
from parambudget.records.histories import State
from parambudget.training.fast import capacity
from parambudget.training.fast.engine import FastEngine
from parambudget.training.loop import Progress, train
from parambudget.training.reference import ReferenceEngine
from parambudget.training.stacked.engine import StackedEngine

ON_A_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
STACKED = ["stacked", "stand-in", pytest.param("cuda", marks=ON_A_GPU)]
KERNELS = ["matrices", "lanes"]
FAST_PATHS = [*KERNELS, *STACKED]


def only_kernel(kind):
    """Let the fast engine take this kernel for networks of any size."""
    most = math.inf if kind == "lanes" else 0
    return patch.multiple(capacity, _MOST_PARAMETERS=most, _MOST_INPUTS=most, _MOST_WORK=most)


def start(kind, specs, data, states=None):
    """The reference engine and the matrices take just one spec."""
    states = states or [State(random_weights(spec, data.description), {}) for spec in specs]
    if kind == "reference":
        return ReferenceEngine(*specs, *states, data)
    if kind in KERNELS:
        with only_kernel(kind):
            return FastEngine(specs, states, [data] * len(specs))
    return StackedEngine(
        specs, states, [data] * len(specs), torch.device("cpu" if kind == "stacked" else "cuda")
    )


def state_of(engine, member=0):
    return State(engine.weights(member), engine.optimizer_state(member))


def trained(kind, specs, data, states=None, after_epoch=lambda _: None):
    """The outcome of each run, through the loop."""
    engine = start(kind, specs, data, states)
    return train(engine, specs, [Progress()] * len(specs), after_epoch)
