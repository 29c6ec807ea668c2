"""The time and memory that a training job needs.

The rates are those of a modest machine, since asking a scheduler for too little costs a
resubmission.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from parambudget.data.source import DataSource
from parambudget.learners.boosted_trees import MOST_ROUNDS, PATIENCE
from parambudget.learners.families import family_of, size_of
from parambudget.records.datasets import sample_size, scored_at_once
from parambudget.records.specs import MLP, RunSpec
from parambudget.store.runs import RunStore
from parambudget.training.fast.capacity import MOST_LANES, suits_lanes
from parambudget.training.stacked.capacity import MOST_PARAMETERS

_START_MINUTES = 5  # imports over a shared file system
_MARGIN = 2
_FAMILY_LAYER_STEP = 1.5e-3
_FAMILY_FACTOR = 3  # small kernels and heads use a processor less well than large matrices
_MODULES_ABREAST = 8  # So many runs of a small module take twice as long in a stack as one does.
_SECONDS_AROUND_A_RUN = 0.005  # its first weights, and storing it
_SECONDS_AROUND_A_STACK = 0.5  # copying its data, and recording its steps
_SECONDS_AROUND_AN_EPOCH = 3e-4  # of one run of a stack, to note its scores and best weights
_USUAL_PATIENCES = 3  # how long a run that stops early lasts, as in config/studies/tables.yaml
_LEAST_PROCESS_BYTES = 100_000_000
# The three baselines of a split take about 0.1 s up to this size, and a job takes 1 s to start.
_CELLS_OF_A_SMALL_TABLE, _QUICK_BASELINES = 50_000, 3 * 10
# A round of boosting costs this much, and more for each leaf and input, and for each value.
_ROUND_SECONDS, _LEAF_SECONDS, _VALUE_SECONDS = 6e-5, 3e-6, 5e-9
_ROUNDS_TIMES_RATE = 10  # until boosting stops, as a rule
# An estimator by its import path is taken to be like a random forest.
_ESTIMATOR_SECONDS, _ESTIMATOR_VALUE_SECONDS = 0.2, 1e-4


@dataclass(frozen=True)
class _Rates:
    """The seconds that each of these takes."""

    operation: float
    parameter_update: float
    layer_step: float


_CPU = _Rates(operation=1 / 50e9, parameter_update=1e-9, layer_step=25e-6)
_CPU_AUTOGRAD = _Rates(operation=1 / 30e9, parameter_update=5e-9, layer_step=400e-6)
_LANES = _Rates(operation=1 / 100e9, parameter_update=5e-10, layer_step=2e-6)
_GPU = _Rates(operation=1 / 2e12, parameter_update=1.5e-10, layer_step=100e-6)


@dataclass(frozen=True)
class Seconds:
    """The time to train seeds of one network from their first epoch."""

    shared: float  # once for all the runs of a stack
    each: float

    def for_seeds(self, count: int) -> float:
        return self.shared + count * self.each


@dataclass(frozen=True)
class Replay:
    """A kind of job that trains stored runs once more, so that an add-on can watch them."""

    extra_seconds: Callable[[RunSpec], float]  # The time that watching adds to one run.
    is_done: Callable[[RunStore, str], bool]  # Whether the run with this id has been watched.


def parameters_of(spec: RunSpec, data: DataSource) -> int:
    return size_of(spec, data.inputs, data.outputs).parameters


def batch_floats(spec: RunSpec, data: DataSource) -> int:
    """The floats of a batch on the CPU: each layer's outputs and their gradients."""
    rows = min(max(scored_at_once(data.context), spec.batch_size), data.examples)
    activations = size_of(spec, data.inputs, data.outputs).activations
    return rows * (data.inputs + 2 * activations + data.outputs * (data.context or 1))


def seconds(spec: RunSpec, data: DataSource, on_gpu: bool, replay: Replay | None = None) -> Seconds:
    if spec.is_estimator:
        return Seconds(0, _fitting_seconds(spec, data))
    training = _training_seconds(spec, data, on_gpu)
    watching = replay.extra_seconds(spec) if replay else 0
    return Seconds(training.shared, training.each + watching)


def _fitting_seconds(spec: RunSpec, data: DataSource) -> float:
    values = data.train_examples * data.inputs
    if spec.model.is_estimator:
        return _ESTIMATOR_SECONDS + _ESTIMATOR_VALUE_SECONDS * values
    settings: dict[str, Any] = dict(spec.model.options)
    leaves = min(settings["num_leaves"], data.train_examples / settings["min_data_in_leaf"])
    tree = _LEAF_SECONDS * leaves * data.inputs + _VALUE_SECONDS * values * math.log2(1 + leaves)
    rounds = min(MOST_ROUNDS, PATIENCE + _ROUNDS_TIMES_RATE / settings["learning_rate"])
    trees = data.outputs if data.outputs > 2 else 1
    a_round = _ROUND_SECONDS + trees * tree * settings["feature_fraction"]
    return float(_SECONDS_AROUND_A_RUN + rounds * a_round)


