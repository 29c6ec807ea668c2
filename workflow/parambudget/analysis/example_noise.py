"""What a difference of two mean accuracies owes to the choice of test examples.

Seeds and examples are crossed random effects: an answer is a mean, plus the seed's effect, plus the
example's, plus a residual. The variance over seeds already holds the residual's part.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parambudget.analysis.statistics import Estimate, Sample


@dataclass(frozen=True)
class Answers:
    """Those of one network's runs."""

    shares: Sample  # for each example, of the runs that get it right
    residual_variance: float  # of the mean accuracy


def collect_answers(runs: Iterable[NDArray[np.bool_]]) -> Answers | None:
    """From whether each run gets each example right. None without two runs and two examples."""
    counts, accuracies = np.zeros(1), []
    for correct in runs:
        counts = counts + correct
        accuracies.append(correct.mean())
    seeds, examples = len(accuracies), len(counts)
    if min(seeds, examples) < 2:
        return None
    shares, mean = counts / seeds, np.mean(accuracies)
    # Answers are 0 or 1, so their variance is mean × (1 − mean). Both effects take their part.
    unexplained = mean * (1 - mean) - np.var(accuracies) - shares.var()
    return Answers(shares, float(unexplained) / ((seeds - 1) * (examples - 1)))


def joint_interval(over_seeds: Estimate, a: Answers, b: Answers) -> tuple[float, float]:
    """Over seeds and examples. Half-widths add as squares, so it holds the interval over seeds."""
    examples = len(a.shares)
    variance = float((a.shares - b.shares).var(ddof=1)) / examples
    error = math.sqrt(max(0, variance - a.residual_variance - b.residual_variance))
    over_examples = Estimate(over_seeds.value, error, examples - 1)
    half_width = math.hypot(over_seeds.half_width, over_examples.half_width)
    return over_seeds.value - half_width, over_seeds.value + half_width
