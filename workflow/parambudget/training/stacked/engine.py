"""Many runs of one network, trained as one model with all their data on one device.

All batches have one length, and are padded with examples that do not count. Each run has its own
split, so one may have fewer batches than another. It then sits out the steps after its last.

On the CPU, a run's bits must not depend on its stack. Kernels are chosen by shape, and round what
is left after the last whole vector differently. So the length of a batch follows from `batch_size`
alone there, and fills whole vectors, as do each run's weights.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from parambudget.learners.builders.generic import compute_repeatably
from parambudget.records.datasets import EVALUATION_BATCH, Dataset, Split
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import MLP, RunSpec
from parambudget.records.streams import order_key, shuffled
from parambudget.tasks import task_of
from parambudget.tasks.weights import class_weights
from parambudget.training.loop import Updates, validated
from parambudget.training.stacked.capacity import SCORED_AT_ONCE, in_whole_vectors
from parambudget.training.stacked.mlps import Mlps
from parambudget.training.stacked.modules import Modules
from parambudget.training.stacked.stack import Batch, Layout, Stack, to_host
from parambudget.training.steps import joined, learning_rates

_WARM_UPS = 3
_SCHEDULE = attrgetter("learning_rate", "schedule", "warmup", "final_rate", "epochs")


class Forward(Protocol):
    """The forward pass of a stack."""

    layout: Layout

    def begin_epoch(self, specs: Sequence[RunSpec], number: int) -> None:
        """Start the random streams of the stack's rows."""

    def logits(self, stack: Stack, inputs: Tensor, batch: Batch | None = None) -> Tensor:
        """Map runs × examples × inputs to runs × examples × outputs. Only training has a batch."""


