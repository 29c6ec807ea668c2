"""Backpropagation through an MLP, written out."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from parambudget.learners.mlp import layer_sizes, parameter_shapes
from parambudget.records.datasets import EVALUATION_BATCH, Dataset
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key, order_key
from parambudget.tasks import task_of
from parambudget.training.fast.activations import cross_entropy, squared_error
from parambudget.training.fast.buffer import Buffer, Floats, aligned_zeros
from parambudget.training.fast.inputs import Inputs, as_inputs
from parambudget.training.fast.layers import Draw, add_row, add_to, hidden_layer, stream
from parambudget.training.fast.optimizers import OPTIMIZERS
from parambudget.training.loop import Updates
from parambudget.training.steps import class_weights, learning_rates

Labels = NDArray[Any]
Examples = NDArray[np.intp]

# Each gives a batch's summed loss and right answers, and turns its outputs into their gradient.
_LOSSES: dict[str, Callable[[Floats, Labels], tuple[float, int]]] = {
    "cross-entropy": cross_entropy,
    "squared error": squared_error,
}
# A run may overflow. The loop finds that out from its losses and weights.
_silently = np.errstate(all="ignore")
# The controller is made once, since finding the BLAS libraries takes longer than a small epoch.
_thread_pools = cache(ThreadpoolController)


class FastEngine:
    def __init__(self, spec: RunSpec, state: State, data: Dataset) -> None:
        # The order of a sum depends on the number of threads, and with it the last bits.
        _thread_pools().limit(limits=1, user_api="blas")
        sizes = layer_sizes(spec, data.description)
        self._spec, self._names = spec, list(parameter_shapes(sizes, spec.layer_norm))
        self._task = task_of(data.description)
        self._loss = _LOSSES[self._task.loss]
        self._optimizer = OPTIMIZERS[spec.optimizer](spec, sizes, state.optimizer)
        self._weights, self._gradients = (Buffer(sizes, spec.layer_norm) for _ in range(2))
        self.restore(0, state.weights)
        self._parts = {
            n: (as_inputs(p.inputs), np.asarray(p.labels)) for n, p in data.parts.items()
        }
        self._class_weights = class_weights(spec, data)

        rows = max(EVALUATION_BATCH, min(spec.batch_size, len(data.train.labels)))
        widths = [len(layer.bias) for layer in self._weights.layers]
        self._outputs = [aligned_zeros(rows * n).reshape(rows, n) for n in widths]
        self._deltas = [aligned_zeros(rows * n).reshape(rows, n) for n in widths[:-1]]
        self._ones = np.ones(rows, np.float32)
        views = zip(self._weights.layers[:-1], self._gradients.layers, strict=False)
        self._hidden = [hidden_layer(spec, n, *own, rows) for n, own in enumerate(views)]
        self._sliced: dict[int, tuple[list[Floats], list[Floats], Floats]] = {}
        self._draw: Draw = (0, 0)
        self._rates: Iterator[float] = iter(())

    def select(self, members: Sequence[int]) -> None:
        """It has just one."""

    @_silently
    def train_epoch(self, number: int) -> list[Updates]:
        inputs, labels = self._parts["train"]
        self._rates = iter(learning_rates(self._spec, number, len(labels)))
        order = stream(order_key(self._spec, number), len(labels)).argsort()
        batches = _batches(order, self._spec.batch_size)
        self._draw = (dropout_key(self._spec, number) if self._spec.dropout else 0, 0)
        return [Updates(*self._scored(self._step, inputs, labels, batches))]

    def score_train(self) -> list[Score]:
        return [self._score(*self._parts["train"])]

    def score_test(self) -> list[Score]:
        return [self._score(*self._parts["test"])]

    @_silently
    def outputs(self, part: str) -> Iterator[Floats]:
        inputs, labels = self._parts[part]
        batches = _batches(np.arange(len(labels)), EVALUATION_BATCH)
        outputs = [self._forward(inputs.rows(batch), len(batch))[-1].copy() for batch in batches]
        return iter([np.concatenate(outputs)])

    def weights_are_finite(self) -> list[bool]:
        return [bool(np.isfinite(self._weights.flat).all())]

    def weights(self, member: int) -> Arrays:
        return dict(zip(self._names, self._weights.read(), strict=True))

    def restore(self, member: int, weights: Arrays) -> None:
        self._weights.write([weights[name] for name in self._names])

    def optimizer_state(self, member: int) -> Arrays:
        return self._optimizer.state()

    def _buffers_for(self, size: int) -> tuple[list[Floats], list[Floats], Floats]:
        """The outputs, deltas and ones for a batch. Slicing them anew would slow a small step."""
        if size not in self._sliced:
            outputs, deltas = ([b[:size] for b in own] for own in (self._outputs, self._deltas))
            self._sliced[size] = outputs, deltas, self._ones[:size]
        return self._sliced[size]

    def _forward(self, batch: Inputs, size: int, draw: Draw | None = None) -> list[Floats]:
        """Each layer's outputs, the last being the logits. The next call overwrites them."""
        layers, outputs = self._weights.layers, self._buffers_for(size)[0]
        batch.times(layers[0].weight, outputs[0])
        for i, hidden in enumerate(self._hidden):
            hidden.forward(outputs[i], outputs[i - 1], draw)
            outputs[i].dot(layers[i + 1].weight, outputs[i + 1])
        add_row(outputs[-1], layers[-1].bias)
        return outputs

    def _step(self, batch: Inputs, labels: Labels) -> tuple[float, int]:
        layers, gradients, size = self._weights.layers, self._gradients.layers, len(labels)
        _, deltas, ones = self._buffers_for(size)
        outputs = self._forward(batch, size, self._draw)
        self._draw = (self._draw[0], self._draw[1] + size)
        # The loss's gradient with respect to a layer's sums, from the last layer to the first.
        delta, carried = outputs[-1], None
        totals = self._loss(delta, labels)
        if self._class_weights is not None:
            delta *= self._class_weights.take(labels)[:, None]
        for i in range(len(layers) - 1, 0, -1):
            outputs[i - 1].T.dot(delta, gradients[i].weight)
            ones.dot(delta, gradients[i].bias)
            delta = delta.dot(layers[i].weight.T, deltas[i - 1])
            if carried is not None:
                add_to(delta, carried, carried.shape[1])
            carried = self._hidden[i - 1].backward(delta, outputs[i - 1])
        batch.transposed().times(delta, gradients[0].weight)
        ones.dot(delta, gradients[0].bias)
        self._optimizer.step(self._weights.flat, self._gradients.flat, next(self._rates))
        return totals

    @_silently
    def _score(self, inputs: Inputs, labels: Labels) -> Score:
        def measure(batch: Inputs, labels: Labels) -> tuple[float, int]:
            return self._loss(self._forward(batch, len(labels))[-1], labels)

        parts = _batches(np.arange(len(labels)), EVALUATION_BATCH)
        return self._scored(measure, inputs, labels, parts)[0]

    def _scored(
        self,
        measure: Callable[[Inputs, Labels], tuple[float, int]],
        inputs: Inputs,
        labels: Labels,
        batches: list[Examples],
    ) -> tuple[Score, NDArray[np.int64]]:
        """The score over all the batches, and the number of right answers in each."""
        totals = [measure(inputs.rows(batch), labels.take(batch)) for batch in batches]
        losses, correct = zip(*totals, strict=True)
        score = self._task.mean_score(sum(losses), sum(correct), len(labels))
        return score, np.array(correct)


def _batches(order: Examples, size: int) -> list[Examples]:
    return [order[start : start + size] for start in range(0, len(order), size)]
