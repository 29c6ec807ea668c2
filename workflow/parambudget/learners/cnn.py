"""The CNN for images and sequences: its strides, and its channels for a budget."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from parambudget.data.source import DataSource
from parambudget.learners.budget import FEWEST_UNITS, Frame, solved
from parambudget.learners.interface import Family, Network, required_grid
from parambudget.records.datasets import Description, Grid
from parambudget.records.specs import Counted, Model, Obstacles, RunSpec, Size
from parambudget.study.architectures import Shape
from parambudget.study.training import Training

if TYPE_CHECKING:
    from torch import nn

KERNEL = 3
_LONGEST_KEPT_SIDE = 6
# A stack convolves in groups, and the CPU's library chooses its kernel by the number of those.
CONVOLVES = "the rounding of its convolutions would depend on the other runs of a stack"


class Cnn(Family):
    title = "CNN"

    def design(
        self, architecture: Shape, data: DataSource, training: Training, count: Counted
    ) -> Network:
        grid = required_grid("a CNN", data)
        taps, places = KERNEL ** len(grid.sides), math.prod(pooled_sides(grid.sides))
        sides, positions = grid.sides, []
        for _ in range(architecture.depth):
            sides = after_convolution(sides)
            positions.append(math.prod(sides))
        frame = Frame(
            grid.channels, data.outputs, training.layer_norm, count, taps, places, tuple(positions)
        )
        widths = solved(architecture, frame, data)
        flops = int(replace(frame, counted="flops").count(widths))
        values = sum(map(math.prod, zip(positions, widths, strict=True)))
        size = Size(**frame.parts(widths), flops=flops, activations=values)
        return Network(widths, size, Model("cnn", grid), obstacles=Obstacles(on_cpu=CONVOLVES))

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        from parambudget.learners.builders.cnn import build

        return build(spec, data)

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return f"channels {', '.join(widths)}"

    def methods_text(self, grids: Sequence[Grid]) -> str:
        places = dict.fromkeys(" × ".join(map(str, pooled_sides(grid.sides))) for grid in grids)
        return (
            f"A CNN has padded kernels of side {KERNEL}, with stride 2 until an example is down to "
            f"{' or '.join(places)} places. What is still larger is averaged to that size, and "
            "one linear layer follows."
        )

    def enough_units(self, outputs: int) -> int:
        return FEWEST_UNITS


def strides(sides: Sequence[int]) -> tuple[int, ...]:
    return tuple(2 if side > _LONGEST_KEPT_SIDE else 1 for side in sides)


def after_convolution(sides: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.ceil(side / step) for side, step in zip(sides, strides(sides), strict=True))


def pooled_sides(sides: Sequence[int]) -> tuple[int, ...]:
    """The sides of the last feature map. Pooling makes them the same at every depth."""
    smaller = after_convolution(sides)
    return smaller if smaller == tuple(sides) else pooled_sides(smaller)
