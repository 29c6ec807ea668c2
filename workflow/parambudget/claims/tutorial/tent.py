"""The six claims about the tent map, from the deep and the shallow network at each depth."""

import math
import random
from fractions import Fraction

from parambudget.claims.claim import Claim, exact_verdict
from parambudget.claims.tutorial import stated
from parambudget.claims.tutorial.findings import Depth, Reach
from parambudget.claims.tutorial.torch_twin import torch_computes, torch_parameters
from parambudget.exact import constructions
from parambudget.exact.network import ONE, ExactNetwork
from parambudget.exact.piecewise import PiecewiseLinear
from parambudget.learners import tent

_RANDOM_NETWORKS = 20
# Beyond this, building a shallow network with a unit for each piece takes too long.
_MOST_UNITS_BUILT = 256


def tent_claims(rows: list[Depth]) -> list[Claim]:
    """Judge the claims. `rows` must ascend and include every depth up to the tutorial's example."""
    up_to_example = [row for row in rows if row.depth <= stated.EXAMPLE_DEPTH]
    example = up_to_example[-1]
    return [
        _relu_form(),
        _network(rows),
        _pieces(rows),
        _equal_counts(rows, example),
        _shallow_breakpoints(rows),
        _separation(up_to_example),
    ]


def _tally(rows: list[Depth], outcomes: list[bool]) -> str:
    """List the depths at which a check fails, or all of them if it always holds."""
    failed = [row.depth for row, holds in zip(rows, outcomes, strict=True) if not holds]
    depths = failed or [row.depth for row in rows]
    consecutive = len(depths) > 2 and depths == list(range(depths[0], depths[-1] + 1))
    listing = f"{depths[0]} to {depths[-1]}" if consecutive else ", ".join(map(str, depths))
    return f"{'fails' if failed else 'holds'} for L = {listing}"


def _relu_form() -> Claim:
    network, target = constructions.tent_network(1), constructions.iterated_tent(1)
    function = network.on_interval()
    terms = zip(tent.TENT_WEIGHTS, tent.TENT_SHIFTS, strict=True)
    formula = " + ".join(f"{w}σ(t − {shift})" if shift else f"{w}σ(t)" for w, shift in terms)
    return Claim(
        "tent_relu_form",
        "tutorial",
        f"On [0, 1], T(t) = {formula.replace('+ -', '− ')}.",
        "the sum joins " + ", ".join(f"({x}, {y})" for x, y in function.points),
        exact_verdict(function == target and torch_computes(network, target)),
        "The sum and T, taken from its definition, have the same linear pieces.",
    )


def _network(rows: list[Depth]) -> Claim:
    outcomes = [row.deep_is_tent and row.torch_agrees for row in rows]
    return Claim(
        "tent_network",
        "tutorial",
        f"A network of depth L and width {tent.TENT_WIDTH} computes T^L on [0, 1].",
        _tally(rows, outcomes),
        exact_verdict(all(outcomes)),
        "The network and T composed L times have the same linear pieces, and a torch module with "
        "the same weights agrees on each of them.",
    )


def _pieces(rows: list[Depth]) -> Claim:
    outcomes = [row.tent_pieces == stated.tent_pieces(row.depth) for row in rows]
    return Claim(
        "tent_pieces",
        "tutorial",
        "T^L has 2^L linear pieces.",
        f"{_tally(rows, outcomes)}; {rows[-1].tent_pieces:,} pieces at L = {rows[-1].depth}",
        exact_verdict(all(outcomes)),
        "Pieces are counted between true changes of slope.",
    )


def _equal_counts(rows: list[Depth], example: Depth) -> Claim:
    outcomes = [
        row.deep_parameters == stated.deep_parameters(row.depth) == row.shallow_parameters
        and row.shallow_parameters == stated.shallow_parameters(row.shallow_units)
        for row in rows
    ]
    counts = (example.deep_parameters, example.shallow_parameters)
    return Claim(
        "equal_counts",
        "tutorial",
        "That network and one hidden layer of 4L − 1 units both have 12L − 2 parameters: "
        f"{stated.EXAMPLE_PARAMETERS} at L = {stated.EXAMPLE_DEPTH}.",
        f"{_tally(rows, outcomes)}; {counts[0]} and {counts[1]} at L = {example.depth}",
        exact_verdict(all(outcomes) and set(counts) == {stated.EXAMPLE_PARAMETERS}),
        "Both are built as torch modules, and every weight and bias is counted, zeros too.",
    )


def _shallow_breakpoints(rows: list[Depth]) -> Claim:
    limits = [stated.shallow_breakpoint_limit(row.shallow_units) for row in rows]
    outcomes = [
        row.random_most_breakpoints <= limit == row.shallow_pieces - 1
        for row, limit in zip(rows, limits, strict=True)
    ]
    drawn = sum(row.random_networks for row in rows)
    return Claim(
        "shallow_breakpoints",
        "tutorial",
        "One hidden layer of m units gives at most m breakpoints.",
        f"with m = 4L − 1, {_tally(rows, outcomes)} on {drawn} random networks (no proof)",
        exact_verdict(all(outcomes)),
        "A network built for it attains the limit, and no seeded random network exceeds it.",
    )


def _separation(up_to_example: list[Depth]) -> Claim:
    example = up_to_example[-1]
    deep, units = example.deep_pieces - 1, example.shallow_units
    return Claim(
        "separation",
        "tutorial",
        f"At L = {stated.EXAMPLE_DEPTH} the deep network has {stated.EXAMPLE_DEEP_BREAKPOINTS} "
        f"breakpoints, out of reach for the {stated.EXAMPLE_SHALLOW_UNITS} units of equal count.",
        f"{deep} breakpoints against at most {stated.shallow_breakpoint_limit(units)}",
        exact_verdict(
            (deep, units) == (stated.EXAMPLE_DEEP_BREAKPOINTS, stated.EXAMPLE_SHALLOW_UNITS)
            and example.deep_is_tent
            and example.reach == "too few breakpoints"
            and all(row.reach != "undecided" for row in up_to_example)
        ),
        "The deep network's breakpoints outnumber the shallow one's limit, and each smaller depth "
        "is settled by a construction or by the first slope.",
    )


def examine_depth(depth: int) -> Depth:
    target = constructions.iterated_tent(depth)
    deep = constructions.tent_network(depth)
    deep_function = deep.on_interval()
    units = tent.shallow_units(depth)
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
        deep_is_tent=deep_function == target and deep.widths == [tent.TENT_WIDTH] * depth,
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
    """Whether one hidden layer of so many units can compute the target, and if not, why."""
    breakpoints = len(target.breakpoints)
    if breakpoints > stated.shallow_breakpoint_limit(units):
        return "too few breakpoints"
    if breakpoints == units and not _first_slope_possible(target):
        return "wrong first slope"
    computes = constructions.shallow_follower(target, units).on_interval() == target
    return "computes" if computes else "undecided"


def _first_slope_possible(target: PiecewiseLinear) -> bool:
    """Whether one unit for each breakpoint can give the target's first slope.

    A unit adds to that slope either nothing (if it faces right) or minus its change of slope (if it
    faces left). So the first slope must be a multiple of the changes' greatest common divisor.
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
