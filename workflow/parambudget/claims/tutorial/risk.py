"""The risk example and its three claims, and the bound that does hold with |A| ≤ B.

X is 1 with a small probability p and else 0, Y is 0, and the loss is squared. The network is
A·ReLU(X), so its risk is pA², and its empirical risk is qA² on a sample with a share q of ones. By
Hoeffding's inequality, p ≤ q + √(ln(1/δ) / 2n) with probability at least 1 − δ. On that event, for
all |A| ≤ B at once, the risk exceeds the empirical risk by at most B²·√(ln(1/δ) / 2n).
"""

import math
from collections.abc import Callable, Sequence
from decimal import Context
from fractions import Fraction
from functools import cache

import numpy as np
import torch

from parambudget.claims.claim import Claim, exact_verdict
from parambudget.claims.tutorial import stated
from parambudget.claims.tutorial.findings import BeatenBound, Coverage, Remedy, Risk, Simulation
from parambudget.claims.tutorial.torch_twin import to_torch, torch_computes, torch_parameters
from parambudget.exact import constructions
from parambudget.exact.network import ONE, ZERO, ExactNetwork
from parambudget.study.model import Tutorial

_TRIALS = 100_000
_TRIALS_AT_ONCE = 1000
# An interval that misses the exact value fails the workflow, so chance must almost never do that.
_CONFIDENCE = 0.999999

_GRID = [Fraction(percent, 100) for percent in range(1, 100)]


def population_risk(network: ExactNetwork, probability: Fraction) -> Fraction:
    return probability * network(ONE) ** 2 + (1 - probability) * network(ZERO) ** 2


def empirical_risk(network: ExactNetwork, ones: int, sample_size: int) -> Fraction:
    return population_risk(network, Fraction(ones, sample_size))


def chance_of(happens: Sequence[bool], probability: Fraction) -> Fraction:
    """The chance of an event, given whether it `happens` in a sample with 0 to n ones."""
    n, (one, whole) = len(happens) - 1, probability.as_integer_ratio()
    ways = (math.comb(n, k) * one**k * (whole - one) ** (n - k) for k in range(n + 1) if happens[k])
    return Fraction(sum(ways), whole**n)


def zero_risk_probability(network: ExactNetwork, probability: Fraction, n: int) -> Fraction:
    return chance_of([empirical_risk(network, ones, n) == 0 for ones in range(n + 1)], probability)


def amplitude_beating(bound: Fraction, probability: Fraction) -> int:
    """The smallest whole A with probability · A² > bound."""
    return math.isqrt(math.floor(bound / probability)) + 1


