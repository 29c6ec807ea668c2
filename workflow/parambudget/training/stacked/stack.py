"""The weights and optimiser states of many runs, in tensors with a row for each run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from parambudget.records.histories import Arrays, State
from parambudget.records.specs import RunSpec
from parambudget.training.stacked.capacity import in_whole_vectors
from parambudget.training.stacked.descent import StackedDescent
from parambudget.training.steps import moments_of

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Layout:
    """The tensors of one network, under their names in its stored weights."""

    shapes: Mapping[str, tuple[int, ...]]  # Of those that are trained.
    positions: Sequence[int]  # Their places among all parameters, which name the optimiser's state.
    constants: Sequence[str] = ()  # Buffers and frozen parameters.
    aliases: Mapping[str, str] = field(default_factory=dict)  # A tied tensor's further names.
    is_transposed: bool = False  # True if a row holds each matrix as inputs × outputs.


@dataclass(frozen=True)
class Batch:
    """Where a step of training stands in the epoch."""

    places: Tensor  # Those of its examples in the epoch's order.
    counts: Tensor  # Runs × examples: False for the padding.


@dataclass(frozen=True)
class _Run:
    """One run's rows, which are views of the stack's tensors while the run is among them."""

    trained: dict[str, Tensor]  # The weights, the count of steps, and the optimiser's moments.
    constants: dict[str, Tensor]


class Stack:
    def __init__(
        self,
        specs: Sequence[RunSpec],
        states: Sequence[State],
        layout: Layout,
        is_fused: bool,
        device: torch.device,
    ) -> None:
        self._specs, self._layout, self._is_fused = specs, layout, is_fused
        counts = [math.prod(shape) for shape in layout.shapes.values()]
        # Zeros follow each tensor, so that it lies alike in every row. They stay zero.
        self._lengths = [n for count in counts for n in (count, in_whole_vectors(count) - count)]
        moments = {name for spec in specs for name in moments_of(spec)}
        sizes = {"step": 1} | dict.fromkeys(["weights", *moments], sum(self._lengths))
        blank = {name: torch.zeros(size, device=device) for name, size in sizes.items()}
        self._runs = [
            _Run(blank, {n: torch.tensor(state.weights[n]).to(device) for n in layout.constants})
            for state in states
        ]
        self._members: Sequence[int] = ()
        self.select(range(len(specs)))
        self.load(states)

    def select(self, members: Sequence[int]) -> None:
        """Make new tensors with a row for each of these. A repeated member's first row counts."""
        for member in {*self._members} - {*members}:  # Its views would keep the old tensors alive.
            run = self._runs[member]
            self._runs[member] = _Run(_copied(run.trained), _copied(run.constants))
        trained = _stacked([self._runs[member].trained for member in members])
        self.constants = _stacked([self._runs[member].constants for member in members])
        for member in members:
            row = members.index(member)
            self._runs[member] = _Run(_row(trained, row), _row(self.constants, row))
        self._members, self._weights = members, trained.pop("weights")
        self._gradients = torch.zeros_like(self._weights)
        # Each tensor has the runs along a first axis, and is a view of their rows.
        self.trained = {
            name: view.detach().requires_grad_()
            for name, view in self._views(self._weights).items()
        }
        self._parts_of_gradients = list(self._views(self._gradients).values())
        specs, steps = [self._specs[member] for member in members], trained.pop("step")
        self._descent = StackedDescent(specs, self._weights, steps, trained, self._is_fused)

    def descend(self, losses: Tensor, rates: Tensor, is_active: Tensor | None) -> None:
        """Take one step for each run. The summed loss gives each run the gradient of its own."""
        gradients = torch.autograd.grad(losses.sum(), list(self.trained.values()))
        for part, own in zip(self._parts_of_gradients, gradients, strict=True):
            part.copy_(own)
        self._descent.step(self._gradients, rates, is_active)

    def load(self, states: Sequence[State]) -> None:
        """Load the states in place, since a CUDA graph keeps using the same memory."""
        positions = self._layout.positions
        for member, (spec, state) in enumerate(zip(self._specs, states, strict=True)):
            rows = self._runs[member].trained
            for row in rows.values():
                row.zero_()
            self.restore(member, state.weights)
            if state.optimizer:
                rows["step"].fill_(float(state.optimizer.get(f"{positions[0]}.step", 0)))
                for name in moments_of(spec):
                    rows[name].copy_(
                        self._joined(state.optimizer[f"{n}.{name}"] for n in positions)
                    )

    def restore(self, member: int, weights: Arrays) -> None:
        row = self._joined(weights[name] for name in self._layout.shapes)
        self._runs[member].trained["weights"].copy_(row)

    def weights(self, member: int) -> Arrays:
        run, layout = self._runs[member], self._layout
        arrays = dict(zip(layout.shapes, self._arrays_in(run.trained["weights"]), strict=True))
        arrays |= {name: to_host(tensor) for name, tensor in run.constants.items()}
        return arrays | {alias: arrays[name].copy() for alias, name in layout.aliases.items()}

    def optimizer_state(self, member: int) -> Arrays:
        spec, rows = self._specs[member], self._runs[member].trained
        state: Arrays = {}
        for name in moments_of(spec):
            arrays = zip(self._layout.positions, self._arrays_in(rows[name]), strict=True)
            state |= {f"{n}.{name}": array for n, array in arrays}
        if spec.optimizer != "sgd":
            steps = to_host(rows["step"][0])
            state |= {f"{n}.step": steps.copy() for n in self._layout.positions}
        return state

    def weights_are_finite(self) -> list[bool]:
        return self._weights.isfinite().all(dim=1).tolist()

    def _views(self, rows: Tensor) -> dict[str, Tensor]:
        parts = rows.split_with_sizes(self._lengths, dim=1)[::2]
        order = -1 if self._layout.is_transposed else 1
        return {
            name: part.view(len(rows), *shape[::order])
            for part, (name, shape) in zip(parts, self._layout.shapes.items(), strict=True)
        }

    def _joined(self, arrays: Iterable[Floats]) -> Tensor:
        parts: list[Floats] = []
        for array, gap in zip(arrays, self._lengths[1::2], strict=True):
            parts += [array.ravel(self._order), np.zeros(gap, np.float32)]
        return torch.from_numpy(np.concatenate(parts))

    def _arrays_in(self, row: Tensor) -> list[Floats]:
        parts = np.split(to_host(row), np.cumsum(self._lengths)[:-1])[::2]
        shaped = zip(parts, self._layout.shapes.values(), strict=True)
        return [part.reshape(shape, order=self._order).copy() for part, shape in shaped]

    @property
    def _order(self) -> Literal["C", "F"]:
        return "F" if self._layout.is_transposed else "C"


def _stacked(runs: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.stack([run[name] for run in runs]) for name in runs[0]}


def _row(tensors: dict[str, Tensor], row: int) -> dict[str, Tensor]:
    return {name: tensor[row] for name, tensor in tensors.items()}


def _copied(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in tensors.items()}


def to_host(tensor: Tensor) -> Floats:
    return tensor.detach().to("cpu", copy=True).numpy()
