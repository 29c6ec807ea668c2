"""What an update goes by, in every engine: its rate, the weights of the classes and its moments."""

import math

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Dataset
from parambudget.records.specs import RunSpec


def learning_rates(spec: RunSpec, epoch: int, examples: int) -> list[float]:
    """The rate of each step of an epoch. Past the last epoch, the last step's rate goes on."""
    batches = math.ceil(examples / spec.batch_size)
    if not spec.is_scheduled:
        return [spec.learning_rate] * batches
    total = spec.epochs * batches
    rising = round(spec.warmup * total)

    def factor(step: int) -> float:
        if step < rising:
            return (step + 1) / rising
        if spec.schedule == "constant":
            return 1.0
        return (1 + math.cos(math.pi * (step - rising) / (total - rising))) / 2

    steps = range((epoch - 1) * batches, epoch * batches)
    return [spec.learning_rate * factor(min(step, total - 1)) for step in steps]


def class_weights(spec: RunSpec, data: Dataset) -> NDArray[np.float32] | None:
    """For each class, n / (classes × its examples), so that the training examples average 1."""
    if spec.class_weights == "none":
        return None
    counts = np.bincount(data.train.labels, minlength=data.description.outputs)
    weights = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return np.where(counts, weights, 0).astype(np.float32)


def moments_of(spec: RunSpec) -> tuple[str, ...]:
    """PyTorch's names for the running averages that a run's optimiser keeps."""
    if spec.optimizer == "sgd":
        return ("momentum_buffer",) if spec.momentum else ()
    return "exp_avg", "exp_avg_sq"
