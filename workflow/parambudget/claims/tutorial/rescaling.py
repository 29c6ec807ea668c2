"""One function with any norm: a·σ(wx) = (a/c)·σ(cwx)."""

from fractions import Fraction

from parambudget.claims.claim import Claim, exact_verdict
from parambudget.claims.tutorial import stated
from parambudget.claims.tutorial.findings import Rescaled
from parambudget.claims.tutorial.torch_twin import torch_computes
from parambudget.exact import constructions
from parambudget.exact.network import ONE, ZERO

_FACTORS = [Fraction(m) * Fraction(10) ** e for e in range(-2, 2) for m in (1, 2, 3, 5, 7)]


def examine_rescaling() -> tuple[list[Rescaled], Claim]:
    a, w = stated.RESCALED_PAIRS[0]
    pairs = dict.fromkeys([*stated.RESCALED_PAIRS, *((a / c, c * w) for c in _FACTORS)])
    networks = {pair: constructions.single_unit(*pair) for pair in pairs}
    # Without biases the only kink is at 0, so [-1, 1] settles the whole line.
    functions = {pair: network.on_interval(-ONE, ONE) for pair, network in networks.items()}
    squares = {pair: sum((x**2 for x in f.parameters), ZERO) for pair, f in networks.items()}
    texts = tuple(squares[pair] for pair in stated.RESCALED_PAIRS)
    distinct = len(set(functions.values()))

    def norms(values: tuple[Fraction, ...]) -> str:
        return " and ".join(f"√{float(value):g}" for value in values)

    claim = Claim(
        "rescaling",
        "tutorial",
        f"(a, w) = {' and '.join(f'({a}, {w})' for a, w in stated.RESCALED_PAIRS)} are one "
        f"function, with norms {norms(stated.SQUARED_NORMS)}.",
        f"norms {norms(texts)}; distinct functions among {len(pairs)} rescalings: {distinct}",
        exact_verdict(
            distinct == 1
            and texts == stated.SQUARED_NORMS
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
