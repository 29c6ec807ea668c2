"""What architectures are compared on. scikit-learn gives the same values.

A new metric is a function here and a line in its task's table below. It is worked out from the
outputs that runs have stored, so it retrains nothing.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Array, Description
from parambudget.tasks.logits import log_probabilities

Scores = dict[str, float | None]  # A metric is None where the labels leave it undefined.
Unit = Literal["points", "steps", "nats", "bits", "target units", "squared target units", "units"]
Values = TypeVar("Values", float, NDArray[np.float64])


@dataclass(frozen=True)
class Metric:
    """Its `name` is a column of runs.csv, a value of `primary` and a key of the margins."""

    name: str
    words: str
    higher_is_better: bool
    unit: Unit
    perfect: float = 1.0  # The best score if higher is better; infinite if there is none.
    may_be_negative: bool = False
    is_by_class: bool = False  # True if a rare class counts as much as a common one.
    # The default margin of equivalence, and its reason for the manual. In the target's units, it is
    # a share of the target's spread.
    margin: float = field(default=math.nan, compare=False)
    about_margin: str = field(default="", compare=False)
    # From outputs, labels and the data's description. The task has the loss and the usual score.
    of_outputs: Callable[[Array, Array, Description], float | None] | None = None
    # From the same, a value for each example whose mean is the metric. Where the metric is no mean,
    # it follows the influence function, but is not centred within each class: a rare class has too
    # few examples in a test part for that. Without it, no test allows for the examples.
    by_example: Callable[[Array, Array, Description], Array | None] | None = None

    def error_of(self, score: Values) -> Values:
        """What a score lacks of a perfect one or, without that, its inverse."""
        if self.higher_is_better and self.perfect == math.inf:
            return 1 / score
        return self.perfect - score if self.higher_is_better else score

    @property
    def is_share(self) -> bool:
        return self.unit == "points"

    @property
    def is_steps(self) -> bool:
        return self.unit == "steps"

    @property
    def measure(self) -> str:
        """What it takes on the test part, such as "auroc". Empty for the gap and the steps."""
        return self.name.removeprefix("test_") if self.name.startswith("test_") else ""


def _are_right(outputs: Array, labels: Array, data: Description) -> Array:
    return np.asarray(outputs.argmax(axis=1) == labels, np.float64)


def _cross_entropies(outputs: Array, labels: Array, data: Description) -> Array:
    return np.asarray(-log_probabilities(outputs)[np.arange(len(labels)), labels])


def _balanced_accuracy(outputs: Array, labels: Array, data: Description) -> float:
    counts = np.bincount(labels, minlength=data.outputs)
    right = np.bincount(labels[outputs.argmax(axis=1) == labels], minlength=data.outputs)
    present = np.flatnonzero(counts)
    return float((right[present] / counts[present]).mean())


def _balanced_accuracy_by_example(outputs: Array, labels: Array, data: Description) -> Array:
    counts = np.bincount(labels)
    weights = len(labels) / (np.count_nonzero(counts) * counts[labels])
    return np.asarray(weights * _are_right(outputs, labels, data))


def _auroc(outputs: Array, labels: Array, data: Description) -> float | None:
    """Ties count as halves."""
    areas = []
    for _, _, positives, negatives in _rankings(outputs, labels, data):
        areas.append(_twice_below(negatives, positives).mean() / (2 * len(negatives)))
    return float(sum(areas) / len(areas)) if areas else None


def _auroc_by_example(outputs: Array, labels: Array, data: Description) -> Array | None:
    """From the share of its pairs that each example ranks rightly (DeLong et al., 1988)."""
    values = []
    for scores, is_positive, positives, negatives in _rankings(outputs, labels, data):
        right = np.where(
            is_positive,
            _twice_below(negatives, scores) / (2 * len(negatives)),
            1 - _twice_below(positives, scores) / (2 * len(positives)),
        )
        weights = len(labels) / np.where(is_positive, len(positives), len(negatives))
        values.append(weights * right - right[is_positive].mean())
    return np.asarray(np.mean(values, axis=0)) if values else None


def _twice_below(ordered: Array, scores: Array) -> Array:
    """Twice the number of values below each score, and once those that equal it."""
    return np.asarray(ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right"))


def _average_precision(outputs: Array, labels: Array, data: Description) -> float | None:
    precisions = []
    for _, _, positives, negatives in _rankings(outputs, labels, data):
        true, false = _found(positives, negatives)
        precisions.append((true / (true + false)).mean())
    return float(sum(precisions) / len(precisions)) if precisions else None


def _average_precision_by_example(outputs: Array, labels: Array, data: Description) -> Array | None:
    """An example changes the precision at each threshold that it passes. A positive adds one."""
    values = []
    for scores, is_positive, positives, negatives in _rankings(outputs, labels, data):
        true, false = _found(positives, negatives)
        precisions, passed = true / (true + false), positives.searchsorted(scores, "right")
        gain, loss = (
            np.append(0, np.cumsum(n / (true + false) ** 2))[passed] for n in (false, true)
        )
        influence = np.where(is_positive, precisions[passed - 1] + gain, -loss)
        values.append(influence * len(labels) / len(positives))
    return np.asarray(np.mean(values, axis=0)) if values else None


def _found(positives: Array, negatives: Array) -> tuple[Array, Array]:
    """The true and the false positives, with each positive example's score as the threshold."""
    true = len(positives) - positives.searchsorted(positives)
    return true, len(negatives) - negatives.searchsorted(positives)


