"""Backpropagation through an MLP, written out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from parambudget.networks.mlp import layer_sizes, parameter_shapes
from parambudget.records.datasets import EVALUATION_BATCH, Dataset
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.records.streams import batch_order
from parambudget.training.fast.activations import ACTIVATIONS, cross_entropy, squared_error
from parambudget.training.fast.buffer import Buffer, Floats, aligned_zeros
from parambudget.training.fast.inputs import Inputs, as_inputs
from parambudget.training.fast.optimizers import OPTIMIZERS
from parambudget.training.loop import Updates, mean_score

Labels = NDArray[Any]
Examples = NDArray[np.intp]

# A run may overflow. The loop finds that out from its losses and weights.
_silently = np.errstate(all="ignore")


class FastEngine:
    def __init__(self, spec: RunSpec, state: State, data: Dataset) -> None:
        # The order of a sum depends on the number of threads, and with it the last bits.
        threadpool_limits(1, "blas")
        sizes = layer_sizes(spec, data.description)
        self._spec, self._names = spec, list(parameter_shapes(sizes))
        self._activation = ACTIVATIONS[spec.activation]
        self._description = data.description
        self._loss: Callable[[Floats, Labels], tuple[float, int]] = (
            squared_error if data.description.target else cross_entropy
        )
        self._optimizer = OPTIMIZERS[spec.optimizer](spec, sizes, state.optimizer)
        self._weights, self._gradients = Buffer(sizes), Buffer(sizes)
        self._weights.write([state.weights[name] for name in self._names])
        self._train = as_inputs(data.train.inputs), np.asarray(data.train.labels)
        self._test = as_inputs(data.test.inputs), np.asarray(data.test.labels)

        rows = max(EVALUATION_BATCH, min(spec.batch_size, len(data.train.labels)))
        widths = [len(layer.bias) for layer in self._weights.layers]
        self._outputs = [aligned_zeros(rows * n).reshape(rows, n) for n in widths]
        self._deltas = [aligned_zeros(rows * n).reshape(rows, n) for n in widths[:-1]]
        self._ones = np.ones(rows, np.float32)

    @_silently
    def train_epoch(self, number: int) -> list[Updates]:
        inputs, labels = self._train
        order = batch_order(self._spec, number, len(labels))
        batches = _batches(order, self._spec.batch_size)
        return [Updates(*self._scored(self._step, inputs, labels, batches))]

    def score_train(self) -> list[Score]:
        return [self._score(*self._train)]

    def score_test(self) -> list[Score]:
        return [self._score(*self._test)]

    @_silently
    def predict_test(self) -> list[Labels]:
        inputs, labels = self._test
        parts = _batches(np.arange(len(labels)), EVALUATION_BATCH)
        outputs = (self._forward(inputs.rows(part), len(part))[-1] for part in parts)
        regression = self._description.target
        return [np.concatenate([o[:, 0].copy() if regression else o.argmax(1) for o in outputs])]

    def weights_are_finite(self) -> list[bool]:
        return [bool(np.isfinite(self._weights.flat).all())]

    def weights(self, member: int) -> Arrays:
        return dict(zip(self._names, self._weights.read(), strict=True))

    def optimizer_state(self, member: int) -> Arrays:
        return self._optimizer.state()

    def _forward(self, batch: Inputs, size: int) -> list[Floats]:
        """Each layer's outputs, the last being the logits. The next call overwrites them."""
        layers, outputs = self._weights.layers, [output[:size] for output in self._outputs]
        batch.times(layers[0].weight, out=outputs[0])
        for i in range(1, len(layers)):
            self._activation.forward(outputs[i - 1], layers[i - 1].bias)
            np.matmul(outputs[i - 1], layers[i].weight, out=outputs[i])
        outputs[-1] += layers[-1].bias
        return outputs

    def _step(self, batch: Inputs, labels: Labels) -> tuple[float, int]:
        layers, gradients, size = self._weights.layers, self._gradients.layers, len(labels)
        outputs, ones = self._forward(batch, size), self._ones[:size]
        # The loss's gradient with respect to a layer's sums, from the last layer to the first.
        delta = outputs[-1]
        totals = self._loss(delta, labels)
        for i in reversed(range(1, len(layers))):
            np.matmul(outputs[i - 1].T, delta, out=gradients[i].weight)
            np.matmul(ones, delta, out=gradients[i].bias)
            delta = np.matmul(delta, layers[i].weight.T, out=self._deltas[i - 1][:size])
            self._activation.backward(delta, outputs[i - 1])
        batch.transposed().times(delta, out=gradients[0].weight)
        np.matmul(ones, delta, out=gradients[0].bias)
        self._optimizer.step(self._weights.flat, self._gradients.flat)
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
        totals = [measure(inputs.rows(batch), labels[batch]) for batch in batches]
        losses, correct = zip(*totals, strict=True)
        score = mean_score(sum(losses), sum(correct), len(labels), self._description)
        return score, np.array(correct)


def _batches(order: Examples, size: int) -> list[Examples]:
    return [order[start : start + size] for start in range(0, len(order), size)]
