"""The size of a transformer, and the widths that meet its budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from parambudget.data.grid import Grid
from parambudget.families.geometry import patch_count
from parambudget.families.spec import Size

MAX_PATCHES = 1024

_PATCHES_BY_DEFAULT = 64  # at most
_UNITS_FOR_EACH_WIDTH = 2  # of a feed-forward part, before it is fitted to the budget


def default_patch(grid: Grid) -> int:
    return next(n for n in count(1) if patch_count(grid.sides, n) <= _PATCHES_BY_DEFAULT)


@dataclass(frozen=True)
class Encoder:
    """What a size depends on besides the widths: the tokens', then each feed-forward part's."""

    grid: Grid
    outputs: int
    depth: int
    heads: int
    patch: int

    def size(self, widths: Sequence[int]) -> Size:
        (width, *hidden), tokens = widths, patch_count(self.grid.sides, self.patch)
        values = self.grid.channels * self.patch ** len(self.grid.sides)
        weights = sum(4 * width**2 + 2 * width * units for units in hidden)
        attention = len(hidden) * 2 * tokens**2 * width
        return Size(
            first_layer=(values + 1 + tokens) * width,
            later_layers=weights + sum(5 * width + units for units in hidden),
            output_layer=(width + 1) * self.outputs,
            normalisation=2 * width * (2 * len(hidden) + 1),
            flops=2 * (tokens * (values * width + weights) + attention + width * self.outputs),
            activations=tokens * sum(8 * width + units + self.heads * tokens for units in hidden),
        )

    def smallest_budget(self) -> int:
        return self._ideal_count(self._narrowest)

    def solve(self, budget: int) -> tuple[int, ...]:
        """The tokens' width comes as near as the heads allow, and the units make up the rest."""
        widths = count(self._narrowest, self.heads)
        above = next(width for width in widths if self._ideal_count(width) >= budget)
        # A step of `heads` up may leave too little for the feed-forward parts.
        near = (
            width
            for width in (above - self.heads, above)
            if width >= self._narrowest
            and self.size([width] * (self.depth + 1)).parameters <= budget
        )
        width = min(near, key=lambda w: abs(math.log(self._ideal_count(w) / budget)))
        left = budget - self.size((width, *[0] * self.depth)).parameters
        each, more = divmod(round(left / (2 * width + 1)), self.depth)
        return width, *(each + (block < more) for block in range(self.depth))

    @property
    def _narrowest(self) -> int:
        """Normalising fewer than three values leaves at most their order."""
        return self.heads * -(-3 // self.heads)

    def _ideal_count(self, width: int) -> int:
        return self.size((width, *[_UNITS_FOR_EACH_WIDTH * width] * self.depth)).parameters
