"""The time and memory that a training job needs.

The rates are those of a modest machine, since asking a scheduler for too little costs a
resubmission.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from parambudget.data.source import DataSource
from parambudget.training.shapes import EVALUATION_BATCH, parameter_count
from parambudget.training.spec import RunSpec
from parambudget.training.stacked.limits import MOST_PARAMETERS

_START_MINUTES = 5  # imports over a shared file system
_MARGIN = 2
_LEAST_PROCESS_BYTES = 100_000_000


@dataclass(frozen=True)
class _Rates:
    """Seconds for each."""

    operation: float
    parameter_update: float
    layer_step: float


_CPU = _Rates(operation=1 / 50e9, parameter_update=1e-9, layer_step=25e-6)
_CPU_AUTOGRAD = _Rates(operation=1 / 30e9, parameter_update=5e-9, layer_step=400e-6)
_GPU = _Rates(operation=1 / 2e12, parameter_update=1.5e-10, layer_step=100e-6)


@dataclass(frozen=True)
class Seconds:
    """To train seeds of one network from their first epoch."""

    shared: float  # once for all of them
    each: float

    def for_seeds(self, count: int) -> float:
        return self.shared + count * self.each


def parameters_of(spec: RunSpec, data: DataSource) -> int:
    return parameter_count((data.inputs, *spec.widths, data.outputs), spec.layer_norm)


def batch_floats(spec: RunSpec, data: DataSource) -> int:
    """Each layer's outputs and their gradients, on the CPU."""
    rows = max(min(EVALUATION_BATCH, data.examples), min(spec.batch_size, data.examples))
    return rows * (data.inputs + 2 * sum(spec.widths) + data.outputs)


def seconds(spec: RunSpec, data: DataSource, on_gpu: bool) -> Seconds:
    rates = _GPU if on_gpu else _CPU if spec.is_plain else _CPU_AUTOGRAD
    parameters = parameters_of(spec, data)
    examples = spec.epochs * data.examples
    steps = spec.epochs * math.ceil(data.examples / spec.batch_size)
    # A multiplication and an addition for each weight: forward, and twice backward.
    work = parameters * (6 * examples * rates.operation + steps * rates.parameter_update)
    overhead = steps * (len(spec.widths) + 1) * rates.layer_step
    return Seconds(overhead, work) if on_gpu else Seconds(0, work + overhead)


def minutes(expected_seconds: float, attempt: int) -> int:
    first = _START_MINUTES + math.ceil(_MARGIN * expected_seconds / 60)
    return first << (attempt - 1)


def megabytes(seeds: Sequence[RunSpec], data: DataSource, on_gpu: bool) -> int:
    """Of the host's memory, for the seeds of one network."""
    spec = seeds[0]
    parameters = parameters_of(spec, data)
    if on_gpu:
        libraries, batches = 4000, 0
        parameters = max(parameters, min(len(seeds) * parameters, MOST_PARAMETERS))
    else:
        libraries, batches = 1000, (2 if spec.is_plain else 6) * batch_floats(spec, data)
    # The data with its sparse form. Weights, gradients and moments, and a checkpoint's copies.
    floats = 2 * data.examples * data.inputs + 16 * parameters + batches
    return libraries + math.ceil(4 * floats / 1e6)


def least_bytes(spec: RunSpec, data: DataSource, on_gpu: bool) -> int:
    """Of the host's memory, without the data. A lower bound, since it is used to refuse."""
    copies = 2 if on_gpu else 3 if spec.optimizer == "sgd" else 5  # with those of a checkpoint
    floats = copies * parameters_of(spec, data) + (0 if on_gpu else batch_floats(spec, data) // 2)
    return _LEAST_PROCESS_BYTES + 4 * floats
