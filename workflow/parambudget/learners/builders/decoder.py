"""A causal transformer over the symbols of a text."""

import math
from typing import cast

import torch
from torch import Tensor, nn

from parambudget.learners.builders.transformer import Block
from parambudget.records.datasets import Description
from parambudget.records.specs import RunSpec
from parambudget.records.streams import initial_values

_SD = 0.02  # of the initial weights, as in GPT-2
_INTO_THE_STREAM = ("attention_output.weight", "feed_forward.4.weight")


class CausalTransformer(nn.Module):
    def __init__(self, spec: RunSpec, symbols: int, context: int) -> None:
        super().__init__()
        (width, *hidden), heads = spec.widths, cast(int, dict(spec.model.options)["heads"])
        self.embedding = nn.Embedding(symbols, width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(Block(spec, width, units, heads) for units in hidden))
        self.norm = nn.LayerNorm(width)

    def forward(self, symbols: Tensor) -> Tensor:
        """Map windows × positions, up to the context, to the scores of each next symbol."""
        tokens = self.embedding(symbols) + self.positions.weight[: symbols.shape[1]]
        return nn.functional.linear(self.norm(self.blocks(tokens)), self.embedding.weight)


@torch.no_grad()
def build(spec: RunSpec, data: Description) -> nn.Module:
    network = CausalTransformer(spec, data.outputs, data.inputs)
    for position, (name, tensor) in enumerate(network.named_parameters()):
        if tensor.dim() > 1:
            # Each block adds twice to the stream, whose size should not grow with the depth.
            additions = 2 * len(network.blocks) if name.endswith(_INTO_THE_STREAM) else 1
            bound = _SD * math.sqrt(3 / additions)
            values = bound * initial_values(spec, position, tensor.numel())
            tensor.copy_(torch.from_numpy(values).view_as(tensor))
        elif name.endswith("bias"):
            tensor.zero_()
    return network
