"""The optimisers for a stack, in which each run has its own rate, weight decay and momentum."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

from parambudget.records.specs import RunSpec
from parambudget.training.stacked.capacity import VECTOR

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


class StackedDescent:
    """PyTorch's updates, on weights of shape runs × parameters. Settings have shape runs × 1."""

    def __init__(
        self,
        specs: Sequence[RunSpec],
        weights: Tensor,
        steps: Tensor,
        moments: dict[str, Tensor],
        is_fused: bool,
    ) -> None:
        self._specs, self._is_fused = specs, is_fused
        self._weights, self._steps, self._moments = weights, steps, moments
        self._decay = weights.new_tensor([[spec.weight_decay] for spec in specs])
        self._momentum = weights.new_tensor([[spec.momentum] for spec in specs])
        self._has_decay = any(spec.weight_decay for spec in specs)
        self._all = torch.ones_like(steps)
        # Repeated to fill whole vectors, so that every run's powers are rounded alike.
        self._log_betas = weights.new_tensor([math.log(_BETA_1), math.log(_BETA_2)] * (VECTOR // 2))

    @torch.no_grad()
    def step(self, gradients: Tensor, rates: Tensor, is_active: Tensor | None) -> None:
        """Update the active runs, or all. The others have ended their epoch, and have rate 0."""
        optimizer, active = self._specs[0].optimizer, self._all
        if is_active is not None:
            gradients, active = gradients.masked_fill(~is_active, 0), is_active.float()
        if optimizer != "sgd" and self._is_fused:
            self._fused_adam(gradients, rates[0, 0])
        else:
            if self._has_decay and optimizer == "adamw":
                self._weights.mul_(1 - rates * self._decay)
            elif self._has_decay:
                gradients = gradients.addcmul(self._weights, self._decay * active)
            direction = self._sgd if optimizer == "sgd" else self._adam
            self._weights.sub_(direction(gradients, active) * rates)
        self._steps += active

    def _sgd(self, gradients: Tensor, active: Tensor) -> Tensor:
        if not self._moments:
            return gradients
        velocity = self._moments["momentum_buffer"]
        return velocity.mul_(active * self._momentum + (1 - active)).add_(gradients)

    def _adam(self, gradients: Tensor, active: Tensor) -> Tensor:
        """Kingma and Ba (2015), Algorithm 1."""
        mean = self._moments["exp_avg"].lerp_(gradients, active * (1 - _BETA_1))
        share = active * (1 - _BETA_2)
        square = self._moments["exp_avg_sq"].mul_(1 - share).addcmul_(gradients * share, gradients)
        # 1 − β^t, without the cancellation that single precision would suffer.
        corrections = -torch.expm1((self._steps + 1) * self._log_betas)
        first, root_of_second = corrections[:, :1], corrections.sqrt()[:, 1:2]
        return mean / square.sqrt().mul_(first / root_of_second).add_(first * _EPSILON)

    def _fused_adam(self, gradients: Tensor, rate: Tensor) -> None:
        adam(
            [self._weights],
            [gradients],
            exp_avgs=[self._moments["exp_avg"]],
            exp_avg_sqs=[self._moments["exp_avg_sq"]],
            max_exp_avg_sqs=[],
            state_steps=[self._steps[0, 0].clone()],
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
