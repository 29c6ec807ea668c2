"""The weights of many MLPs of one shape, as one tensor with a row for each run."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import layer_norm

from parambudget.learners.builders.mlp import ACTIVATIONS, with_shortcut
from parambudget.learners.mlp import parameter_shapes
from parambudget.records.histories import Arrays, State
from parambudget.records.specs import RunSpec
from parambudget.training.stacked.descent import StackedDescent
from parambudget.training.steps import moments_of

Floats = NDArray[np.float32]


class Stack:
    def __init__(
        self,
        specs: Sequence[RunSpec],
        sizes: tuple[int, ...],
        have_same_rates: bool,
        device: torch.device,
    ) -> None:
        self._specs, self._shapes = specs, parameter_shapes(sizes, specs[0].layer_norm)
        self._counts = [math.prod(shape) for shape in self._shapes.values()]
        self._activation = ACTIVATIONS[specs[0].activation]()
        self._weights = torch.zeros(
            len(specs), sum(self._counts), device=device, requires_grad=True
        )
        self._descent = StackedDescent(specs, self._weights, have_same_rates)

    def logits(self, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        """Map runs × examples × inputs to runs × examples × outputs."""
        spec, parts = self._specs[0], torch.split(self._weights, self._counts, dim=1)
        # A matrix is runs × inputs × outputs, and a vector runs × 1 × outputs.
        tensors = (
            part.view(len(part), -1, shape[0])
            for part, shape in zip(parts, self._shapes.values(), strict=True)
        )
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

    def descend(self, losses: Tensor, rates: Tensor, is_active: Tensor) -> None:
        """Take one step for each run. The summed loss gives each run the gradient of its own."""
        (gradients,) = torch.autograd.grad(losses.sum(), self._weights)
        self._descent.step(gradients, rates, is_active)

    def load(self, states: Sequence[State]) -> None:
        """Load the states in place, since a CUDA graph keeps using the same memory."""
        for tensor in (self._descent.steps, *self._descent.moments.values()):
            tensor.zero_()
        for run, (spec, state) in enumerate(zip(self._specs, states, strict=True)):
            self.restore(run, state.weights)
            if state.optimizer:
                self._descent.steps[run] = float(state.optimizer.get("0.step", 0))
                for name in moments_of(spec):
                    arrays = (state.optimizer[f"{n}.{name}"] for n in range(len(self._shapes)))
                    self._descent.moments[name][run] = _as_a_row(arrays)

    @torch.no_grad()
    def restore(self, run: int, weights: Arrays) -> None:
        self._weights[run] = _as_a_row(weights[name] for name in self._shapes)

    def weights(self, run: int) -> Arrays:
        return dict(zip(self._shapes, self._arrays_in(self._weights[run]), strict=True))

    def optimizer_state(self, run: int) -> Arrays:
        spec = self._specs[run]
        state: Arrays = {}
        for name in moments_of(spec):
            arrays = self._arrays_in(self._descent.moments[name][run])
            state |= {f"{n}.{name}": array for n, array in enumerate(arrays)}
        if spec.optimizer != "sgd":
            steps = to_host(self._descent.steps[run, 0])
            state |= {f"{n}.step": steps.copy() for n in range(len(self._shapes))}
        return state

    def weights_are_finite(self) -> list[bool]:
        return self._weights.isfinite().all(dim=1).tolist()

    def _arrays_in(self, row: Tensor) -> list[Floats]:
        parts = np.split(to_host(row), np.cumsum(self._counts)[:-1])
        shapes = self._shapes.values()
        return [p.reshape(shape[::-1]).T.copy() for p, shape in zip(parts, shapes, strict=True)]


def _as_a_row(arrays: Iterable[Floats]) -> Tensor:
    return torch.from_numpy(np.concatenate([array.T.ravel() for array in arrays]))


def to_host(tensor: Tensor) -> Floats:
    return tensor.detach().to("cpu", copy=True).numpy()
