"""Everything that decides the result of a run that is no MLP. Planning reads this."""

from dataclasses import dataclass

from parambudget.data.grid import Grid
from parambudget.training.spec import RunSpec


@dataclass(frozen=True)
class Model:
    family: str  # cnn, transformer, or the import path of a user's function
    grid: Grid | None
    options: tuple[tuple[str, int], ...] = ()
    sources: tuple[tuple[str, str], ...] = ()  # a user's modules, each with a hash of its code

    @property
    def kind(self) -> str:
        """The module of this package that builds it."""
        return "own" if ":" in self.family else self.family


@dataclass(frozen=True)
class Size:
    first_layer: int
    later_layers: int
    output_layer: int
    normalisation: int
    flops: int  # of one example's forward pass
    activations: int  # the values that it computes on the way

    @property
    def parameters(self) -> int:
        return self.first_layer + self.later_layers + self.output_layer + self.normalisation


@dataclass(frozen=True, kw_only=True)
class FamilySpec(RunSpec):
    model: Model
    size: Size  # follows from the rest, so it is no part of the id

    @property
    def is_plain(self) -> bool:
        return False
