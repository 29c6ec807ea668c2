"""Finding the integer widths of a shape whose parameters or FLOPs are nearest to a budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from parambudget.data.source import DataSource
from parambudget.records.specs import Counted
from parambudget.study.architectures import Shape, Transformer
from parambudget.system.errors import InputError

FEWEST_UNITS = 4  # A narrower layer may affect the result more than the depth does.

_MOST_SPREAD = 6  # In units, between the layers' deviations from their ideal widths.
_MOST_LOST = 4  # A layer loses at most one unit in this many, so that it is no bottleneck.


@dataclass(frozen=True)
class Frame:
    """All that a network's count depends on, besides its hidden widths."""

    inputs: int
    outputs: int
    layer_norm: bool = False
    counted: Counted = "parameters"
    # The rest is for a CNN, whose inputs and widths are numbers of channels.
    taps: int = 1  # The weights of one kernel, such as 9 for 3 × 3.
    places: int = 1  # The positions in each channel that the output layer reads.
    positions: tuple[int, ...] = ()  # At how many each layer applies its kernel.
    has_free_output: bool = False  # True if the output layer's weights are not counted.

    @property
    def narrowest(self) -> int:
        """The fewest units of a layer. Normalising a single one would leave a constant."""
        return 2 if self.layer_norm else 1

    def hidden_layer(self, layer: int, fan_in: float, width: float) -> float:
        if self.counted == "flops":
            return 2 * (self.positions[layer] if self.positions else 1) * self.taps * fan_in * width
        gain_and_shift = 2 if self.layer_norm else 0
        return (self.taps * fan_in + 1 + gain_and_shift) * width

    def output_layer(self, fan_in: float) -> float:
        if self.counted == "flops":
            return 2 * self.places * fan_in * self.outputs
        return (0 if self.has_free_output else self.places * fan_in * self.outputs) + self.outputs

    def count(self, widths: Sequence[float]) -> float:
        layers = enumerate(pairwise((self.inputs, *widths)))
        hidden = sum(self.hidden_layer(layer, *sizes) for layer, sizes in layers)
        return hidden + self.output_layer(widths[-1])

    def parts(self, widths: Sequence[int]) -> dict[str, int]:
        """The parameters of the first, later and output layers, and of the normalisation."""
        first, *later = ((self.taps * n + 1) * w for n, w in pairwise((self.inputs, *widths)))
        return {
            "first_layer": first,
            "later_layers": sum(later),
            "output_layer": (self.places * widths[-1] + 1) * self.outputs,
            "normalisation": 2 * sum(widths) if self.layer_norm else 0,
        }


def solved(shape: Shape, frame: Frame, data: DataSource) -> tuple[int, ...]:
    """Find the widths, or refuse a budget that is too small."""
    checked_budget(shape, smallest_budget(shape, frame), data)
    return solve(shape, frame)


def checked_budget(shape: Shape | Transformer, smallest: int, data: DataSource) -> int:
    assert shape.budget
    if shape.budget < smallest:
        raise InputError(
            f"has a budget of {shape.budget:,}, too small for depth {shape.depth} "
            f"with {data.inputs:,} inputs and {data.outputs:,} outputs. "
            f"The smallest that works is {smallest:,}."
        )
    return shape.budget


def smallest_budget(shape: Shape, frame: Frame) -> int:
    return int(frame.count(_scaled(shape, frame, 0)))


@cache
def solve(shape: Shape, frame: Frame) -> tuple[int, ...]:
    """Find the most even widths that meet the budget exactly, or else those that come nearest."""
    budget = shape.budget
    assert budget is not None
    ideal = _ideal_widths(shape, frame, budget)
    free = ideal[1:] if shape.first_width else ideal
    best: tuple[int, ...] = tuple(map(math.floor, ideal))

    def miss(widths: Sequence[int]) -> float:
        return abs(frame.count(widths) - budget)

    for spread in range(_slack(max(free)) + 1):
        for choices in _windows(shape, frame, ideal, spread):
            if not miss(best):
                return best
            best = min(best, _nearest(shape, frame, choices, ideal, budget) or best, key=miss)
    return best


