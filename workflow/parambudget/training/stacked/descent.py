"""The optimisers for a stack, in which each run has its own rate, weight decay and momentum."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

from parambudget.records.specs import RunSpec
from parambudget.training.steps import moments_of

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


class StackedDescent:
    """PyTorch's updates, on weights of shape runs × parameters. Settings have shape runs × 1."""

    def __init__(self, specs: Sequence[RunSpec], weights: Tensor, have_same_rates: bool) -> None:
        self._specs, self._weights = specs, weights
        self._decay = weights.new_tensor([[spec.weight_decay] for spec in specs])
        self._momentum = weights.new_tensor([[spec.momentum] for spec in specs])
        self._has_decay = any(spec.weight_decay for spec in specs)
        # torch's fused Adam moves half as much memory, but takes one rate and decay for all runs.
        self._is_fused = have_same_rates and len({spec.weight_decay for spec in specs}) == 1
        self.steps = weights.new_zeros(len(specs), 1)
        names = {name for spec in specs for name in moments_of(spec)}
        self.moments = {name: torch.zeros_like(weights) for name in names}

    @torch.no_grad()
    def step(self, gradients: Tensor, rates: Tensor, is_active: Tensor) -> None:
        """Update the active runs. The others are through with their epoch, and have a rate of 0."""
        optimizer, active = self._specs[0].optimizer, is_active.float()
        if optimizer != "sgd" and self._is_fused:
            self._fused_adam(gradients, rates[0, 0])
        else:
            if self._has_decay and optimizer == "adamw":
                self._weights.mul_(1 - rates * self._decay)
            elif self._has_decay:
                gradients = gradients.addcmul(self._weights, self._decay * active)
            direction = self._sgd if optimizer == "sgd" else self._adam
            self._weights.addcmul_(direction(gradients, active), -rates)
        self.steps += active

    def _sgd(self, gradients: Tensor, active: Tensor) -> Tensor:
        if not self.moments:
            return gradients
        velocity = self.moments["momentum_buffer"]
        return velocity.mul_(active * self._momentum + (1 - active)).add_(gradients)

    def _adam(self, gradients: Tensor, active: Tensor) -> Tensor:
        """Kingma and Ba (2015), Algorithm 1."""
        mean = self.moments["exp_avg"].lerp_(gradients, active * (1 - _BETA_1))
        square = self.moments["exp_avg_sq"].lerp_(gradients.square(), active * (1 - _BETA_2))
        # 1 − β^t, without the cancellation that single precision would suffer.
        first, second = (-torch.expm1((self.steps + 1) * math.log(b)) for b in (_BETA_1, _BETA_2))
        return mean / torch.addcmul(first * _EPSILON, square.sqrt(), first / second.sqrt())

    def _fused_adam(self, gradients: Tensor, rate: Tensor) -> None:
        adam(
            [self._weights],
            [gradients],
            exp_avgs=[self.moments["exp_avg"]],
            exp_avg_sqs=[self.moments["exp_avg_sq"]],
            max_exp_avg_sqs=[],
            state_steps=[self.steps[0, 0].clone()],
            fused=True,
            capturable=True,
            decoupled_weight_decay=self._specs[0].optimizer == "adamw",
            amsgrad=False,
            beta1=_BETA_1,
            beta2=_BETA_2,
            lr=rate,
            weight_decay=self._specs[0].weight_decay,
            eps=_EPSILON,
            maximize=False,
        )
