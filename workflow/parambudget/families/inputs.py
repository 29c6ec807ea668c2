"""From the flat inputs that every network is given to images or sequences."""

from dataclasses import dataclass

from torch import Tensor, nn

from parambudget.data.grid import Grid


@dataclass(frozen=True)
class Unflatten:
    """A forward pre-hook, so that a network keeps its class and the names of its weights."""

    grid: Grid

    def __call__(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
        (flat,), grid = inputs, self.grid
        if grid.channels_last and flat.shape[1:] != grid.shape:
            return flat.reshape(-1, *grid.sides, grid.channels).movedim(-1, 1).contiguous()
        return flat.reshape(-1, *grid.shape)
