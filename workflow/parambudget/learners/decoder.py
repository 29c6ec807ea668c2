"""The transformer of a text: a causal decoder whose output layer is its embedding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from parambudget.data.source import DataSource
from parambudget.learners.budget import checked_budget
from parambudget.learners.interface import Network
from parambudget.learners.transformer import Blocks, PatchTransformer
from parambudget.records.datasets import Description, Grid
from parambudget.records.specs import Counted, Model, RunSpec, Size
from parambudget.study.architectures import Transformer
from parambudget.study.training import Training

if TYPE_CHECKING:
    from torch import nn


class Decoder(PatchTransformer):
    unused_settings = (*PatchTransformer.unused_settings, "init")

    def design(
        self, architecture: Transformer, data: DataSource, training: Training, count: Counted
    ) -> Network:
        heads = architecture.heads
        blocks = CausalBlocks(data.outputs, architecture.depth, heads, count, data.inputs)
        widths = blocks.solve(checked_budget(architecture, blocks.smallest_budget(), data))
        model = Model("transformer", options=(("heads", heads),), context=data.inputs)
        return Network(widths, blocks.size(widths), model)

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        from parambudget.learners.builders.decoder import build

        return build(spec, data)

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            "On a text, a transformer is a causal decoder with learned positions, whose blocks "
            "normalise first and have residual connections. Its output layer is its embedding. As "
            "in GPT-2, its biases start at 0, and its weights have a standard deviation of 0.02, "
            "divided by √(2 × depth) where they write to the residual stream."
        )


@dataclass(frozen=True)
class CausalBlocks(Blocks):
    expansion = 4
    context: int

    def size(self, widths: Sequence[int]) -> Size:
        blocks = self._size_of_the_blocks(widths, self.context)
        embedding = (self.outputs + self.context) * widths[0]
        flops = blocks.flops + 2 * self.context * widths[0] * self.outputs
        return replace(blocks, first_layer=embedding, flops=flops, embedding=embedding)
