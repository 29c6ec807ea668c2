"""PyTorch's optimisers in their functional form, for the reference engine.

Their classes give the same bits, but import torch's compiler, which takes seconds, and their
update of a small network takes half as long again.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from parambudget.learners.builders.generic import on_the_host
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec

_State = dict[str, Tensor]


def _clip(gradients: list[Tensor], most: float) -> None:
    """As `clip_grad_norm_` does, which takes no sparse gradients."""
    dense = [each.coalesce().values() if each.is_sparse else each for each in gradients]
    factor = most / (float(torch.nn.utils.get_total_norm(dense)) + 1e-6)
    for gradient in gradients if factor < 1 else ():
        gradient.mul_(factor)


class Descent:
    def __init__(self, spec: RunSpec, parameters: Iterable[Tensor], state: Arrays) -> None:
        self._spec, self._parameters = spec, list(parameters)
        self._states: dict[int, _State] = defaultdict(dict)
        for key, array in state.items():
            position, name = key.split(".")
            device = "cpu" if name == "step" else self._parameters[int(position)].device
            self._states[int(position)][name] = torch.tensor(array, device=device)

    def zero_grad(self) -> None:
        for tensor in self._parameters:
            tensor.grad = None

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the parameters that have a gradient."""
        reached = [
            (tensor, tensor.grad, self._states[position])
            for position, tensor in enumerate(self._parameters)
            if tensor.grad is not None
        ]
        if self._spec.clip:
            _clip([gradient for _, gradient, _ in reached], self._spec.clip)
        by_decay = defaultdict(list)
        for each in reached:
            # By convention, a language model's gains and biases do not decay.
            is_spared = self._spec.model.context and each[0].dim() < 2
            by_decay[0.0 if is_spared else self._spec.weight_decay].append(each)
        update = self._sgd if self._spec.optimizer == "sgd" else self._adam
        for decay, group in by_decay.items():
            tensors, gradients, states = map(list, zip(*group, strict=True))
            update(tensors, gradients, states, rate, decay)

    def state(self) -> Arrays:
        states = self._states.items()
        return on_the_host({f"{n}.{name}": t for n, own in states for name, t in own.items()})

    def _sgd(
        self,
        tensors: list[Tensor],
        gradients: list[Tensor],
        states: list[_State],
        rate: float,
        decay: float,
    ) -> None:
        velocities = [state.get("momentum_buffer") for state in states]
        sgd(
            tensors,
            gradients,
            velocities,
            has_sparse_grad=any(gradient.is_sparse for gradient in gradients),
            foreach=True,
            weight_decay=decay,
            momentum=self._spec.momentum,
            lr=rate,
            dampening=0,
            nesterov=False,
            maximize=False,
        )
        for state, velocity in zip(states, velocities, strict=True):
            if velocity is not None:
                state["momentum_buffer"] = velocity

    def _adam(
        self,
        tensors: list[Tensor],
        gradients: list[Tensor],
        states: list[_State],
        rate: float,
        decay: float,
    ) -> None:
        if any(gradient.is_sparse for gradient in gradients):
            raise RuntimeError("Adam takes no sparse gradients. Use `optimizer: sgd`.")
        for tensor, state in zip(tensors, states, strict=True):
            if not state:
                state["step"] = torch.tensor(0, dtype=torch.float32)
                state["exp_avg"] = torch.zeros_like(tensor)
                state["exp_avg_sq"] = torch.zeros_like(tensor)
        # For complex numbers, `foreach` would round the weight decay differently.
        are_real = not any(tensor.is_complex() for tensor in tensors)
        # The fused kernel is quicker, but would change the last bits of the other tasks' runs.
        is_fused = bool(self._spec.model.context) and are_real
        is_fused = is_fused and all(t.is_cpu and t.is_contiguous() for t in (*tensors, *gradients))
        adam(
            tensors,
            gradients,
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            foreach=are_real and not is_fused,
            fused=is_fused,
            decoupled_weight_decay=self._spec.optimizer == "adamw",
            amsgrad=False,
            beta1=0.9,
            beta2=self._spec.beta2,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
