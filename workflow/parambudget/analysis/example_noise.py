"""What a difference of two mean scores owes to the choice of test examples.

Seeds and examples are crossed random effects: an answer is a mean, plus the seed's effect, plus the
example's, plus a residual. The variance over seeds already holds the residual's part.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.analysis.statistics import Estimate, Sample
from parambudget.records.datasets import Description


@dataclass(frozen=True)
class Answers:
    """How the runs of one network scored on each test example."""

    means: Sample  # for each example, over the runs
    residual_variance: float  # of the mean score


def example_scores(predicted: NDArray[Any], labels: NDArray[Any], data: Description) -> Sample:
    """Score each example, so that the mean is the accuracy, or the RMSE taken as linear."""
    if not data.target:
        return np.asarray(predicted == labels, np.float64)
    squares = np.square(predicted - labels, dtype=np.float64)
    rmse = math.sqrt(squares.mean())
    return np.asarray((squares / rmse + rmse) / 2 if rmse else squares, np.float64)


def collect_answers(runs: Iterable[NDArray[Any]]) -> Answers | None:
    """Sum up each run's scores on the examples. None without two runs and two examples."""
    totals, variances = np.zeros(1), []
    for scores in runs:
        totals = totals + scores
        variances.append(scores.var())
    seeds, examples = len(variances), len(totals)
    if min(seeds, examples) < 2:
        return None
    means = totals / seeds
    # What varies within a run, less the examples' effects.
    unexplained = np.mean(variances) - means.var()
    return Answers(means, float(unexplained) / ((seeds - 1) * (examples - 1)))


def joint_interval(
    over_seeds: Estimate, a: Answers, b: Answers, paired: bool = False
) -> tuple[float, float]:
    """The interval over seeds and examples. Half-widths add as squares, so it is never narrower."""
    examples = len(a.means)
    variance = float((a.means - b.means).var(ddof=1)) / examples
    # Paired runs share some of their residuals, so taking off both could take off too much.
    unshared = variance if paired else variance - a.residual_variance - b.residual_variance
    error = math.sqrt(max(0, unshared))
    over_examples = Estimate(over_seeds.value, error, examples - 1)
    half_width = math.hypot(over_seeds.half_width, over_examples.half_width)
    return over_seeds.value - half_width, over_seeds.value + half_width
