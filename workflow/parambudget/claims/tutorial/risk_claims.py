"""The three claims about risk: at the text's own figures, and at the study's."""

from decimal import Context
from fractions import Fraction

from parambudget.claims.claim import Claim, exact_verdict
from parambudget.claims.tutorial import risk, stated
from parambudget.claims.tutorial.findings import BeatenBound, Risk, Simulation
from parambudget.claims.tutorial.remedy import examine_remedy
from parambudget.claims.tutorial.torch_twin import torch_computes, torch_parameters
from parambudget.exact import constructions
from parambudget.exact.network import ONE, ExactNetwork
from parambudget.study.model import Tutorial


def examine_risk(settings: Tutorial) -> tuple[Risk, list[Claim]]:
    p, n = _as_typed(settings.probability), settings.sample_size
    networks = {a: constructions.single_unit(a) for a in map(_as_typed, settings.amplitudes)}
    first = next(iter(networks.values()))
    beating = {b: risk.amplitude_beating(b, p) for b in map(_as_typed, settings.bounds)}
    found = Risk(
        probability=float(p),
        sample_size=n,
        zero_probability=_rounded(risk.zero_risk_probability(first, p, n)),
        simulation=risk.simulate(first, p, n, lambda risks: risks == 0),
        risks=[(float(a), float(risk.population_risk(f, p))) for a, f in networks.items()],
        beaten=[BeatenBound(float(b), a, float(_risk(a, p))) for b, a in beating.items()],
        remedy=examine_remedy(max(networks), p, n),
    )
    return found, [
        _zero_probability(list(networks.values()), p, n, found.simulation),
        _population(networks, p),
        _unbounded(beating, p, n),
    ]


def _as_typed(number: float) -> Fraction:
    """0.05 means 1/20, not the float next to it."""
    return Fraction(repr(number))


def _rounded(chance: Fraction) -> str:
    """Four digits, or as many as it takes not to read as certainty."""
    digits = 4 if chance < Fraction("0.9999") else 12
    rounded = Context(prec=digits).divide(chance.numerator, chance.denominator)
    return f"{rounded.normalize():g}"


def _risk(amplitude: int, p: Fraction) -> Fraction:
    return risk.population_risk(constructions.single_unit(Fraction(amplitude)), p)


def _zero_probability(
    networks: list[ExactNetwork], p: Fraction, n: int, simulation: Simulation
) -> Claim:
    texts = risk.zero_risk_probability(networks[0], stated.PROBABILITY, stated.SAMPLE_SIZE)
    parameters = torch_parameters(networks[0])
    return Claim(
        "risk_zero_probability",
        "tutorial",
        f"With {stated.RISK_PARAMETERS} parameters and n = {stated.SAMPLE_SIZE}, the empirical "
        f"risk is zero with probability {float(stated.ZERO_RISK_PROBABILITY)}, well above "
        f"{float(stated.WELL_ABOVE)}.",
        f"{parameters} parameters; probability {float(texts):.6f}",
        exact_verdict(
            parameters == stated.RISK_PARAMETERS
            and round(texts, 3) == stated.ZERO_RISK_PROBABILITY
            and texts > stated.WELL_ABOVE
            and all(risk.zero_risk_probability(f, p, n) == (1 - p) ** n for f in networks)
            and simulation.low <= float((1 - p) ** n) <= simulation.high
        ),
        "The exact sum over all samples rounds to the stated figure. At the study's p and n it "
        "equals (1 − p)^n, which lies in the interval of a seeded simulation.",
    )


def _population(networks: dict[Fraction, ExactNetwork], p: Fraction) -> Claim:
    def listing(risks: dict[int, Fraction] | dict[int, int]) -> str:
        return ", ".join(f"{value} at A = {a}" for a, value in risks.items())

    texts = {a: _risk(a, stated.PROBABILITY) for a in stated.POPULATION_RISKS}
    return Claim(
        "risk_population",
        "tutorial",
        f"The population risk is {float(stated.PROBABILITY)}·A²: "
        f"{listing(stated.POPULATION_RISKS)}.",
        listing(texts),
        exact_verdict(
            texts == stated.POPULATION_RISKS
            and all(risk.population_risk(f, p) == p * a**2 for a, f in networks.items())
            and all(torch_computes(f, f.on_interval(-ONE, ONE)) for f in networks.values())
        ),
        "The network's exact expected loss is the stated one, and p·A² at the study's p and A.",
    )


def _unbounded(beating: dict[Fraction, int], p: Fraction, n: int) -> Claim:
    def beats(amplitude: int, bound: Fraction) -> bool:
        network = constructions.single_unit(Fraction(amplitude))
        unseen = risk.empirical_risk(network, ones=0, sample_size=n) == 0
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
