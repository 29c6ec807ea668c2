"""The kernel for a large network, which trains alone, with the matrix products of BLAS."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from parambudget.records.datasets import EVALUATION_BATCH
from parambudget.records.specs import RunSpec
from parambudget.training.fast.buffer import Floats, Layout, aligned_zeros, whole_vectors
from parambudget.training.fast.draws import Rows
from parambudget.training.fast.inputs import Inputs, as_inputs
from parambudget.training.fast.kernel import Block, Doubles, Numbers
from parambudget.training.fast.layers import Draw, Hidden, LayerViews, add_row, add_to
from parambudget.training.fast.losses import measure

# The controller is made once, since finding the BLAS libraries takes longer than a small epoch.
_thread_pools = cache(ThreadpoolController)


class Matrices:
    lanes = 1

    def __init__(
        self,
        spec: RunSpec,
        sizes: tuple[int, ...],
        loss: int,
        inputs: Mapping[str, Floats],
        labels: Floats,
    ) -> None:
        # The order of a sum depends on the number of threads, and with it the last bits.
        _thread_pools().limit(limits=1, user_api="blas")
        # The product with sparse inputs is much faster if the first layer has whole vectors.
        widths = whole_vectors(sizes[1]), *sizes[2:]
        self.layout = Layout(sizes, (sizes[0], *widths), spec.layer_norm)
        self._loss, self._labels = loss, labels
        self._inputs = {name: as_inputs(values) for name, values in inputs.items()}
        self._weights: list[LayerViews] = []
        self._flat_gradients = aligned_zeros(self.layout.length, 1)
        self._gradients = self._layers_in(self._flat_gradients)

        batch = min(spec.batch_size, len(labels))
        rows = max(EVALUATION_BATCH, batch)
        self._outputs = [aligned_zeros(rows, width) for width in widths]
        self._deltas = [aligned_zeros(batch, width) for width in widths[:-1]]
        self._ones = np.ones(batch, np.float32)
        self._hidden = [Hidden(spec, n, rows, width) for n, width in enumerate(widths[:-1])]
        self._sliced: dict[int, tuple[list[Floats], list[Floats], Floats]] = {}

    def outputs(self, weights: Floats, part: str, rows: Rows) -> Floats:
        return self._forward(weights, self._inputs[part].rows(rows[:, 0]), len(rows))[-1][..., None]

    def gradients(
        self,
        block: Block,
        rows: Rows,
        start: int,
        counts: Numbers,
        totals: Doubles,
    ) -> Floats:
        batch, (_, deltas, ones) = self._inputs["train"].rows(rows[:, 0]), self._sized(len(rows))
        weights, class_weights, dropout, keys = block
        draw = (keys[0], start, dropout[0]) if dropout[0] else None
        outputs = self._forward(weights, batch, len(rows), draw)
        layers, gradients = self._weights, self._gradients
        # The loss's gradient with respect to a layer's sums, from the last layer to the first.
        delta, carried = outputs[-1], None
        measure(self._loss, delta[..., None], self._labels, rows, counts, class_weights, totals)
        for i in range(len(layers) - 1, 0, -1):
            outputs[i - 1].T.dot(delta, gradients[i].weight)
            ones.dot(delta, gradients[i].bias)
            delta = delta.dot(layers[i].weight.T, deltas[i - 1])
            if carried is not None:
                add_to(delta, carried, carried.shape[1])
            carried = self._hidden[i - 1].backward(delta, layers[i - 1], gradients[i - 1])
        batch.transposed().times(delta, gradients[0].weight)
        ones.dot(delta, gradients[0].bias)
        return self._flat_gradients

    def _layers_in(self, flat: Floats) -> list[LayerViews]:
        layers: list[list[Floats]] = []
        for view in self.layout.views(flat[:, 0]):
            if view.ndim == 2:
                layers.append([])
            layers[-1].append(view)
        return [LayerViews(weight, bias, (*norm,)) for weight, bias, *norm in layers]

    def _sized(self, size: int) -> tuple[list[Floats], list[Floats], Floats]:
        """The outputs, deltas and ones for a batch. Slicing them anew would slow a small step."""
        if size not in self._sliced:
            outputs, deltas = ([b[:size] for b in own] for own in (self._outputs, self._deltas))
            self._sliced[size] = outputs, deltas, self._ones[:size]
        return self._sliced[size]

    def _forward(
        self, weights: Floats, batch: Inputs, size: int, draw: Draw | None = None
    ) -> list[Floats]:
        """Each layer's outputs, the last being the logits. The next call overwrites them."""
        # The weights are those of the one run, and always lie in the same place.
        layers = self._weights = self._weights or self._layers_in(weights)
        outputs = self._sized(size)[0]
        batch.times(layers[0].weight, outputs[0])
        for i, hidden in enumerate(self._hidden):
            hidden.forward(outputs[i], outputs[i - 1], layers[i], draw)
            outputs[i].dot(layers[i + 1].weight, outputs[i + 1])
        add_row(outputs[-1], layers[-1].bias)
        return outputs
