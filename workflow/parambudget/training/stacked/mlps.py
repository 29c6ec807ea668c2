"""The forward pass of a stack of MLPs, written out so that a CUDA graph can record it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from parambudget.learners.builders.mlp import ACTIVATIONS, dropout_factors, with_shortcut
from parambudget.learners.mlp import layer_sizes, parameter_shapes
from parambudget.records.datasets import Description
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key
from parambudget.training.stacked.stack import Batch, Layout, Stack


class Mlps:
    def __init__(self, specs: Sequence[RunSpec], data: Description, device: torch.device) -> None:
        self._specs, self._activation = specs, ACTIVATIONS[specs[0].activation]()
        shapes = parameter_shapes(layer_sizes(specs[0], data), specs[0].layer_norm)
        self.layout = Layout(shapes, range(len(shapes)), is_transposed=True)
        rates = [[[spec.dropout]] for spec in specs]
        self._dropout = torch.tensor(rates, dtype=torch.float64, device=device)
        self._dropout_keys = torch.zeros(len(specs), 1, 1, dtype=torch.int64, device=device)

    def begin_epoch(self, specs: Sequence[RunSpec], number: int) -> None:
        self._dropout_keys.copy_(torch.tensor([[[dropout_key(spec, number)]] for spec in specs]))

    def logits(self, stack: Stack, inputs: Tensor, batch: Batch | None = None) -> Tensor:
        spec = self._specs[0]
        dropout: tuple[Tensor, ...] = ()
        if batch and any(own.dropout for own in self._specs):
            dropout = dropout_factors(spec.widths, self._dropout, self._dropout_keys, batch.places)
        # A matrix is runs × inputs × outputs, and a vector runs × 1 × outputs.
        tensors = (t if t.dim() == 3 else t[:, None] for t in stack.trained.values())
        values = inputs
        for layer, width in enumerate(spec.widths):
            weight, bias = next(tensors), next(tensors)
            outputs = torch.baddbmm(bias, values, weight)
            if spec.layer_norm:
                gain, shift = next(tensors), next(tensors)
                outputs = layer_norm(outputs, (width,)) * gain + shift
            outputs = self._activation(outputs)
            if dropout:
                outputs = outputs * dropout[layer]
            values = with_shortcut(outputs, values) if layer and spec.residual else outputs
        weight, bias = tensors
        return torch.baddbmm(bias, values, weight)