class _Part:
    """One part of each run's data, such as its test part."""

    def __init__(self, splits: Sequence[Split], device: torch.device) -> None:
        whole, starts = joined(splits)
        self._inputs = torch.from_numpy(whole.inputs).to(device)
        self._labels = torch.from_numpy(whole.labels).to(device)
        self._extents = [(n, len(split.labels)) for n, split in zip(starts, splits, strict=True)]

    def select(self, members: Sequence[int]) -> None:
        extents = [self._extents[member] for member in members]
        self.sizes = [size for _, size in extents]
        self._starts, self.ends = torch.tensor(extents, device=self._inputs.device).split(1, dim=1)

    def examples(self, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """Each run's examples with these numbers."""
        rows = self._starts + numbers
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
        compute_repeatably()
        self._specs, self._device, self._task = specs, device, task_of(datasets[0].description)
        self._datasets = datasets
        self._parts = {
            name: _Part([data.parts[name] for data in datasets], device)
            for name in datasets[0].parts
        }
        self._train = self._parts["train"]
        self._all_class_weights = _class_weights(specs, datasets, device)
        # All that decides a run's learning rates.
        self._schedules = [
            (*_SCHEDULE(spec), len(data.train.labels))
            for spec, data in zip(specs, datasets, strict=True)
        ]
        # A CUDA graph has fixed shapes, and not every module can be recorded as one.
        self._is_recorded = specs[0].model == MLP
        kind = Mlps if self._is_recorded else Modules
        self._forward: Forward = kind(specs, datasets[0].description, device)

        self._batch_size, on_gpu = specs[0].batch_size, device.type == "cuda"
        length = in_whole_vectors(self._batch_size)
        if on_gpu or self._is_recorded:
            length = min(self._batch_size, max(len(data.train.labels) for data in datasets))
        self._offsets = torch.arange(length, device=device)
        # torch's fused Adam moves half as much memory, but takes one rate and decay for all runs.
        are_alike = len({*self._schedules}) == len({spec.weight_decay for spec in specs}) == 1
        is_fused = self._is_recorded and are_alike
        self._stack = Stack(specs, states, self._forward.layout, is_fused, device)

        self._rows: list[int] = []  # The member in each row of the stack.
        self.select(range(len(specs)))
        self._step: Callable[[], None] = self._take_a_step
        if self._is_recorded:
            self._step = recorded(self._take_a_step, device)
            self._stack.load(states)

    def select(self, members: Sequence[int]) -> None:
        """A recorded stack trains on as a whole, and any other drops the runs that are left out."""
        rows = list(range(len(self._specs)) if self._is_recorded else members)
        if len(rows) == 1 and not self._is_recorded and self._device.type == "cpu":
            rows *= 2  # An axis of length 1 would lead torch to other kernels.
        if rows != self._rows:
            self._arrange(rows)
        self._selected, self._selected_rows = members, [rows.index(member) for member in members]

    def train_epoch(self, number: int) -> list[Updates]:
        specs = [self._specs[member] for member in self._rows]
        self._orders.copy_(self._orders_of(specs, number))
        self._rates.copy_(self._rates_of(number))
        self._forward.begin_epoch(specs, number)
        for counter in (self._batch, self._losses, self._correct):
            counter.zero_()
        with sdpa_kernel(SDPBackend.MATH):  # The fused kernels of attention have no stacked form.
            for _ in range(max(self._batches)):
                self._step()
        running = self._scores(self._losses, self._correct.sum(dim=1), self._train)
        correct = self._correct.to("cpu", copy=True).numpy()
        return [Updates(running[n], correct[n, : self._batches[n]]) for n in self._selected_rows]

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
        return (to_host(outputs[n, : sizes[n]]) for n in self._selected_rows)

    def weights_are_finite(self) -> list[bool]:
        are_finite = self._stack.weights_are_finite()
        return [are_finite[n] for n in self._selected_rows]

    def weights(self, member: int) -> Arrays:
        return self._stack.weights(member)

    def restore(self, member: int, weights: Arrays) -> None:
        self._stack.restore(member, weights)

    def optimizer_state(self, member: int) -> Arrays:
        return self._stack.optimizer_state(member)

    def _arrange(self, rows: list[int]) -> None:
        """Make the tensors that a step works on, with a row for each of these members."""
        self._rows = rows
        self._stack.select(rows)
        for part in self._parts.values():
            part.select(rows)
        weights = self._all_class_weights
        self._class_weights = None if weights is None else weights[rows]
        self._batches = [math.ceil(size / self._batch_size) for size in self._train.sizes]
        zeros = partial(torch.zeros, device=self._device)
        self._batch = zeros(1, dtype=torch.int64)
        self._orders = zeros(len(rows), max(self._train.sizes), dtype=torch.int64)
        self._losses = zeros(len(rows), dtype=torch.float64)
        self._correct = zeros(len(rows), max(self._batches), dtype=torch.int64)
        self._rates = zeros(len(rows), max(self._batches))

    def _orders_of(self, specs: Sequence[RunSpec], epoch: int) -> Tensor:
        keys = torch.tensor([[order_key(spec, epoch)] for spec in specs], device=self._device)
        orders = shuffled(keys, torch.arange(1, max(self._train.sizes) + 1, device=self._device))
        if len(set(self._train.sizes)) == 1:
            return orders
        # A run with fewer examples keeps the same order, with the numbers that it lacks moved last.
        is_lacking = orders >= self._train.ends
        return orders.gather(1, is_lacking.byte().argsort(dim=1, stable=True))

    def _rates_of(self, epoch: int) -> Tensor:
        """Each run's rate in each step, and 0 after its last batch."""
        rows = {}
        for schedule, member in {self._schedules[m]: m for m in self._rows}.items():
            rates = learning_rates(self._specs[member], epoch, examples=schedule[-1])
            rows[schedule] = torch.tensor(rates + [0.0] * (max(self._batches) - len(rates)))
        return torch.stack([rows[self._schedules[member]] for member in self._rows])

    def _take_a_step(self) -> None:
        start = self._batch * self._batch_size
        places, ends = start + self._offsets, self._train.ends.minimum(start + self._batch_size)
        # The padding repeats the last example of a run's batch.
        inputs, labels = self._train.examples(self._orders.gather(1, places.minimum(ends - 1)))
        counts = places < ends
        logits = self._forward.logits(self._stack, inputs, Batch(places, counts))
        losses, right = self._measured(logits, labels, counts)
        weighted = losses
        if self._class_weights is not None:
            weighted = losses * self._class_weights.gather(1, labels)
        means = weighted.sum(dim=1) / counts.sum(dim=1).clamp(min=1)
        is_active = counts[:, :1] if len({*self._batches}) > 1 else None
        self._stack.descend(means, self._rates.index_select(1, self._batch), is_active)
        self._losses += losses.detach().sum(dim=1)
        self._correct.index_copy_(1, self._batch, right.sum(dim=1, keepdim=True))
        # The remainder keeps the warm-up steps of `recorded` within the epoch.
        self._batch.add_(1).remainder_(max(self._batches))

    def _score(self, part: _Part) -> list[Score]:
        losses, correct = torch.zeros_like(self._losses), torch.zeros_like(self._correct[:, 0])
        for logits, labels, counts in self._passes(part):
            own, right = self._measured(logits.double(), labels, counts)
            losses += own.sum(dim=1)
            correct += right.sum(dim=1)
        scores = self._scores(losses, correct, part)
        return [scores[n] for n in self._selected_rows]

    def _scores(self, losses: Tensor, correct: Tensor, part: _Part) -> list[Score]:
        totals = zip(losses.tolist(), correct.tolist(), part.sizes, strict=True)
        return [self._task.mean_score(*total) for total in totals]

    @torch.no_grad()
    def _passes(self, part: _Part) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """The outputs and labels of a part, batch by batch, and which of them count."""
        length = min(EVALUATION_BATCH, max(part.sizes)) if self._is_recorded else SCORED_AT_ONCE
        for start in range(0, max(part.sizes), length):
            numbers = torch.arange(start, start + length, device=self._device)
            inputs, labels = part.examples(numbers.minimum(part.ends - 1))
            with sdpa_kernel(SDPBackend.MATH):
                logits = self._forward.logits(self._stack, inputs)
            yield logits, labels, numbers < part.ends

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