def simulate(
    network: ExactNetwork,
    probability: Fraction,
    n: int,
    happens: Callable[[torch.Tensor], torch.Tensor],
) -> Simulation:
    """Draw samples, and give the share whose risk meets `happens`, with an exact interval."""
    module, generator, hits = to_torch(network), np.random.default_rng(0), 0
    for _ in range(_TRIALS // _TRIALS_AT_ONCE):
        drawn = generator.random((_TRIALS_AT_ONCE, n, 1)) < float(probability)
        with torch.no_grad():
            risks = module(torch.from_numpy(drawn).double()).square().mean(dim=1)
        hits += int(happens(risks).sum())
    # Imported late: it takes a second, and the jobs that only read the findings need not wait.
    from scipy.stats import binomtest

    interval = binomtest(hits, _TRIALS).proportion_ci(_CONFIDENCE, method="exact")
    share = hits / _TRIALS
    return Simulation(_TRIALS, _CONFIDENCE, share, float(interval.low), float(interval.high))


def examine_risk(settings: Tutorial) -> tuple[Risk, list[Claim]]:
    p, n = _as_typed(settings.probability), settings.sample_size
    networks = {a: constructions.single_unit(a) for a in map(_as_typed, settings.amplitudes)}
    first = next(iter(networks.values()))
    beating = {b: amplitude_beating(b, p) for b in map(_as_typed, settings.bounds)}
    found = Risk(
        probability=float(p),
        sample_size=n,
        zero_probability=_rounded(zero_risk_probability(first, p, n)),
        simulation=simulate(first, p, n, lambda risks: risks == 0),
        risks=[(float(a), float(population_risk(f, p))) for a, f in networks.items()],
        beaten=[BeatenBound(float(b), a, float(_risk(a, p))) for b, a in beating.items()],
        remedy=examine_remedy(max(networks), p, n),
    )
    return found, [
        _zero_probability(list(networks.values()), p, n, found.simulation),
        _population(networks, p),
        _unbounded(beating, p, n),
    ]


def _as_typed(number: float) -> Fraction:
    """Read a float as the decimal that was typed: 0.05 is exactly 1/20."""
    return Fraction(repr(number))


def _rounded(chance: Fraction) -> str:
    """Round to four digits, or to twelve where four would read as certainty."""
    digits = 4 if chance < Fraction("0.9999") else 12
    rounded = Context(prec=digits).divide(chance.numerator, chance.denominator)
    return f"{rounded.normalize():g}"


def _risk(amplitude: int, p: Fraction) -> Fraction:
    return population_risk(constructions.single_unit(Fraction(amplitude)), p)


def _zero_probability(
    networks: list[ExactNetwork], p: Fraction, n: int, simulation: Simulation
) -> Claim:
    in_tutorial = zero_risk_probability(networks[0], stated.PROBABILITY, stated.SAMPLE_SIZE)
    parameters = torch_parameters(networks[0])
    return Claim(
        "risk_zero_probability",
        "tutorial",
        f"With {stated.RISK_PARAMETERS} parameters and n = {stated.SAMPLE_SIZE}, the empirical "
        f"risk is zero with probability {float(stated.ZERO_RISK_PROBABILITY)}, well above "
        f"{float(stated.WELL_ABOVE)}.",
        f"{parameters} parameters; probability {float(in_tutorial):.6f}",
        exact_verdict(
            parameters == stated.RISK_PARAMETERS
            and round(in_tutorial, 3) == stated.ZERO_RISK_PROBABILITY
            and in_tutorial > stated.WELL_ABOVE
            and all(zero_risk_probability(f, p, n) == (1 - p) ** n for f in networks)
            and simulation.low <= float((1 - p) ** n) <= simulation.high
        ),
        "The exact sum over all samples rounds to the stated figure. At the study's p and n it "
        "equals (1 − p)^n, which lies in the interval of a seeded simulation.",
    )


def _population(networks: dict[Fraction, ExactNetwork], p: Fraction) -> Claim:
    def listing(risks: dict[int, Fraction] | dict[int, int]) -> str:
        return ", ".join(f"{value} at A = {a}" for a, value in risks.items())

    in_tutorial = {a: _risk(a, stated.PROBABILITY) for a in stated.POPULATION_RISKS}
    return Claim(
        "risk_population",
        "tutorial",
        f"The population risk is {float(stated.PROBABILITY)}·A²: "
        f"{listing(stated.POPULATION_RISKS)}.",
        listing(in_tutorial),
        exact_verdict(
            in_tutorial == stated.POPULATION_RISKS
            and all(population_risk(f, p) == p * a**2 for a, f in networks.items())
            and all(torch_computes(f, f.on_interval(-ONE, ONE)) for f in networks.values())
        ),
        "The network's exact expected loss is the stated one, and p·A² at the study's p and A.",
    )


def _unbounded(beating: dict[Fraction, int], p: Fraction, n: int) -> Claim:
    def beats(amplitude: int, bound: Fraction) -> bool:
        network = constructions.single_unit(Fraction(amplitude))
        unseen = empirical_risk(network, ones=0, sample_size=n) == 0
        same_count = len(network.parameters) == stated.RISK_PARAMETERS
        return unseen and same_count and _risk(amplitude - 1, p) <= bound < _risk(amplitude, p)

    return Claim(
        "risk_unbounded",
        "tutorial",
        "Some A exceeds any finite bound made from n, the count, the confidence and the empirical "
        "risk.",
        "; ".join(f"A = {a:,} for the bound {float(b):,.15g}" for b, a in beating.items()),
        exact_verdict(all(beats(a, bound) for bound, a in beating.items())),
        "For each of the study's bounds, the computed A leaves the count and the zero empirical "
        "risk as they are, and its population risk is above the bound. This checks instances.",
    )


def examine_remedy(limit: Fraction, probability: Fraction, n: int) -> Remedy:
    """Test the bound at the study's p, at the worst p of a grid, and with A beyond the limit."""
    slack = Fraction(math.sqrt(-math.log(stated.WELL_ABOVE) / (2 * n))) * limit**2

    @cache
    def empirical_risks(amplitude: Fraction) -> list[Fraction]:
        """The empirical risk for each number of ones in the sample."""
        network = constructions.single_unit(amplitude)
        return [empirical_risk(network, ones, n) for ones in range(n + 1)]

    def exact(amplitude: Fraction, p: Fraction) -> float:
        least = population_risk(constructions.single_unit(amplitude), p) - slack
        return float(chance_of([each >= least for each in empirical_risks(amplitude)], p))

    def coverage(amplitude: Fraction, p: Fraction) -> Coverage:
        network = constructions.single_unit(amplitude)
        least = float(population_risk(network, p) - slack)
        simulation = simulate(network, p, n, lambda risks: risks >= least)
        return Coverage(float(amplitude), float(p), exact(amplitude, p), simulation)

    by_probability = {p: exact(limit, p) for p in _GRID}
    worst = min(by_probability, key=by_probability.__getitem__)
    beyond = max(math.floor(limit) + 1, amplitude_beating(slack, probability))
    return Remedy(
        confidence=float(1 - stated.WELL_ABOVE),
        slack=float(slack),
        by_probability=[(float(p), chance) for p, chance in by_probability.items()],
        at_limit=coverage(limit, probability),
        at_worst=coverage(limit, worst),
        beyond=coverage(Fraction(beyond), probability),
    )