def _scaled(shape: Shape, frame: Frame, width: float) -> list[float]:
    """The shape's widths as real numbers, if its first free layer has this width."""
    fixed = [shape.first_width] if shape.first_width else []
    tapered = (width * shape.taper**n for n in range(shape.depth - len(fixed)))
    return [*fixed, *(max(frame.narrowest, each) for each in tapered)]


def _ideal_widths(shape: Shape, frame: Frame, budget: int) -> list[float]:
    """The real-valued widths that meet the budget exactly, found by bisection."""
    low, high = 0.0, float(budget)
    for _ in range(80):
        middle = (low + high) / 2
        fits = frame.count(_scaled(shape, frame, middle)) <= budget
        low, high = (middle, high) if fits else (low, middle)
    return _scaled(shape, frame, low)


def _slack(width: float) -> int:
    """How many units a layer may deviate from its ideal width. A narrow one gets fewer."""
    return min(_MOST_SPREAD, max(2, int(width) // 3))


def _windows(
    shape: Shape, frame: Frame, ideal: Sequence[float], spread: int
) -> Iterator[list[range]]:
    """Yield a range of widths for each layer, `spread` units long, at each offset in turn."""
    for offset in range(-spread, 2):
        choices = [
            range(
                max(frame.narrowest, int(width) + max(offset, -(int(width) // _MOST_LOST))),
                int(width) + min(offset + spread, _slack(width)) + 1,
            )
            for width in ideal
        ]
        if shape.first_width:
            choices[0] = range(shape.first_width, shape.first_width + 1)
        if all(choices):
            yield choices


def _nearest(
    shape: Shape, frame: Frame, choices: list[range], ideal: Sequence[float], budget: int
) -> tuple[int, ...] | None:
    """Choose a width for each layer so that the count is nearest to the budget.

    Dynamic programming from the last layer finds all counts that can be reached. A set of counts is
    held as an integer with those bits set. Counts are relative to that of the narrowest choices,
    which keeps the integers short.
    """
    least = [frame.inputs, *(widths[0] for widths in choices)]
    first_free = 1 if shape.first_width else 0

    def options(layer: int, fan_in: int) -> Iterator[tuple[int, int]]:
        """Yield each width of a layer, with what it adds to the count."""
        tapers = shape.taper < 1 and layer > first_free
        base = frame.hidden_layer(layer, least[layer], least[layer + 1])
        for width in choices[layer]:
            if width <= fan_in or not tapers:
                yield width, int(frame.hidden_layer(layer, fan_in, width) - base)

    # rest[layer][width]: what the layers from this one on can add, after a layer of that width.
    for_a_unit = int(frame.output_layer(1) - frame.output_layer(0))
    rest = [{w: 1 << (w - least[-1]) * for_a_unit for w in choices[-1]}]
    for layer in reversed(range(len(choices))):
        sums = dict.fromkeys(choices[layer - 1] if layer else [frame.inputs], 0)
        for fan_in in sums:
            for width, added in options(layer, fan_in):
                sums[fan_in] |= rest[0][width] << added
        rest.insert(0, sums)
    if not rest[0][frame.inputs]:
        return None

    left = _nearest_bit(rest[0][frame.inputs], budget - int(frame.count(least[1:])))
    widths = [frame.inputs]
    for layer, wanted in enumerate(ideal):
        _, width, added = min(
            (abs(width - wanted), width, added)
            for width, added in options(layer, widths[-1])
            if added <= left and rest[layer + 1][width] >> (left - added) & 1
        )
        widths.append(width)
        left -= added
    return tuple(widths[1:])


def _nearest_bit(bits: int, position: int) -> int:
    """The position of the set bit that is nearest to `position`."""
    position = max(0, position)
    below, above = bits & ((1 << position) - 1), bits >> position << position
    found = [part.bit_length() - 1 for part in (below, above & -above) if part]
    return min(found, key=lambda bit: abs(bit - position))
