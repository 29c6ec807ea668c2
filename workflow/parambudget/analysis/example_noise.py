"""What a difference of two mean scores owes to the choice of test examples.

Seeds and examples are crossed random effects: an answer is a mean, plus the seed's effect, plus the
example's, plus a residual. The variance over seeds already holds the residual's part.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.analysis.statistics import Estimate, Sample
from parambudget.data.splitting import Numbers, SplitRule
from parambudget.tasks import Task

_STRETCHES = 10  # of a series, which count as independent


@dataclass(frozen=True)
class Answers:
    """How the runs of one network scored on each test example, or each unit of examples."""

    means: Sample  # for each example, over the runs
    residual_variance: float  # of the mean score


def example_scores(predicted: NDArray[Any], labels: NDArray[Any], task: Task) -> dict[str, Sample]:
    """Each example's part in each metric that follows from the predictions."""
    scores = {m.name: m.by_example(predicted, labels) for m in task.metrics if m.by_example}
    return {name: values for name, values in scores.items() if values is not None}


def units_of(rule: SplitRule) -> Numbers | None:
    """Number the test examples so that only those with one number depend on each other."""
    if rule.times is not None:
        earlier = np.sort(rule.times).searchsorted(rule.times)
        return np.unique(earlier * _STRETCHES // len(earlier), return_inverse=True)[1]
    return None if rule.groups is None else np.unique(rule.groups, return_inverse=True)[1]


def by_unit(scores: Mapping[str, Sample], units: Numbers | None) -> Mapping[str, Sample]:
    """A score for each unit. They have the examples' mean, and its cluster-robust variance."""
    if units is None:
        return scores
    mean_size = len(units) / (units.max() + 1)
    return {
        measure: own.mean() + np.bincount(units, own - own.mean()) / mean_size
        for measure, own in scores.items()
    }


def collect_answers(runs: Iterable[Mapping[str, NDArray[Any]]]) -> dict[str, Answers]:
    """Sum up the runs' scores for each measure. Empty without two runs and two examples."""
    totals: dict[str, Sample] = defaultdict(lambda: np.zeros(1))
    variances = defaultdict(list)
    for run in runs:
        for measure, scores in run.items():
            totals[measure] = totals[measure] + scores
            variances[measure].append(scores.var())
    answers = {}
    for measure, total in totals.items():
        seeds, examples = len(variances[measure]), len(total)
        if min(seeds, examples) > 1:
            means = total / seeds
            # What varies within a run, less the examples' effects.
            unexplained = np.mean(variances[measure]) - means.var()
            answers[measure] = Answers(means, float(unexplained) / ((seeds - 1) * (examples - 1)))
    return answers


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