class _Ranking(NamedTuple):
    """One class against the rest."""

    scores: Array
    is_positive: Array
    positives: Array  # their scores, in order
    negatives: Array


def _rankings(outputs: Array, labels: Array, data: Description) -> Iterator[_Ranking]:
    """One for each class that occurs or, of two classes, for the rarer."""
    present = np.flatnonzero(np.bincount(labels)).tolist()
    if len(present) < 2:
        return
    if data.outputs == 2:
        # The log-odds rank as the probability does, and never round to a tie.
        rarer = 1 if data.rarer_class is None else data.rarer_class
        scores = {rarer: outputs[:, rarer] - outputs[:, 1 - rarer]}
    else:
        columns = log_probabilities(outputs).T
        scores = {each: columns[each] for each in present}
    for each, own in scores.items():
        is_positive = labels == each
        yield _Ranking(own, is_positive, np.sort(own[is_positive]), np.sort(own[~is_positive]))


def _squared_errors(outputs: Array, labels: Array, data: Description) -> Array:
    return np.asarray(np.square(_absolute_errors(outputs, labels, data)))


def _rmse_by_example(outputs: Array, labels: Array, data: Description) -> Array:
    squares = _squared_errors(outputs, labels, data)
    rmse = math.sqrt(squares.mean())
    return (squares / rmse + rmse) / 2 if rmse else squares


def _mae(outputs: Array, labels: Array, data: Description) -> float:
    assert data.target
    return data.target.sd * float(np.abs(outputs[:, 0] - labels).mean())


def _absolute_errors(outputs: Array, labels: Array, data: Description) -> Array:
    assert data.target
    return np.asarray(data.target.sd * np.abs(outputs[:, 0] - labels))


def _r2(outputs: Array, labels: Array, data: Description) -> float | None:
    if not np.ptp(labels):
        return None
    return float(1 - np.square(outputs[:, 0] - labels).mean() / labels.var(dtype=np.float64))


def _r2_by_example(outputs: Array, labels: Array, data: Description) -> Array | None:
    if not np.ptp(labels):
        return None
    squares = np.square(outputs[:, 0] - labels)
    spreads = np.square(labels - labels.mean(dtype=np.float64), dtype=np.float64)
    unexplained = squares.mean() / spreads.mean()
    return np.asarray(1 - unexplained - (squares - unexplained * spreads) / spreads.mean())


def mean_over_bytes(sums: Array, lengths: Array) -> float:
    return float(sums.sum(dtype=np.float64) / lengths.sum(dtype=np.int64))


def _nats_by_window(outputs: Array, labels: Array, data: Description) -> Array:
    """A short window counts for as many bytes as it has."""
    mean = mean_over_bytes(outputs, labels)
    return np.asarray(mean + (outputs[:, 0] - mean * labels) / labels.mean())


def _bits_by_window(outputs: Array, labels: Array, data: Description) -> Array:
    return _nats_by_window(outputs, labels, data) / math.log(2)


