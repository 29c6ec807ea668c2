"""What a study of the paper's size would find, given our runs and how few they are."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from parambudget.analysis.statistics import Sample
from parambudget.claims.paper import stated
from parambudget.claims.paper.rules import Accuracies

SIMULATED_STUDIES = 20_000

# A figure is a signed sum of some of the architectures' means. This maps the means to the signs.
Figure = Callable[[Sample], Sample]


def lowest(means: Sample) -> Sample:
    return np.asarray(np.eye(means.shape[-1])[means.argmin(axis=-1)])


def highest(means: Sample) -> Sample:
    return lowest(-means)


def spread(means: Sample) -> Sample:
    return highest(means) - lowest(means)


def value_of(figure: Figure, means: Sample) -> Sample:
    return np.asarray((figure(means) * means).sum(axis=-1))


def prediction_interval(figure: Figure, runs: Sample, level: float) -> tuple[float, float]:
    """Predict the figure of a new three-seed study, from architectures × seeds that all vary.

    A parametric bootstrap-t of (their figure − ours). Simulating both studies cancels the bias that
    picking an extreme gives ours. For one architecture it is mean ± t·s·√(1/n + 1/3).
    """
    random, (architectures, seeds) = np.random.default_rng(0), runs.shape
    means, sds = runs.mean(axis=1), runs.std(axis=1, ddof=1)
    shape = (SIMULATED_STUDIES, architectures)
    ours, theirs = (random.normal(means, sds / math.sqrt(n), shape) for n in (seeds, stated.SEEDS))
    our_variances = sds**2 * random.chisquare(seeds - 1, shape) / (seeds - 1)
    # An architecture's variance matters as often as its mean enters the figure.
    weights = np.abs(figure(theirs)).mean(axis=0)
    scale = np.sqrt((sds**2 @ weights) / (our_variances @ weights))
    errors = (value_of(figure, theirs) - value_of(figure, ours)) * scale
    low, high = value_of(figure, means) + np.quantile(errors, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def spread_from_noise(runs: Sample) -> float:
    """The mean spread of a three-seed study, if the architectures differed in nothing but SD."""
    errors = runs.std(axis=1, ddof=1) / math.sqrt(stated.SEEDS)
    means = np.random.default_rng(0).normal(0, errors, (SIMULATED_STUDIES, len(runs)))
    return float(value_of(spread, means).mean())


@lru_cache(maxsize=3)  # for the rules that share a reading
def three_seed_studies(ours: Accuracies) -> Accuracies:
    """Simulate studies with our covariances. Each draws its own true means, as ours are unsure."""
    random, seeds = np.random.default_rng(0), ours.seeds
    measures = (ours.test, ours.first_epoch, ours.second_epoch, ours.last_epoch)
    simulated = {}
    for name in ours.test:
        runs = np.array([measure[name] for measure in measures])
        # The first of a study's draws moves its true mean, and the others are its runs.
        shape = (SIMULATED_STUDIES, 1 + stated.SEEDS)
        noise = random.multivariate_normal(np.zeros(len(runs)), np.cov(runs), shape)
        noise /= np.sqrt(random.chisquare(seeds - 1, (SIMULATED_STUDIES, 1, 1)) / (seeds - 1))
        simulated[name] = runs.mean(axis=1) + noise[:, :1] / math.sqrt(seeds) + noise[:, 1:]
    test, first, second, last = (
        {name: runs[..., i] for name, runs in simulated.items()} for i in range(len(measures))
    )
    return replace(ours, test=test, first_epoch=first, second_epoch=second, last_epoch=last)
