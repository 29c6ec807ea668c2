"""Tests and intervals over seeds. They assume that a metric is about normal over seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# What scipy.stats calls for t, normal and noncentral t, without its overhead on each of many pairs.
from scipy.special import nctdtr, ndtri, stdtr, stdtrit

ALPHA = 0.05
POWER = 0.8

_DIGITS = 12  # beyond these, two metrics differ by rounding only

Sample = NDArray[np.float64]

_FEWEST_SEEDS = 8  # with fewer, two equal values already look odd
_MOST_SEEDS = 5000  # for SciPy's p-value
_LEVEL = 0.01


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    degrees_of_freedom: float

    @property
    def half_width(self) -> float:
        return float(stdtrit(self.degrees_of_freedom, 1 - ALPHA / 2)) * self.standard_error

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
    variances = [float(sample.var(ddof=1)) / len(sample) for sample in samples]
    weights = sum(v**2 / (len(sample) - 1) for v, sample in zip(variances, samples, strict=True))
    value = sum(float(sample.mean()) for sample in samples)
    return Estimate(value, math.sqrt(sum(variances)), sum(variances) ** 2 / weights)


def holm(p_values: Sample) -> Sample:
    """Holm's (1979) step-down adjustment for testing all of them at once."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def share_above(a: Sample, b: Sample) -> float:
    """The share of all pairs in which a's value is above b's, with ties as halves (U/nm)."""
    a, b = a.round(_DIGITS), np.sort(b.round(_DIGITS))
    return float((b.searchsorted(a, "left") + b.searchsorted(a, "right")).mean()) / (2 * len(b))


def seeds_to_detect(difference: float, a: Sample, b: Sample, level: float) -> int:
    """The seeds on each side that give Welch's test POWER, given the samples' variances."""
    variance_a, variance_b = float(a.var(ddof=1)), float(b.var(ddof=1))
    variance = variance_a + variance_b

    def power(seeds: int) -> float:
        freedom = (seeds - 1) * variance**2 / (variance_a**2 + variance_b**2)
        shift = difference / math.sqrt(variance / seeds)
        return 1 - float(nctdtr(freedom, shift, stdtrit(freedom, 1 - level / 2)))

    # Known variances would need this many. Estimating them costs a few more.
    least = max(2, math.ceil(variance * ((ndtri(1 - level / 2) + ndtri(POWER)) / difference) ** 2))
    # Bounded, since the power of billions of seeds no longer changes within rounding.
    return next((n for n in range(least, least + 100) if not power(n) < POWER), least)


def is_far_from_normal(values: Sample, among: int) -> bool:
    """Shapiro and Wilk's test, with Bonferroni's correction for looking at `among` samples."""
    values = values[:_MOST_SEEDS]
    if len(values) < _FEWEST_SEEDS or not np.ptp(values) > 0:
        return False
    from scipy.stats import shapiro  # late, since it takes most of a second

    return bool(shapiro(values / np.ptp(values)).pvalue < _LEVEL / among)
