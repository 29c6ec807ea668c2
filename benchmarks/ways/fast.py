"""The fast engine."""

from itertools import count

from benchmarks.ways import NextEpoch
from parambudget.learners.mlp import random_weights
from parambudget.records.datasets import Dataset
from parambudget.records.histories import State
from parambudget.records.specs import RunSpec
from parambudget.training.fast.engine import FastEngine


def fast_engine(spec: RunSpec, data: Dataset) -> NextEpoch:
    engine = FastEngine([spec], [State(random_weights(spec, data.description), {})], [data])
    numbers = count(1)
    return lambda: engine.train_epoch(next(numbers))[0].running.loss
