"""The transformer encoder over patches: its size, and its widths for a budget."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from parambudget.data.source import DataSource
from parambudget.learners.budget import checked_budget
from parambudget.learners.interface import Family, Network, required_grid
from parambudget.records.datasets import Description, Grid, grid_words
from parambudget.records.specs import Counted, Model, RunSpec, Size
from parambudget.study.architectures import Transformer
from parambudget.study.training import Training
from parambudget.system.errors import InputError

if TYPE_CHECKING:
    from torch import nn

MAX_PATCHES = 1024

_MOST_PATCHES_BY_DEFAULT = 64


class PatchTransformer(Family):
    title = "transformer"
    unused_settings: tuple[str, ...] = ("residual", "layer_norm")  # It always has both.

    def design(
        self, architecture: Transformer, data: DataSource, training: Training, count: Counted
    ) -> Network:
        grid, heads = required_grid("a transformer", data), architecture.heads
        patch = architecture.patch or default_patch(grid)
        if not 2 <= (patches := patch_count(grid.sides, patch)) <= MAX_PATCHES:
            raise InputError(
                f"has patches of side {patch:,}, of which {grid_words(grid)} makes {patches:,}. "
                f"Attention needs from 2 to {MAX_PATCHES:,}. Change its `patch`."
            )
        encoder = Encoder(data.outputs, architecture.depth, heads, count, grid, patch)
        widths = encoder.solve(checked_budget(architecture, encoder.smallest_budget(), data))
        model = Model("transformer", grid, (("heads", heads), ("patch", patch)))
        return Network(widths, encoder.size(widths), model)

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        from parambudget.learners.builders.transformer import build

        return build(spec, data)

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return f"width {widths[0]}, feed-forward units {', '.join(widths[1:])}"

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            "A transformer embeds each patch linearly and adds a learned position. Its blocks "
            "always normalise first and have residual connections, and the mean of the normalised "
            "patches goes into one linear layer."
        )


def patch_count(sides: Sequence[int], patch: int) -> int:
    return math.prod(math.ceil(side / patch) for side in sides)


def default_patch(grid: Grid) -> int:
    return next(
        n for n in itertools.count(1) if patch_count(grid.sides, n) <= _MOST_PATCHES_BY_DEFAULT
    )


@dataclass(frozen=True)
class Blocks(ABC):
    """All of a transformer's shape except its widths.

    Those are the width of the tokens, followed by the units of each block's feed-forward part.
    """

    # A feed-forward part is this many times as wide as a token, before it is fitted to the budget.
    expansion: ClassVar[int]
    outputs: int
    depth: int
    heads: int
    counted: Counted

    @abstractmethod
    def size(self, widths: Sequence[int]) -> Size: ...

    def _size_of_the_blocks(self, widths: Sequence[int], tokens: int) -> Size:
        """With the normalisation after them."""
        width, *hidden = widths
        weights = sum(4 * width**2 + 2 * width * units for units in hidden)
        return Size(
            first_layer=0,
            later_layers=weights + sum(5 * width + units for units in hidden),
            output_layer=0,
            normalisation=2 * width * (2 * len(hidden) + 1),
            flops=2 * tokens * (weights + len(hidden) * 2 * tokens * width),
            activations=tokens * sum(8 * width + units + self.heads * tokens for units in hidden),
        )

    def smallest_budget(self) -> int:
        return self._ideal_count(self._narrowest)

    def solve(self, budget: int) -> tuple[int, ...]:
        """Choose the tokens' width, a multiple of the heads, and spend the rest on feed-forward."""
        widths = itertools.count(self._narrowest, self.heads)
        above = next(width for width in widths if self._ideal_count(width) >= budget)
        # A step of `heads` up may leave too little for the feed-forward parts.
        near = (
            width
            for width in (above - self.heads, above)
            if width >= self._narrowest and self._count([width] * (self.depth + 1)) <= budget
        )
        width = min(near, key=lambda w: abs(math.log(self._ideal_count(w) / budget)))
        without_units = self._count((width, *[0] * self.depth))
        for_a_unit = self._count((width, 1, *[0] * (self.depth - 1))) - without_units
        each, more = divmod(round((budget - without_units) / for_a_unit), self.depth)
        return width, *(each + 1 if block < more else each for block in range(self.depth))

    @property
    def _narrowest(self) -> int:
        """The least width. Normalising fewer than three values would leave at most their order."""
        return self.heads * math.ceil(3 / self.heads)

    def _ideal_count(self, width: int) -> int:
        return self._count((width, *[self.expansion * width] * self.depth))

    def _count(self, widths: Sequence[int]) -> int:
        return self.size(widths).counted(self.counted)


@dataclass(frozen=True)
class Encoder(Blocks):
    expansion = 2
    grid: Grid
    patch: int

    def size(self, widths: Sequence[int]) -> Size:
        width, tokens = widths[0], patch_count(self.grid.sides, self.patch)
        values = self.grid.channels * self.patch ** len(self.grid.sides)
        blocks = self._size_of_the_blocks(widths, tokens)
        return replace(
            blocks,
            first_layer=(values + 1 + tokens) * width,
            output_layer=(width + 1) * self.outputs,
            flops=blocks.flops + 2 * width * (tokens * values + self.outputs),
            embedding=tokens * width,
        )
