"""An MLP that slides along a text."""

from dataclasses import replace
from typing import cast

from torch import Tensor, nn

from parambudget.learners.builders.grids import initialise
from parambudget.learners.builders.mlp import build_network
from parambudget.learners.mlp import random_weights
from parambudget.learners.window_mlp import EMBEDDING_WIDTH
from parambudget.records.datasets import Description
from parambudget.records.specs import RunSpec


class LatestSymbols(nn.Module):
    """At each position, the embeddings of the symbols up to it. Zeros stand before the first."""

    def __init__(self, symbols: int, window: int) -> None:
        super().__init__()
        self.window, self.embedding = window, nn.Embedding(symbols, EMBEDDING_WIDTH)

    def forward(self, symbols: Tensor) -> Tensor:
        padded = nn.functional.pad(self.embedding(symbols), (0, 0, self.window - 1, 0))
        return padded.unfold(1, self.window, 1).flatten(2)


def build(spec: RunSpec, data: Description) -> nn.Module:
    window = cast(int, dict(spec.model.options)["window"])
    at_a_position = replace(data, inputs=window * EMBEDDING_WIDTH)
    layers = build_network(spec, at_a_position, random_weights(spec, at_a_position))
    network = nn.Sequential(LatestSymbols(data.outputs, window), layers)
    initialise(network, spec)
    return network
