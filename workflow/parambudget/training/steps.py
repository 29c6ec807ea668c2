"""What every engine goes by: the rates, the moments and the rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

import numpy as np

from parambudget.records.datasets import Array, Split
from parambudget.records.specs import STEPS_IN_AN_EPOCH, RunSpec
from parambudget.records.streams import batch_order, order_key


def epoch_order(spec: RunSpec, epoch: int, examples: int) -> tuple[Array, Array]:
    """The examples of an epoch in order, and for each a random number that its pass shares.

    A run with `steps` goes through one pass after another, wherever its epochs end.
    """
    if spec.steps and epoch > spec.epochs:  # A probe looks at the steps that would follow.
        spec = replace(spec, steps=epoch * STEPS_IN_AN_EPOCH)
    first, end = (spec.examples_seen(done, examples) for done in (epoch - 1, epoch))
    orders, draws = [], []
    for done in range(first // examples, math.ceil(end / examples)):
        start = done * examples
        orders.append(_pass_order(spec, done + 1, examples)[max(0, first - start) : end - start])
        draws.append(np.full(len(orders[-1]), order_key(spec, done + 1)))
    return np.concatenate(orders), np.concatenate(draws)


_pass_order = lru_cache(maxsize=1)(batch_order)  # One pass over a large text has many epochs.


def learning_rates(spec: RunSpec, epoch: int, examples: int) -> list[float]:
    """The rate of each step of an epoch. Past the last epoch, the last step's rate goes on."""
    batches = STEPS_IN_AN_EPOCH if spec.steps else math.ceil(examples / spec.batch_size)
    if not spec.is_scheduled:
        return [spec.learning_rate] * batches
    total = spec.steps or spec.epochs * batches
    rising = round(spec.warmup * total)

    def factor(step: int) -> float:
        if step < rising:
            return (step + 1) / rising
        if spec.schedule == "constant":
            return 1.0
        falling = (1 + math.cos(math.pi * (step - rising) / (total - rising))) / 2
        return spec.final_rate + (1 - spec.final_rate) * falling

    steps = range((epoch - 1) * batches, epoch * batches)
    return [spec.learning_rate * factor(min(step, total - 1)) for step in steps]


def moments_of(spec: RunSpec) -> tuple[str, ...]:
    """PyTorch's names for the running averages that a run's optimiser keeps."""
    if spec.optimizer == "sgd":
        return ("momentum_buffer",) if spec.momentum else ()
    return "exp_avg", "exp_avg_sq"


def joined(splits: Sequence[Split]) -> tuple[Split, list[int]]:
    """Several runs' examples as one, and each run's first row. Runs of one split share theirs."""
    distinct = list({id(split): split for split in splits}.values())
    if len(distinct) == 1:  # It may be too large to copy.
        return distinct[0], [0] * len(splits)
    ends = accumulate((len(split.labels) for split in distinct), initial=0)
    starts = dict(zip(map(id, distinct), ends, strict=False))
    inputs, labels = zip(*((split.inputs, split.labels) for split in distinct), strict=True)
    return Split(np.concatenate(inputs), np.concatenate(labels)), [starts[id(s)] for s in splits]
