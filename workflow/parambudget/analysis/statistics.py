"""Tests and intervals over seeds or splits. They assume that a metric is about normal there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

# What scipy.stats calls for t, normal and noncentral t, without its overhead on each of many pairs.
from scipy.special import nctdtr, ndtr, ndtri, stdtr, stdtrit

from parambudget.study.model import ALPHA

POWER = 0.8

_DIGITS = 12  # beyond these, two metrics differ by rounding only

Sample = NDArray[np.float64]

_FEWEST_SEEDS = 8  # with fewer, two equal values already look odd
_MOST_SEEDS = 5000  # beyond, SciPy's p-value for Shapiro and Wilk's test is inaccurate
_LEVEL = 0.01
_MOST_EXACT_RANKS = 300  # beyond, the normal approximation is as good, and far quicker
_COUNTLESS = 1e18  # seeds, which a table's column cannot hold


@dataclass(frozen=True)
class Variance:
    """One part of an estimate's variance."""

    size: float
    freedom: float


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    degrees_of_freedom: float
    # What the variance owes to the choice of examples, and what to the runs, if that is known.
    parts: tuple[Variance, Variance] | None = None

    @classmethod
    def of_parts(cls, value: float, of_examples: Variance, of_runs: Variance) -> Self:
        return cls(value, *_pooled([of_examples, of_runs]), (of_examples, of_runs))

    @property
    def half_width(self) -> float:
        return self.reach(ALPHA / 2)

    def reach(self, level: float) -> float:
        """How far from the value a one-sided bound lies that fails with this probability."""
        return float(stdtrit(self.degrees_of_freedom, 1 - level)) * self.standard_error

    def interval(self) -> tuple[float, float]:
        return self.value - self.half_width, self.value + self.half_width

    def p_above(self, threshold: float) -> float:
        """A one-sided p-value, small if the true value is clearly above the threshold."""
        return self._upper_tail(self.value - threshold)

    def p_nonzero(self) -> float:
        return 2 * self._upper_tail(abs(self.value))

    def p_within(self, margin: float) -> float:
        """Two one-sided tests: small if the true value is clearly between -margin and margin."""
        return self._upper_tail(margin - abs(self.value))

    def _upper_tail(self, distance: float) -> float:
        return float(stdtr(self.degrees_of_freedom, -distance / self.standard_error))


def varies(sample: Sample) -> bool:
    """Whether a sample shows any noise. One seed, or seeds that agree by chance, show none."""
    return len(sample) > 1 and bool(np.ptp(sample) > 10**-_DIGITS)


def sum_of_means(samples: Sequence[Sample]) -> Estimate | None:
    """Estimate a sum of independent means (Welch, Satterthwaite). None if the noise is unknown."""
    if min(map(len, samples)) < 2 or not any(map(varies, samples)):
        return None
    parts = [Variance(float(own.var(ddof=1)) / len(own), len(own) - 1) for own in samples]
    return Estimate(sum(float(sample.mean()) for sample in samples), *_pooled(parts))


def _pooled(parts: Sequence[Variance]) -> tuple[float, float]:
    """The standard error of independent parts together, and Satterthwaite's degrees of freedom."""
    whole = sum(part.size for part in parts)
    # As shares of their sum, since the squares of huge errors would overflow.
    return math.sqrt(whole), 1 / sum((part.size / whole) ** 2 / part.freedom for part in parts)


def mean_over_splits(values: Sample, overlap: float) -> Estimate | None:
    """Estimate a mean over random splits of one dataset, by Nadeau and Bengio (2003).

    Splits share their examples, so the variance is (1/J + n_test/n_train)·s², not s²/J.
    """
    if not varies(values):
        return None
    variance, freedom = float(values.var(ddof=1)), len(values) - 1
    parts = Variance(overlap * variance, freedom), Variance(variance / len(values), freedom)
    error = math.sqrt((1 / len(values) + overlap) * variance)
    return Estimate(float(values.mean()), error, freedom, parts)


