"""The risk example with |A| ≤ B, where a bound does hold. docs/capacity.md derives it."""

import math
from fractions import Fraction
from functools import cache

from parambudget.claims.tutorial import risk, stated
from parambudget.claims.tutorial.findings import Coverage, Remedy
from parambudget.exact import constructions

_GRID = [Fraction(percent, 100) for percent in range(1, 100)]


def examine_remedy(limit: Fraction, probability: Fraction, n: int) -> Remedy:
    """Test the bound at the study's p, at the worst p of a grid, and with A beyond the limit."""
    slack = Fraction(math.sqrt(-math.log(stated.WELL_ABOVE) / (2 * n))) * limit**2

    @cache
    def empirical_risks(amplitude: Fraction) -> list[Fraction]:
        """For each number of ones in the sample."""
        network = constructions.single_unit(amplitude)
        return [risk.empirical_risk(network, ones, n) for ones in range(n + 1)]

    def exact(amplitude: Fraction, p: Fraction) -> float:
        least = risk.population_risk(constructions.single_unit(amplitude), p) - slack
        return float(risk.chance_of([each >= least for each in empirical_risks(amplitude)], p))

    def coverage(amplitude: Fraction, p: Fraction) -> Coverage:
        network = constructions.single_unit(amplitude)
        least = float(risk.population_risk(network, p) - slack)
        simulation = risk.simulate(network, p, n, lambda risks: risks >= least)
        return Coverage(float(amplitude), float(p), exact(amplitude, p), simulation)

    by_probability = {p: exact(limit, p) for p in _GRID}
    worst = min(by_probability, key=by_probability.__getitem__)
    beyond = max(math.floor(limit) + 1, risk.amplitude_beating(slack, probability))
    return Remedy(
        confidence=float(1 - stated.WELL_ABOVE),
        slack=float(slack),
        by_probability=[(float(p), chance) for p, chance in by_probability.items()],
        at_limit=coverage(limit, probability),
        at_worst=coverage(limit, worst),
        beyond=coverage(Fraction(beyond), probability),
    )
