"""Running the tutorial's ten checks, and the check of its rescaling a·σ(wx) = (a/c)·σ(cwx)."""

from fractions import Fraction

from parambudget.claims.claim import Claim, exact_verdict
from parambudget.claims.tutorial import stated
from parambudget.claims.tutorial.findings import Rescaled, TutorialFindings
from parambudget.claims.tutorial.risk import examine_risk
from parambudget.claims.tutorial.tent import examine_depth, tent_claims
from parambudget.claims.tutorial.torch_twin import torch_computes
from parambudget.exact import constructions
from parambudget.exact.network import ONE, ZERO
from parambudget.study.model import Tutorial

_FACTORS = [Fraction(m) * Fraction(10) ** e for e in range(-2, 2) for m in (1, 2, 3, 5, 7)]


def verify_tutorial(settings: Tutorial) -> TutorialFindings:
    """Check the tutorial's own figures, and the further cases that the study asks for."""
    up_to_example = range(1, stated.EXAMPLE_DEPTH + 1)
    rows = {}
    for depth in sorted({*settings.depths, *up_to_example}):
        rows[depth] = examine_depth(depth)
        print(f"Tent map, L = {depth}: {rows[depth].deep_pieces:,} pieces")
    tent = tent_claims(list(rows.values()))
    risk, risk_claims = examine_risk(settings)
    rescaled, rescaling_claim = examine_rescaling()
    example = rows[stated.EXAMPLE_DEPTH]
    function = constructions.tent_network(example.depth).on_interval()
    follower = constructions.shallow_follower(function, example.shallow_units).on_interval()
    return TutorialFindings(
        claims=[*tent, *risk_claims, rescaling_claim],
        depths=list(rows.values()),
        example=example,
        example_tent=function.as_floats(),
        example_follower=follower.as_floats(),
        risk=risk,
        rescaled=rescaled,
    )


def examine_rescaling() -> tuple[list[Rescaled], Claim]:
    a, w = stated.RESCALED_PAIRS[0]
    pairs = dict.fromkeys([*stated.RESCALED_PAIRS, *((a / c, c * w) for c in _FACTORS)])
    networks = {pair: constructions.single_unit(*pair) for pair in pairs}
    # Without biases the only kink is at 0, so [-1, 1] settles the whole line.
    functions = {pair: network.on_interval(-ONE, ONE) for pair, network in networks.items()}
    squares = {pair: sum((x**2 for x in f.parameters), ZERO) for pair, f in networks.items()}
    in_tutorial = tuple(squares[pair] for pair in stated.RESCALED_PAIRS)
    distinct = len(set(functions.values()))

    def norms(values: tuple[Fraction, ...]) -> str:
        return " and ".join(f"√{float(value):g}" for value in values)

    claim = Claim(
        "rescaling",
        "tutorial",
        f"(a, w) = {' and '.join(f'({a}, {w})' for a, w in stated.RESCALED_PAIRS)} are one "
        f"function, with norms {norms(stated.SQUARED_NORMS)}.",
        f"norms {norms(in_tutorial)}; distinct functions among {len(pairs)} rescalings: {distinct}",
        exact_verdict(
            distinct == 1
            and in_tutorial == stated.SQUARED_NORMS
            and all(torch_computes(network, functions[a, w]) for network in networks.values())
        ),
        "Every rescaled network has the same linear pieces, and the squared norms are exactly the "
        "stated ones.",
    )
    rescaled = [
        Rescaled(
            outgoing=float(pair[0]),
            incoming=float(pair[1]),
            squared_norm=float(squares[pair]),
            function=functions[pair].as_floats(),
            stated=pair in stated.RESCALED_PAIRS,
        )
        for pair in pairs
    ]
    return rescaled, claim