def _training_seconds(spec: RunSpec, data: DataSource, on_gpu: bool) -> Seconds:
    in_lanes = suits_lanes(spec, data)
    on_cpu = _LANES if in_lanes else _CPU if spec.suits_fast_engine else _CPU_AUTOGRAD
    rates = _GPU if on_gpu else on_cpu
    size = size_of(spec, data.inputs, data.outputs)
    in_an_epoch = spec.examples_seen(1, data.train_examples)
    in_an_epoch += sample_size(data.test_examples, data.context)
    examples = spec.epochs * in_an_epoch
    steps = spec.epochs * math.ceil(in_an_epoch / spec.batch_size)
    # Forward, and twice backward.
    work = 3 * size.flops * examples * rates.operation
    if data.context:  # which is scored in full just once
        work += size.flops * data.test_examples * rates.operation
    work += size.parameters * steps * rates.parameter_update + _SECONDS_AROUND_A_RUN
    overhead = steps * (len(spec.widths) + 1) * rates.layer_step
    if spec.model != MLP:
        launches = steps * (len(spec.widths) + 1) * _FAMILY_LAYER_STEP  # of many operations each
        if spec.is_stacked(on_gpu):
            return Seconds(launches, _FAMILY_FACTOR * work)
        return Seconds(0, _FAMILY_FACTOR * work + launches)
    if on_gpu:
        return Seconds(
            overhead + _SECONDS_AROUND_A_STACK, work + spec.epochs * _SECONDS_AROUND_AN_EPOCH
        )
    # The last runs of a stack may leave all lanes but one empty.
    empty_lanes = runs_abreast(spec, data) - 1
    return Seconds(empty_lanes * (work + overhead - _SECONDS_AROUND_A_RUN), work + overhead)


def runs_abreast(spec: RunSpec, data: DataSource) -> int:
    """How many runs a CPU trains in about the time of one."""
    if spec.is_stacked(on_gpu=False):
        return _MODULES_ABREAST
    return MOST_LANES if suits_lanes(spec, data) else 1


def are_quick_to_fit(baselines: Sequence[DataSource]) -> bool:
    """Whether baselines, each on its data, take less time than starting a job for them."""
    cells = (max(_CELLS_OF_A_SMALL_TABLE, data.examples * data.inputs) for data in baselines)
    return sum(cells) <= _QUICK_BASELINES * _CELLS_OF_A_SMALL_TABLE


def as_long_as_usual(spec: RunSpec, on_gpu: bool) -> RunSpec:
    """A run with the epochs that early stopping tends to leave. A stack waits for its slowest."""
    if not spec.patience:
        return spec
    patiences = _USUAL_PATIENCES * (2 if on_gpu and spec.is_stacked(on_gpu) else 1)
    return replace(spec, epochs=min(spec.epochs, patiences * spec.patience))


def minutes(expected_seconds: float, attempt: int) -> int:
    first = _START_MINUTES + math.ceil(_MARGIN * expected_seconds / 60)
    return first << (attempt - 1)


def megabytes(spec: RunSpec, runs: int, data: DataSource, on_gpu: bool) -> int:
    """The host memory to ask a scheduler for, to train so many runs of one network."""
    if spec.is_estimator:  # The data, its copy in float64, and as much again for the model.
        return 2000 + math.ceil(32 * data.examples * (data.inputs + data.outputs) / 1e6)
    parameters = parameters_of(spec, data)
    if on_gpu:
        libraries, batches = 4000, 0  # with room for the other splits of a stack
        parameters = max(parameters, min(runs * parameters, MOST_PARAMETERS))
    else:
        # With torch, srun and the job's two Snakemakes, 1 GB is resident before any data.
        libraries, batches = 1500, (2 if spec.is_plain else 6) * batch_floats(spec, data)
        if runs_abreast(spec, data) > 1:
            libraries += 600  # The weights and splits of the runs that train together.
    # The data, its parts and its sparse form; weights, gradients, moments and a checkpoint's.
    floats = (
        (2 + 2 * data.is_copied) * data.examples * data.floats_of_an_example
        + 16 * parameters
        + batches
    )
    return libraries + math.ceil(4 * floats / 1e6)


def least_bytes(spec: RunSpec, data: DataSource, on_gpu: bool) -> int:
    """A lower bound on a run's host memory, without shared data. It is used to refuse a study."""
    if spec.is_estimator:
        return _LEAST_PROCESS_BYTES + 4 * data.train_examples * data.inputs
    copies = 2 if on_gpu else 3 if spec.optimizer == "sgd" else 5  # with those of a checkpoint
    batches = 0 if on_gpu else batch_floats(spec, data) // 2
    if not family_of(spec).is_dense:  # only a training batch surely keeps every layer's values
        at_once = scored_at_once(data.context)
        batches = batches * min(spec.batch_size, at_once) // at_once
    floats = (
        copies * parameters_of(spec, data)
        + batches
        + data.is_copied * data.train_examples * data.floats_of_an_example
    )
    return _LEAST_PROCESS_BYTES + 4 * floats
