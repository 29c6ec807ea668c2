"""The fast engine."""

from itertools import count

from benchmarks.ways import NextEpoch
from parambudget.data.dataset import Dataset
from parambudget.training.fast.engine import FastEngine
from parambudget.training.mlp import initial_weights
from parambudget.training.spec import RunSpec
from parambudget.training.state import State


def fast_engine(spec: RunSpec, data: Dataset) -> NextEpoch:
    engine = FastEngine(spec, State(initial_weights(spec, data.description), {}), data)
    numbers = count(1)
    return lambda: engine.train_epoch(next(numbers))[0].running.loss
