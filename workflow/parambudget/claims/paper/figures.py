"""The paper's stated figures: does each lie where simulated three-seed studies fall?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from parambudget.analysis.statistics import Sample, varies
from parambudget.claims.claim import Verdict
from parambudget.claims.paper import stated
from parambudget.claims.paper.rules import TRAINING_ACCURACY, Accuracies, Finding, Rule, Samples
from parambudget.study.model import ALPHA

SIMULATED_STUDIES = 20_000

# A figure is a signed sum of some of the architectures' means. This maps the means to the signs.
Figure = Callable[[Sample], Sample]

# With fewer, an interval is wide because we know little, and a figure inside it confirms nothing.
SEEDS_TO_CONFIRM = 10

Interval = tuple[float, float]


_CONFIRMING = f"Confirming that takes {SEEDS_TO_CONFIRM} seeds."
_ENDS = (
    "Both ends lie in the prediction intervals (95% together) for a three-seed study's lowest and "
    f"highest mean. {_CONFIRMING}"
)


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


def _range(samples: Samples, ends: Interval, unit: str, digits: int) -> Finding:
    runs = np.array(list(samples.values()))
    means = runs.mean(axis=1)
    measured = f"from {means.min():.{digits}f}{unit} to {means.max():.{digits}f}{unit or ' points'}"
    if not all(map(varies, runs)):
        return Finding(measured, "inconclusive")
    # Bonferroni's, so that the two intervals hold together.
    low, high = (prediction_interval(end, runs, 1 - ALPHA / 2) for end in (lowest, highest))
    # Few seeds can give ends that no study could have.
    low, high = (low[0], min(low[1], high[1], 100)), (max(low[0], high[0]), min(high[1], 100))
    predicted = f"lowest mean {_beside(low, ends[0])}; highest {_beside(high, ends[1])}"
    return Finding(measured, _verdict([low, high], ends, runs.shape[1]), predicted)


def _accuracy_spread(ours: Accuracies) -> Finding:
    runs = np.array(list(ours.test.values()))
    measured = f"{value_of(spread, runs.mean(axis=1)):.2f} points"
    if not all(map(varies, runs)):
        return Finding(measured, "inconclusive")
    low, high = prediction_interval(spread, runs, 1 - ALPHA)
    interval = max(0, low), high
    predicted = (
        f"{_beside(interval, stated.ACCURACY_SPREAD)}; "
        f"equally good networks would show about {spread_from_noise(runs):.2f}"
    )
    return Finding(measured, _verdict([interval], [stated.ACCURACY_SPREAD], ours.seeds), predicted)


def _beside(interval: Interval, figure: float) -> str:
    low, high = interval
    return f"{low:.2f} to {high:.2f} ({figure} is {'in' if low <= figure <= high else 'out'}side)"


def _verdict(intervals: Sequence[Interval], figures: Sequence[float], seeds: int) -> Verdict:
    if not all(low <= x <= high for (low, high), x in zip(intervals, figures, strict=True)):
        return "not reproduced"
    return "reproduced" if seeds >= SEEDS_TO_CONFIRM else "inconclusive"


ACCURACY_RANGE = Rule(
    "accuracy_range",
    "the range of accuracies",
    "Mean test accuracies lie from {}% to {}%.".format(*stated.ACCURACY_RANGE),
    _ENDS,
    lambda ours: _range(ours.test, stated.ACCURACY_RANGE, "%", digits=2),
)
ACCURACY_SPREAD = Rule(
    "accuracy_spread",
    "the spread from best to worst",
    f"Best minus worst is about {stated.ACCURACY_SPREAD} points.",
    f"It lies in the 95% prediction interval for a three-seed study's spread. {_CONFIRMING}",
    _accuracy_spread,
)
GAP_RANGE = Rule(
    "gap_range",
    "the range of gaps",
    "Gaps lie from {} to {} points.".format(*stated.GAP_RANGE),
    _ENDS,
    lambda ours: _range(ours.gap, stated.GAP_RANGE, "", digits=3),
    TRAINING_ACCURACY,
)
