"""Tests and intervals over seeds. They assume that a metric is about normal over seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

ALPHA = 0.05

Sample = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    degrees_of_freedom: float

    def interval(self) -> tuple[float, float]:
        half = float(stats.t.isf(ALPHA / 2, self.degrees_of_freedom)) * self.standard_error
        return self.value - half, self.value + half

    def p_above(self, threshold: float) -> float:
        """One-sided: small if the true value is clearly above the threshold."""
        t = (self.value - threshold) / self.standard_error
        return float(stats.t.sf(t, self.degrees_of_freedom))


def varies(sample: Sample) -> bool:
    """One seed, or seeds that agree by chance, say nothing about the noise."""
    return len(sample) > 1 and bool(np.ptp(sample) > 1e-12)


def sum_of_means(samples: Sequence[Sample]) -> Estimate | None:
    """For independent samples, after Welch and Satterthwaite. None if the noise is unknown."""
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
