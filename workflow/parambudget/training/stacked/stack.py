"""Many MLPs of one shape as one model, with their optimiser. A tensor's first axis is the run."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import layer_norm

from parambudget.networks.builders.mlp import ACTIVATIONS, with_shortcut
from parambudget.networks.mlp import parameter_shapes
from parambudget.records.histories import Arrays, State
from parambudget.records.specs import RunSpec
from parambudget.training.reference import make_optimizer


class Stack:
    def __init__(
        self, spec: RunSpec, sizes: tuple[int, ...], runs: int, device: torch.device
    ) -> None:
        self._spec, self._shapes = spec, parameter_shapes(sizes, spec.layer_norm)
        self._activation = ACTIVATIONS[spec.activation]()
        # A matrix is runs × inputs × outputs, and a vector runs × 1 × outputs.
        self._tensors = [
            torch.zeros(runs, *(*shape, 1)[1::-1], device=device, requires_grad=True)
            for shape in self._shapes.values()
        ]
        # Each entry is updated from its own gradient alone, so one optimiser keeps the runs apart.
        self._optimizer = make_optimizer(spec, self._tensors, for_a_graph=True)

    def logits(self, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        """From runs × examples × inputs to runs × examples × outputs."""
        values, pairs = inputs, zip(self._tensors[::2], self._tensors[1::2], strict=True)
        for layer, width in enumerate(self._spec.widths):
            weight, bias = next(pairs)
            outputs = torch.baddbmm(bias, values, weight)
            if self._spec.layer_norm:
                gain, shift = next(pairs)
                outputs = layer_norm(outputs, (width,)) * gain + shift
            outputs = self._activation(outputs)
            if dropout:
                outputs = outputs * dropout[layer]
            values = with_shortcut(outputs, values) if layer and self._spec.residual else outputs
        weight, bias = next(pairs)
        return torch.baddbmm(bias, values, weight)

    def descend(self, losses: Tensor) -> None:
        """One step on each run's own loss: no other term of the sum depends on its weights."""
        losses.sum().backward()
        self._optimizer.step()
        self._optimizer.zero_grad()

    @torch.no_grad()
    def load(self, states: Sequence[State]) -> None:
        """Load the states in place. A step must come first, to make the optimiser's tensors."""
        for position, (name, tensor) in enumerate(zip(self._shapes, self._tensors, strict=True)):
            _fill(tensor, [state.weights[name] for state in states])
            for kind, kept in self._optimizer.state[tensor].items():
                key = f"{position}.{kind}"
                if not states[0].optimizer:
                    kept.zero_()
                elif kind == "step":
                    kept.fill_(float(states[0].optimizer[key]))
                else:
                    _fill(kept, [state.optimizer[key] for state in states])

    def weights(self, run: int) -> Arrays:
        named = zip(self._shapes.items(), self._tensors, strict=True)
        return {name: _of_run(tensor, run, shape) for (name, shape), tensor in named}

    def optimizer_state(self, run: int) -> Arrays:
        state = {}
        for position, shape in enumerate(self._shapes.values()):
            for kind, kept in self._optimizer.state[self._tensors[position]].items():
                array = _to_host(kept) if kind == "step" else _of_run(kept, run, shape)
                state[f"{position}.{kind}"] = array
        return state

    def weights_are_finite(self) -> list[bool]:
        finite = torch.stack([tensor.isfinite().flatten(1).all(dim=1) for tensor in self._tensors])
        return finite.all(dim=0).tolist()


def _fill(stacked: Tensor, arrays: Sequence[NDArray[np.float32]]) -> None:
    stacked.mT.copy_(torch.from_numpy(np.stack(arrays)).view(stacked.mT.shape))


def _of_run(stacked: Tensor, run: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
    return _to_host(stacked[run].T.contiguous()).reshape(shape)


def _to_host(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.detach().to("cpu", copy=True).numpy()
