"""Many MLPs of one shape, trained as one model with all their data on one device.

Each run has its own split, so one may have fewer examples than another. Its batches are then
padded with examples that do not count, and it sits out the steps after its last batch.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from parambudget.learners.builders.mlp import dropout_factors
from parambudget.learners.mlp import layer_sizes
from parambudget.records.datasets import EVALUATION_BATCH, Dataset, Split
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key, order_key, shuffled
from parambudget.tasks import task_of
from parambudget.training.loop import Updates, validated
from parambudget.training.stacked.stack import Stack, to_host
from parambudget.training.steps import class_weights, learning_rates

_WARM_UPS = 3


class _Part:
    """One part of each run's data, such as its test part. Runs of one split share their rows."""

    def __init__(self, splits: Sequence[Split], device: torch.device) -> None:
        distinct = {id(split): split for split in splits}
        ends = accumulate((len(split.labels) for split in distinct.values()), initial=0)
        starts = dict(zip(distinct, ends, strict=False))
        self._inputs = _joined([split.inputs for split in distinct.values()], device)
        self._labels = _joined([split.labels for split in distinct.values()], device)
        self._starts = torch.tensor([[starts[id(split)]] for split in splits], device=device)
        self.sizes = [len(split.labels) for split in splits]
        self._sizes = torch.tensor(self.sizes, device=device)[:, None]
        self.numbers = torch.arange(max(self.sizes), device=device)

    def has(self, numbers: Tensor) -> Tensor:
        return numbers < self._sizes

    def examples(self, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """Each run's examples with these numbers. A number past its end gives its last example."""
        rows = self._starts + torch.minimum(numbers, self._sizes - 1)
        inputs = self._inputs.index_select(0, rows.flatten()).view(*rows.shape, -1)
        return inputs, self._labels[rows]


class StackedEngine:
    def __init__(
        self,
        specs: Sequence[RunSpec],
        states: Sequence[State],
        datasets: Sequence[Dataset],
        device: torch.device,
    ) -> None:
        # Some containers turn on TensorFloat-32, which keeps 10 of float32's 23 bits.
        torch.set_float32_matmul_precision("highest")
        self._specs, self._device, self._task = specs, device, task_of(datasets[0].description)
        self._datasets = datasets
        self._parts = {
            name: _Part([data.parts[name] for data in datasets], device)
            for name in datasets[0].parts
        }
        self._train = self._parts["train"]
        self._class_weights = _class_weights(specs, datasets, device)
        rates = [[[spec.dropout]] for spec in specs]
        self._dropout = torch.tensor(rates, dtype=torch.float64, device=device)
        # All that decides a run's learning rates.
        self._schedules = [
            (spec.learning_rate, spec.schedule, spec.warmup, spec.epochs, examples)
            for spec, examples in zip(specs, self._train.sizes, strict=True)
        ]
        sizes = layer_sizes(specs[0], datasets[0].description)
        self._stack = Stack(specs, sizes, len(set(self._schedules)) == 1, device)

        runs, examples, size = len(specs), max(self._train.sizes), specs[0].batch_size
        self._batch_sizes = [min(size, examples - start) for start in range(0, examples, size)]

        self._orders = torch.zeros(runs, examples, dtype=torch.int64, device=device)
        self._dropout_keys = torch.zeros(runs, 1, 1, dtype=torch.int64, device=device)
        self._done = torch.zeros((), dtype=torch.int64, device=device)
        self._losses = torch.zeros(runs, dtype=torch.float64, device=device)
        self._correct = torch.zeros(runs, len(self._batch_sizes), dtype=torch.int64, device=device)
        self._rates = torch.zeros(runs, len(self._batch_sizes), device=device)

        self._steps = {n: recorded(partial(self._step, n), device) for n in {*self._batch_sizes}}
        self._stack.load(states)
        self.select(range(runs))

    def select(self, members: Sequence[int]) -> None:
        """The whole stack trains on, since a CUDA graph has fixed shapes."""
        self._selected = members

    def train_epoch(self, number: int) -> list[Updates]:
        self._orders.copy_(self._orders_of(number))
        self._dropout_keys.copy_(torch.tensor([[[dropout_key(s, number)]] for s in self._specs]))
        self._rates.copy_(self._rates_of(number))
        for counter in (self._done, self._losses, self._correct):
            counter.zero_()
        for size in self._batch_sizes:
            self._steps[size]()
        running = self._scores(self._losses, self._correct.sum(dim=1), self._train)
        batches = [math.ceil(size / self._specs[0].batch_size) for size in self._train.sizes]
        correct = self._correct.to("cpu", copy=True).numpy()
        return [Updates(running[n], correct[n, : batches[n]]) for n in self._selected]

    def score_train(self) -> list[Score]:
        return self._score(self._train)

    def score_test(self) -> list[Score]:
        return self._score(self._parts["test"])

    def score_validation(self) -> list[Score]:
        pairs = zip(self.outputs("validation"), self._selected, strict=True)
        return [validated(outputs, self._specs[n], self._datasets[n]) for outputs, n in pairs]

    def outputs(self, part: str) -> Iterator[NDArray[np.float32]]:
        outputs = torch.cat([logits for logits, _, _ in self._passes(self._parts[part])], dim=1)
        sizes = self._parts[part].sizes
        return (to_host(outputs[n, : sizes[n]]) for n in self._selected)

    def weights_are_finite(self) -> list[bool]:
        are_finite = self._stack.weights_are_finite()
        return [are_finite[n] for n in self._selected]

    def weights(self, member: int) -> Arrays:
        return self._stack.weights(member)

    def restore(self, member: int, weights: Arrays) -> None:
        self._stack.restore(member, weights)

    def optimizer_state(self, member: int) -> Arrays:
        return self._stack.optimizer_state(member)

    def _orders_of(self, epoch: int) -> Tensor:
        keys = torch.tensor([[order_key(spec, epoch)] for spec in self._specs])
        orders = shuffled(keys.to(self._device), self._train.numbers + 1)
        if len(set(self._train.sizes)) == 1:
            return orders
        # A run with fewer examples keeps the same order, with the numbers that it lacks moved last.
        is_padding = ~self._train.has(orders)
        return orders.gather(1, is_padding.byte().argsort(dim=1, stable=True))

    def _rates_of(self, epoch: int) -> Tensor:
        """Each run's rate in each step, and 0 after its last batch."""
        rows = {}
        for schedule, spec in dict(zip(self._schedules, self._specs, strict=True)).items():
            rates = learning_rates(spec, epoch, examples=schedule[-1])
            rows[schedule] = torch.tensor(rates + [0.0] * (len(self._batch_sizes) - len(rates)))
        return torch.stack([rows[schedule] for schedule in self._schedules])

    def _step(self, size: int) -> None:
        # The modulo keeps the warm-up steps of `recorded` within the epoch.
        places = (self._done + self._train.numbers[:size]) % len(self._train.numbers)
        batch, counts = places[:1] // self._batch_sizes[0], self._train.has(places)
        inputs, labels = self._train.examples(self._orders.index_select(1, places))
        dropout: tuple[Tensor, ...] = ()
        if any(spec.dropout for spec in self._specs):
            widths = self._specs[0].widths
            dropout = dropout_factors(widths, self._dropout, self._dropout_keys, places)
        losses, right = self._measured(self._stack.logits(inputs, dropout), labels, counts)
        weighted = losses
        if self._class_weights is not None:
            weighted = losses * self._class_weights.gather(1, labels)
        means = weighted.sum(dim=1) / counts.sum(dim=1).clamp(min=1)
        self._stack.descend(means, self._rates.index_select(1, batch), counts[:, :1])
        self._losses += losses.detach().sum(dim=1)
        self._correct.index_copy_(1, batch, right.sum(dim=1, keepdim=True))
        self._done += size

    def _score(self, part: _Part) -> list[Score]:
        losses, correct = torch.zeros_like(self._losses), torch.zeros_like(self._correct[:, 0])
        for logits, labels, counts in self._passes(part):
            own, right = self._measured(logits.double(), labels, counts)
            losses += own.sum(dim=1)
            correct += right.sum(dim=1)
        scores = self._scores(losses, correct, part)
        return [scores[n] for n in self._selected]

    def _scores(self, losses: Tensor, correct: Tensor, part: _Part) -> list[Score]:
        totals = zip(losses.tolist(), correct.tolist(), part.sizes, strict=True)
        return [self._task.mean_score(*total) for total in totals]

    @torch.no_grad()
    def _passes(self, part: _Part) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """The outputs and labels of a part, batch by batch, and which of them count."""
        for numbers in torch.split(part.numbers, EVALUATION_BATCH):
            inputs, labels = part.examples(numbers)
            yield self._stack.logits(inputs), labels, part.has(numbers)

    def _measured(self, logits: Tensor, labels: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        losses = self._task.example_losses(logits, labels)
        return losses.masked_fill(~counts, 0), self._task.are_right(logits, labels) & counts


def _class_weights(
    specs: Sequence[RunSpec], datasets: Sequence[Dataset], device: torch.device
) -> Tensor | None:
    """Runs × classes, or None if no run weighs its classes."""
    weights = list(map(class_weights, specs, datasets))
    if all(own is None for own in weights):
        return None
    equal = np.ones(datasets[0].description.outputs, np.float32)
    return torch.from_numpy(np.stack([equal if own is None else own for own in weights])).to(device)


def _joined(arrays: Sequence[NDArray[np.generic]], device: torch.device) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays) if len(arrays) > 1 else arrays[0]).to(device)


def recorded(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Record a step as a CUDA graph, which is cheaper to call. On any device, this runs the step.

    A replay repeats the kernels on the same memory and runs no Python. So `step` must keep all that
    changes in tensors, change them in place, and read no value back to the host.
    """
    if device.type != "cuda":
        step()
        return step
    # Whatever torch sets up on first use must exist before the recording, on the same stream.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UPS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay
