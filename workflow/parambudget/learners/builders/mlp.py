"""The MLP as a torch module."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from parambudget.learners.mlp import layer_sizes
from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.records.streams import DRAW_BITS, dropout_draws

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "gelu": nn.GELU,
}


class StreamDropout(nn.Dropout):
    """Dropout that is the same in every engine. The engine sets `factors` before each step."""

    factors: Tensor | None = None

    def forward(self, input: Tensor) -> Tensor:
        if self.training and self.factors is not None:
            return input * self.factors
        return super().forward(input)


class ResidualSequential(nn.Sequential):
    """An MLP with a shortcut around each hidden layer after the first."""

    def forward(self, input: Tensor) -> Tensor:
        modules, values = list(self), input
        for position in range(0, len(modules) - 1, 2):
            outputs = modules[position + 1](modules[position](values))
            values = with_shortcut(outputs, values) if position else outputs
        logits: Tensor = modules[-1](values)
        return logits


def with_shortcut(outputs: Tensor, inputs: Tensor) -> Tensor:
    """Add the inputs, cut or padded with zeros to fit, so that a shortcut has no parameters."""
    return outputs + nn.functional.pad(inputs, (0, outputs.shape[-1] - inputs.shape[-1]))


def dropout_factors(
    widths: tuple[int, ...], rate: Tensor, key: Tensor, places: Tensor
) -> tuple[Tensor, ...]:
    """The dropout mask of each hidden layer: 0 for a dropped unit, and else 1 / (1 − rate).

    `places` are the positions of a batch's examples in the epoch's order. `rate` is in double
    precision. Like `key`, it may hold a value for each run of a stack.
    """
    draws = dropout_draws(key, places, torch.arange(sum(widths), device=places.device))
    kept = draws >= (rate * 2**DRAW_BITS).long()
    return tuple(torch.split(kept / (1 - rate).float(), list(widths), dim=-1))


def build_network(spec: RunSpec, data: Description, weights: Arrays) -> nn.Sequential:
    layers: list[nn.Module] = []
    for fan_in, fan_out in pairwise(layer_sizes(spec, data)):
        # The "meta" device draws no weights, and so leaves torch's global generator alone.
        layers += [nn.Linear(fan_in, fan_out, device="meta"), _after_linear(spec, fan_out)]
    kind = ResidualSequential if spec.residual else nn.Sequential
    network = kind(*layers[:-1])
    network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()}, assign=True)
    return network


def _after_linear(spec: RunSpec, width: int) -> nn.Module:
    parts: OrderedDict[str, nn.Module] = OrderedDict()
    if spec.layer_norm:
        parts["norm"] = nn.LayerNorm(width, device="meta")
    parts["activation"] = ACTIVATIONS[spec.activation]()
    if spec.dropout:
        parts["dropout"] = StreamDropout(spec.dropout)
    return nn.Sequential(parts) if len(parts) > 1 else parts["activation"]