def chance_to_settle(estimate: Estimate, factor: float, margin: float, level: float) -> float:
    """The chance of a winner or of equivalence, once there are so many times the runs.

    The examples stay the same, and so does their part of the variance. The estimate moves only by
    the luck of the runs that is averaged away.
    """
    assert estimate.parts
    of_examples, of_runs = estimate.parts
    fewer = Variance(of_runs.size / factor, factor * (of_runs.freedom + 1) - 1)
    error, freedom = _pooled([of_examples, fewer])
    winner = float(stdtrit(freedom, 1 - level / 2)) * error
    equivalent = np.fmax(0, margin - float(stdtrit(freedom, 1 - ALPHA)) * error)
    if equivalent >= winner or not of_runs.size:
        return float(not equivalent < abs(estimate.value) < winner)
    ends = np.array([equivalent, winner, -winner, -equivalent]) - estimate.value
    below = stdtr(of_runs.freedom, ends / math.sqrt(of_runs.size - fewer.size))
    return float(1 - (below[1] - below[0]) - (below[3] - below[2]))


def holm(p_values: Sample) -> Sample:
    """Holm's (1979) step-down adjustment for testing all of them at once."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def signed_rank_p(differences: Sample) -> float:
    """Wilcoxon's two-sided p-value, over all ways to flip the signs. Zeros are left out.

    SciPy's exact test allows no ties or zeros, and its permutation test samples beyond 13 values.
    """
    differences = differences[differences != 0]
    ranks = _doubled_ranks(differences)
    smaller = int(min(ranks[differences > 0].sum(), ranks[differences < 0].sum()))
    if len(ranks) > _MOST_EXACT_RANKS:
        return 2 * float(ndtr((2 * smaller - ranks.sum()) / np.linalg.norm(ranks)))
    chances = np.zeros(smaller + 1)  # of each sum of ranks, up to the one seen
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def ranks_lie_below_zero(differences: Sample) -> bool:
    """The side to which Wilcoxon's test points."""
    differences = differences[differences != 0]
    return bool(np.sign(differences) @ _doubled_ranks(differences) < 0)


def _doubled_ranks(differences: Sample) -> NDArray[np.intp]:
    """Of their sizes. Doubled, so that the middle rank of a tie is whole."""
    sizes = np.abs(differences).round(_DIGITS)
    ordered = np.sort(sizes)
    return ordered.searchsorted(sizes, "left") + ordered.searchsorted(sizes, "right") + 1


def share_above(a: Sample, b: Sample) -> float:
    """The share of all pairs in which a's value is above b's, with ties as halves (U/nm)."""
    a, b = a.round(_DIGITS), np.sort(b.round(_DIGITS))
    return float((b.searchsorted(a, "left") + b.searchsorted(a, "right")).mean()) / (2 * len(b))


def seeds_to_detect(difference: float, terms: Sequence[Sample], level: float) -> int | None:
    """The seeds that give the test of a `sum_of_means` POWER, or None if no count would."""
    variances = [float(sample.var(ddof=1)) for sample in terms]
    variance = sum(variances)

    def power(seeds: int) -> float:
        freedom = (seeds - 1) / sum((each / variance) ** 2 for each in variances)
        shift = difference / math.sqrt(variance / seeds)
        return 1 - float(nctdtr(freedom, shift, stdtrit(freedom, 1 - level / 2)))

    # Known variances would need this many. Estimating them costs a few more.
    known = variance * ((ndtri(1 - level / 2) + ndtri(POWER)) / difference) ** 2
    if not known < _COUNTLESS:
        return None
    least = max(2, math.ceil(known))
    # Bounded, since the power of billions of seeds no longer changes within rounding.
    return next((n for n in range(least, least + 100) if not power(n) < POWER), least)


def is_far_from_normal(values: Sample, among: int) -> bool:
    """Shapiro and Wilk's test, with Bonferroni's correction for looking at `among` samples."""
    values = values[:_MOST_SEEDS]
    if len(values) < _FEWEST_SEEDS or not np.ptp(values) > 0:
        return False
    from scipy.stats import shapiro  # late, since it takes most of a second

    # The test ignores the scale, but SciPy takes values with a tiny range for constant.
    return bool(shapiro(values / np.ptp(values)).pvalue < _LEVEL / among)
