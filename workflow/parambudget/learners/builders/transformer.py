"""A transformer encoder over the patches of an image or a sequence."""

import math
from typing import cast

from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from parambudget.learners.builders.grids import Unflatten, initialise
from parambudget.learners.builders.mlp import ACTIVATIONS
from parambudget.learners.transformer import patch_count
from parambudget.records.datasets import Description, Grid
from parambudget.records.specs import RunSpec


class Patches(nn.Module):
    def __init__(self, grid: Grid, patch: int, width: int) -> None:
        super().__init__()
        self.patch = patch
        self.content = nn.Linear(grid.channels * patch ** len(grid.sides), width)
        self.positions = nn.Embedding(patch_count(grid.sides, patch), width)

    def forward(self, inputs: Tensor) -> Tensor:
        """Embed as examples × patches × width. Zeros fill up the last patch of a side."""
        sides, patch = inputs.shape[2:], self.patch
        values = pad(inputs, [n for side in reversed(sides) for n in (0, -side % patch)])
        values = values.movedim(1, -1)
        for axis in range(1, len(sides) + 1):
            values = values.unfold(axis, patch, patch)
        tokens = values.reshape(len(inputs), math.prod(values.shape[1 : len(sides) + 1]), -1)
        embedded: Tensor = self.content(tokens) + self.positions.weight
        return embedded


class Block(nn.Module):
    """Attention and a feed-forward part, each normalised first and with a shortcut around it."""

    def __init__(self, spec: RunSpec, width: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.heads, self.is_causal = heads, bool(spec.model.context)
        self.attention_norm = nn.LayerNorm(width)
        self.queries_keys_values = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            ACTIVATIONS[spec.activation](),
            nn.Dropout(spec.dropout),
            nn.Linear(hidden, width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        joined = self.queries_keys_values(self.attention_norm(tokens))
        queries, keys, values = joined.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = scaled_dot_product_attention(queries, keys, values, is_causal=self.is_causal)
        tokens = tokens + self.attention_output(attended.transpose(1, 2).flatten(2))
        outputs: Tensor = tokens + self.feed_forward(tokens)
        return outputs


class MeanOfPatches(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.mean(dim=1)


def build(spec: RunSpec, data: Description) -> nn.Module:
    grid, (width, *hidden) = spec.model.grid, spec.widths
    options = cast(dict[str, int], dict(spec.model.options))
    assert grid
    network = nn.Sequential(
        Patches(grid, options["patch"], width),
        *(Block(spec, width, units, options["heads"]) for units in hidden),
        nn.LayerNorm(width),
        MeanOfPatches(),
        nn.Linear(width, data.outputs),
    )
    network.register_forward_pre_hook(Unflatten(grid))
    initialise(network, spec)
    return network
