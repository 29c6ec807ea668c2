"""The deep tent network beside the shallow one of equal count, at one depth."""

import math
import random
from fractions import Fraction

from parambudget.claims.tutorial import stated
from parambudget.claims.tutorial.findings import Depth, Reach
from parambudget.claims.tutorial.torch_twin import torch_computes, torch_parameters
from parambudget.exact import constructions
from parambudget.exact.network import ONE, ExactNetwork
from parambudget.exact.piecewise import PiecewiseLinear

_RANDOM_NETWORKS = 20
# Beyond this, building a shallow network with a unit for each piece takes too long.
_MOST_UNITS_BUILT = 256


def examine_depth(depth: int) -> Depth:
    target = constructions.iterated_tent(depth)
    deep = constructions.tent_network(depth)
    deep_function = deep.on_interval()
    units = constructions.shallow_units(depth)
    zigzag = constructions.shallow_zigzag(units)
    zigzag_function = zigzag.on_interval()
    generator = random.Random(depth)
    drawn = [constructions.random_shallow(units, generator) for _ in range(_RANDOM_NETWORKS)]
    twins = [(deep, deep_function), (zigzag, zigzag_function)]
    drawn_functions = [_on_whole_line(network) for network in drawn]
    twins += zip(drawn, drawn_functions, strict=True)
    return Depth(
        depth=depth,
        deep_parameters=torch_parameters(deep),
        deep_pieces=deep_function.pieces,
        deep_is_tent=deep_function == target and deep.widths == [constructions.TENT_WIDTH] * depth,
        tent_pieces=target.pieces,
        shallow_units=units,
        shallow_parameters=torch_parameters(zigzag),
        shallow_pieces=zigzag_function.pieces,
        random_networks=len(drawn),
        random_most_breakpoints=max(len(function.breakpoints) for function in drawn_functions),
        reach=shallow_reach(target, units),
        units_needed=_units_needed(target),
        torch_agrees=all(
            torch_computes(network, function)
            and torch_parameters(network) == len(network.parameters)
            for network, function in twins
        ),
    )


def shallow_reach(target: PiecewiseLinear, units: int) -> Reach:
    breakpoints = len(target.breakpoints)
    if breakpoints > stated.shallow_breakpoint_limit(units):
        return "too few breakpoints"
    if breakpoints == units and not _first_slope_possible(target):
        return "wrong first slope"
    computes = constructions.shallow_follower(target, units).on_interval() == target
    return "computes" if computes else "undecided"


def _first_slope_possible(target: PiecewiseLinear) -> bool:
    """With one unit for each breakpoint, a unit adds to the first slope either nothing (if it
    faces right) or minus its change of slope (if it faces left). So the first slope must be a
    multiple of the changes' greatest common divisor.
    """
    changes = target.slope_changes
    scale = math.lcm(*(change.denominator for change in changes))
    divisor = Fraction(math.gcd(*(int(change * scale) for change in changes)), scale)
    return target.slopes[0] % divisor == 0


def _units_needed(target: PiecewiseLinear) -> int | None:
    """The fewest units for the target, if one for each piece is enough and one fewer is not."""
    units = target.pieces
    if not 1 < units <= _MOST_UNITS_BUILT or shallow_reach(target, units) != "computes":
        return None
    return units if shallow_reach(target, units - 1) == "wrong first slope" else None


def _on_whole_line(network: ExactNetwork) -> PiecewiseLinear:
    """The network's function on an interval that holds every unit's kink."""
    (layer,) = network.hidden
    kinks = (abs(b / w) for (w,), b in zip(layer.weights, layer.biases or (), strict=True) if w)
    reach = max(kinks, default=ONE) + 1
    return network.on_interval(-reach, reach)
