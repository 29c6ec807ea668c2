"""The risk example: X is 1 with a small probability and else 0, Y is 0, the loss is squared."""

import math
from fractions import Fraction

import numpy as np
import torch

from parambudget.claims.tutorial.exact_network import ONE, ZERO, ExactNetwork
from parambudget.claims.tutorial.findings import Simulation
from parambudget.claims.tutorial.torch_twin import to_torch

_TRIALS = 100_000
_TRIALS_AT_ONCE = 1000
# A miss fails the workflow, so it must all but never happen by chance.
_CONFIDENCE = 0.999999


def population_risk(network: ExactNetwork, probability: Fraction) -> Fraction:
    return probability * network(ONE) ** 2 + (1 - probability) * network(ZERO) ** 2


def empirical_risk(network: ExactNetwork, ones: int, sample_size: int) -> Fraction:
    return population_risk(network, Fraction(ones, sample_size))


def zero_risk_probability(network: ExactNetwork, probability: Fraction, n: int) -> Fraction:
    """Summed over every possible sample, grouped by its number of ones."""
    chances = (
        math.comb(n, ones) * probability**ones * (1 - probability) ** (n - ones)
        for ones in range(n + 1)
        if empirical_risk(network, ones, n) == 0
    )
    return sum(chances, ZERO)


def amplitude_beating(bound: Fraction, probability: Fraction) -> int:
    """The smallest whole A with probability · A² > bound."""
    return math.isqrt(math.floor(bound / probability)) + 1


def simulate_zero_risk(network: ExactNetwork, probability: Fraction, n: int) -> Simulation:
    """The share of drawn samples on which the torch module has no loss (Clopper-Pearson)."""
    module, generator, zeros = to_torch(network), np.random.default_rng(0), 0
    for _ in range(_TRIALS // _TRIALS_AT_ONCE):
        drawn = generator.random((_TRIALS_AT_ONCE, n, 1)) < float(probability)
        with torch.no_grad():
            risks = module(torch.from_numpy(drawn).double()).square().mean(dim=1)
        zeros += int((risks == 0).sum())
    # Imported late: it takes a second, and the jobs that only read the findings need not wait.
    from scipy.stats import binomtest

    interval = binomtest(zeros, _TRIALS).proportion_ci(_CONFIDENCE, method="exact")
    share = zeros / _TRIALS
    return Simulation(_TRIALS, _CONFIDENCE, share, float(interval.low), float(interval.high))
