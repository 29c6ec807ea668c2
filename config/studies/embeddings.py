"""Two published networks for tables, as models of one's own. benchmarks/embeddings.py runs them.

They need `pip install tabm rtdl-num-embeddings`. Both embed each number by the bins that it falls
into (Gorishniy et al., 2022), and TabM (Gorishniy et al., 2025) is an ensemble in one network.
"""

import math
import warnings
from typing import Any

import rtdl_num_embeddings
import tabm
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

# A number with just two values gets one bin, which does no harm.
warnings.filterwarnings("ignore", "The .* feature has just two bin edges")


class Embedded(nn.Module):
    """Embeds the numbers, and passes the categories' indicators on as they are."""

    def __init__(self, columns: Any, train_inputs: Tensor, bins: int, size: int) -> None:
        super().__init__()
        self.numbers = columns.numbers
        self.indicators = [position for category in columns.categories for position in category]
        self.embeddings = rtdl_num_embeddings.PiecewiseLinearEmbeddings(
            _edges(train_inputs[:, self.numbers], bins), size, activation=False, version="B"
        )
        self.chunks = [size] * len(self.numbers) + [len(each) for each in columns.categories]

    def forward(self, x: Tensor) -> Tensor:
        embedded = self.embeddings(x[:, self.numbers]).flatten(1)
        return torch.cat([embedded, x[:, self.indicators]], dim=1)


def _edges(numbers: Tensor, bins: int) -> list[Tensor]:
    """The edges of each number's bins, at its quantiles."""
    # The package refuses a column that is constant, as a rare one may be on some split.
    highest = numbers.amax(dim=0)
    numbers = torch.cat([numbers, (highest + (numbers.amin(dim=0) == highest))[None]])
    first, *others = rtdl_num_embeddings.compute_bins(numbers, min(bins, len(numbers) - 1))
    # It sizes its weights by the column with the most bins, and the count must be the same always.
    beyond = first[-1] + torch.arange(1, bins + 2 - len(first))
    return [torch.cat([first, beyond]), *others]


def mlp(
    width: int,
    depth: int,
    outputs: int,
    columns: Any,
    train_inputs: Tensor,
    bins: int = 48,
    size: int = 16,
    dropout: float = 0.1,
) -> nn.Module:
    inputs = Embedded(columns, train_inputs, bins, size)
    layers = tabm.MLPBackbone(
        d_in=sum(inputs.chunks), n_blocks=depth, d_block=width, dropout=dropout
    )
    return nn.Sequential(inputs, layers, nn.Linear(width, outputs))


class TabM(nn.Module):
    """Each member is trained on its own loss, and a prediction is their mean."""

    def __init__(
        self,
        width: int,
        depth: int,
        outputs: int,
        columns: Any,
        train_inputs: Tensor,
        members: int = 32,
        bins: int = 48,
        size: int = 16,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        inputs = Embedded(columns, train_inputs, bins, size)
        layers = tabm.make_tabm_backbone(
            d_in=sum(inputs.chunks),
            n_blocks=depth,
            d_block=width,
            dropout=dropout,
            k=members,
            start_scaling_init="normal",
            start_scaling_init_chunks=inputs.chunks,
        )
        heads = tabm.LinearEnsemble(width, outputs, k=members)
        self.members = nn.Sequential(inputs, tabm.EnsembleView(k=members), layers, heads)
        self.is_regression = outputs == 1

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.members(x)  # examples × members × outputs
        if self.is_regression:
            return outputs.mean(dim=1)
        return outputs.log_softmax(dim=2).logsumexp(dim=1) - math.log(outputs.shape[1])

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        outputs: Tensor = self.members(x)
        if self.is_regression:
            return (outputs[:, :, 0] - y[:, None]).square().mean()
        return cross_entropy(outputs.flatten(0, 1), y.repeat_interleave(outputs.shape[1]))