# Each table starts with the task's usual score and its gap.
OF_CLASSES = (
    Metric(
        "test_accuracy",
        "test accuracy",
        higher_is_better=True,
        unit="points",
        margin=0.0015,
        about_margin="The default is the standard error of MNIST's test set at 97.7%. Your data "
        "may call for more.",
        by_example=_are_right,
    ),
    Metric(
        "gap",
        "overfitting gap",
        higher_is_better=False,
        unit="points",
        may_be_negative=True,
        margin=0.0015,
        about_margin="Between training and test accuracy.",
        by_example=_are_right,  # A gap has the test examples' noise of its score.
    ),
    Metric(
        "steps_to_threshold",
        "steps to threshold",
        higher_is_better=False,
        unit="steps",
        margin=20.0,
        about_margin="The default is a convention: about the 16 steps that the curve averages "
        "over, at batches of 64.",
    ),
    Metric(
        "test_balanced_accuracy",
        "test balanced accuracy",
        higher_is_better=True,
        unit="points",
        is_by_class=True,
        margin=0.005,
        about_margin="The default is a convention. With two classes, it is one point of one "
        "class's recall.",
        of_outputs=_balanced_accuracy,
        by_example=_balanced_accuracy_by_example,
    ),
    Metric(
        "test_auroc",
        "test AUROC",
        higher_is_better=True,
        unit="points",
        is_by_class=True,
        margin=0.005,
        about_margin="The default is a convention: one in 200 pairs of examples is ranked the "
        "other way.",
        of_outputs=_auroc,
        by_example=_auroc_by_example,
    ),
    Metric(
        "test_average_precision",
        "test average precision",
        higher_is_better=True,
        unit="points",
        is_by_class=True,
        margin=0.01,
        about_margin="The default is a convention: one point of precision at every recall.",
        of_outputs=_average_precision,
        by_example=_average_precision_by_example,
    ),
    Metric(
        "test_loss",
        "test loss",
        higher_is_better=False,
        unit="nats",
        margin=0.005,
        about_margin="If left out, 0.005 nats, or for a regression 1% of the target's variance, "
        "as a convention.",
        by_example=_cross_entropies,
    ),
)
OF_A_NUMBER = (
    Metric(
        "test_rmse",
        "test RMSE",
        higher_is_better=False,
        unit="target units",
        margin=0.01,
        about_margin="In the target's units. If left out, 1% of the target's SD, as a convention.",
        by_example=_rmse_by_example,
    ),
    Metric(
        "rmse_gap",
        "overfitting gap",
        higher_is_better=False,
        unit="target units",
        may_be_negative=True,
        margin=0.01,
        about_margin="As for `test_rmse`.",
        by_example=_rmse_by_example,
    ),
    Metric(
        "test_mae",
        "test MAE",
        higher_is_better=False,
        unit="target units",
        margin=0.01,
        about_margin="As for `test_rmse`.",
        of_outputs=_mae,
        by_example=_absolute_errors,
    ),
    Metric(
        "test_r2",
        "test R²",
        higher_is_better=True,
        unit="points",
        may_be_negative=True,
        margin=0.01,
        about_margin="The default is a convention: 1% of the test targets' variance.",
        of_outputs=_r2,
        by_example=_r2_by_example,
    ),
    Metric(
        "test_loss",
        "test loss",
        higher_is_better=False,
        unit="squared target units",
        margin=0.01,
        by_example=_squared_errors,
    ),
)
OF_A_TEXT = (
    Metric(
        "test_bits_per_byte",
        "test bits per byte",
        higher_is_better=False,
        unit="bits",
        margin=0.007,
        about_margin="If left out, 0.007 bits, which is about the margin of `test_loss`.",
        by_example=_bits_by_window,
    ),
    Metric(
        "bits_gap",
        "overfitting gap",
        higher_is_better=False,
        unit="bits",
        may_be_negative=True,
        margin=0.007,
        about_margin="As for `test_bits_per_byte`.",
        by_example=_bits_by_window,
    ),
    Metric(
        "test_loss",
        "test loss",
        higher_is_better=False,
        unit="nats",
        margin=0.005,
        by_example=_nats_by_window,
    ),
)
