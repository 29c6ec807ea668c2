"""What a network has to beat. Each is fitted on the training part and scored on the test part."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Dataset
from parambudget.records.streams import shuffled

# These bound the time and the memory of a fit.
_MOST_VALUES = 100_000_000
_MOST_WEIGHTS = 5_000_000
_MOST_ITERATIONS = 300


@dataclass(frozen=True)
class Baseline:
    model: str
    score: float | None  # test accuracy or RMSE
    note: str = ""


def trivial_baseline(data: Dataset) -> Baseline:
    labels = data.train.labels
    if data.description.target:
        return Baseline("the training mean", _score(labels.mean(dtype=np.float64), data))
    return Baseline("the commonest class", _score(np.bincount(labels).argmax(), data))


def linear_baseline(data: Dataset) -> Baseline:
    """Fit a linear model with scikit-learn's default penalty, which nothing tunes."""
    # Imported late: it takes a second, and the report only reads the scores.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    sizes, regression = data.description, bool(data.description.target)
    name = "ridge regression" if regression else "logistic regression"
    if sizes.inputs * sizes.outputs > _MOST_WEIGHTS:
        return Baseline(name, None, f"not fitted, since it has over {_MOST_WEIGHTS:,} weights")
    most, notes = _MOST_VALUES // (sizes.inputs + sizes.outputs), []
    inputs, labels = data.train.inputs, data.train.labels
    if len(labels) > most:
        sample = np.sort(shuffled(np.array(0), np.arange(1, len(labels) + 1))[:most])
        inputs, labels = inputs[sample], labels[sample]
        notes.append(f"fitted on a random {most:,} of the training examples")
    if np.ptp(labels) == 0:
        return Baseline(name, None, "not fitted, since its sample has one value of the target")
    model = Ridge() if regression else LogisticRegression(max_iter=_MOST_ITERATIONS)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(inputs.astype(np.float64), labels)
    if any(warning.category is ConvergenceWarning for warning in caught):
        notes.append(f"stopped after {_MOST_ITERATIONS} iterations, before it converged")
    tested = data.test.inputs
    batches = (tested[start : start + most] for start in range(0, len(tested), most))
    return Baseline(
        name, _score(np.concatenate([*map(model.predict, batches)]), data), "; ".join(notes)
    )


def _score(predicted: "NDArray[Any] | np.number[Any]", data: Dataset) -> float:
    if target := data.description.target:
        return target.sd * float(np.sqrt(np.square(predicted - data.test.labels).mean()))
    return float((predicted == data.test.labels).mean())
