"""What each held-out example adds to a score, and the noise that the choice of examples causes.

Examples and repeats are crossed random effects: an example's score is a mean, plus the repeat's
effect, plus the example's, plus a residual. A repeat is a round of folds or, where all runs share
one test part, a seed or a split. Examples that belong together count as one unit.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from parambudget.analysis.statistics import Estimate, Sample, Variance, varies
from parambudget.data.splitting import Numbers, SplitRule
from parambudget.records.datasets import Description, HeldOut
from parambudget.tasks import task_of

_STRETCHES = 10  # of a series, which count as independent
_MOST_REPEATS = 20  # On one test part, further runs are averaged in with these, to bound memory.


@dataclass(frozen=True)
class Examples:
    """The examples that a dataset's runs are tested on."""

    count: int
    folds: int = 0  # in a round, or 0 if all runs have the same test part
    units: Numbers | None = None  # for each example, unless all are independent
    decide: bool = True  # False if the verdicts hold for these very examples, as on MNIST.


def units_of(rule: SplitRule) -> Numbers | None:
    """Number the examples so that only those with one number depend on each other."""
    if rule.times is not None:
        earlier = np.sort(rule.times).searchsorted(rule.times)
        return np.unique(earlier * _STRETCHES // len(earlier), return_inverse=True)[1]
    return None if rule.groups is None else np.unique(rule.groups, return_inverse=True)[1]


def unit_scores(
    runs: Iterable[tuple[int, HeldOut | None, Description]], examples: Examples
) -> dict[str, Sample]:
    """For each metric that all of a learner's runs have by example, its repeats × units.

    Each run comes with its split or, if there is just one split, with the position of its seed.
    """
    totals: dict[str, dict[int, Sample]] = defaultdict(
        lambda: defaultdict(lambda: np.zeros(examples.count))
    )
    counts: dict[int, Sample] = defaultdict(lambda: np.zeros(examples.count))
    for position, held_out, data in runs:
        if not held_out:
            return {}
        repeat = position // examples.folds if examples.folds else position % _MOST_REPEATS
        places = held_out.rows if examples.folds else np.arange(examples.count)
        counts[repeat][places] += 1
        outputs = held_out.outputs.astype(np.float64)
        for metric in task_of(data).metrics:
            # A gap holds a training score too, which only one test part leaves aside.
            if metric.by_example and (metric.measure or not examples.folds):
                values = metric.by_example(outputs, held_out.labels, data)
                totals[metric.name][repeat][places] += np.nan if values is None else values
    scores = {
        name: np.array([_by_unit(own[r] / counts[r], examples.units) for r in sorted(own)])
        for name, own in totals.items()
    }
    return {
        name: own for name, own in scores.items() if own.shape[1] > 1 and np.isfinite(own).all()
    }


def _by_unit(scores: Sample, units: Numbers | None) -> Sample:
    """A score for each unit: the jackknife's pseudo-values, with one unit left out at a time.

    The plain sums of the units would understate the variance wherever a few units are large.
    """
    if units is None:
        return scores
    sizes, sums = np.bincount(units), np.bincount(units, scores - scores.mean())
    return np.asarray(scores.mean() + (len(sizes) - 1) * sums / np.maximum(1, len(units) - sizes))


def over_rounds(splits: Sample, scores: Sample, folds: int) -> Estimate | None:
    """Estimate a mean from its value in each split, and for each round and unit.

    Rounds average the luck of training away, but not that of the sample. A unit is in the sample
    twice, as a test unit and as a training unit. The factor 2 for that is empirical.
    """
    if not varies(splits):
        return None
    of_units, residual = _components(scores)
    units = scores.shape[1]
    of_a_split = max(splits.var(ddof=1) - folds * of_units.size, folds * residual / units)
    of_training = Variance(float(of_a_split) / len(splits), len(splits) - 1)
    of_sample = Variance(2 * of_units.size, of_units.freedom)
    return Estimate.of_parts(float(splits.mean()), of_sample, of_training)


def with_test_examples(over_runs: Estimate, scores: Sample) -> Estimate:
    """Add the noise of drawing another test part. That of the runs holds the residual's already."""
    of_runs = Variance(over_runs.standard_error**2, over_runs.degrees_of_freedom)
    return Estimate.of_parts(over_runs.value, _components(scores)[0], of_runs)


def over_test_examples(value: float, scores: Sample) -> Estimate | None:
    """For learners that give each unit the same score in every repeat. None for any others."""
    if len(scores) < 2 or np.ptp(scores, axis=0).any() or not varies(scores[0]):
        return None
    return Estimate.of_parts(value, _components(scores)[0], Variance(0, len(scores) - 1))


def _components(scores: Sample) -> tuple[Variance, float]:
    """What the units' effects add to the variance of the mean, and the variance of a residual.

    A lone repeat cannot tell the two apart, and counts everything as the units'.
    """
    (repeats, units), means = scores.shape, scores.mean(axis=0)
    residual = 0.0
    if repeats > 1:
        residuals = scores - means - scores.mean(axis=1, keepdims=True) + means.mean()
        residual = float(np.square(residuals).sum()) / ((repeats - 1) * (units - 1))
    variance = max(0, float(means.var(ddof=1)) - residual / repeats) / units
    return Variance(variance, _freedom(means)), residual


def _freedom(values: Sample) -> float:
    """The degrees of freedom of a variance. They are fewer if a few values make up most of it."""
    count = len(values)
    if not np.ptp(values):
        return count - 1
    squares = np.square((values - values.mean()) / np.ptp(values))
    kurtosis = float(np.square(squares).mean() / squares.mean() ** 2)
    return min(count - 1, 2 * count / (kurtosis - (count - 3) / (count - 1)))
