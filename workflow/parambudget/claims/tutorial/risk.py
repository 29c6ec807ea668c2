"""The risk example: X is 1 with a small probability and else 0, Y is 0, the loss is squared."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
import torch

from parambudget.claims.tutorial.findings import Simulation
from parambudget.claims.tutorial.torch_twin import to_torch
from parambudget.exact.network import ONE, ZERO, ExactNetwork

_TRIALS = 100_000
_TRIALS_AT_ONCE = 1000
# A miss fails the workflow, so it must all but never happen by chance.
_CONFIDENCE = 0.999999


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
