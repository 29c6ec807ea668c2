"""Simple models as yardsticks for the networks. They have scikit-learn's defaults, untuned.

scikit-learn is imported late: that takes a second, and the report only reads the scores.
"""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Dataset
from parambudget.records.measures import (
    Measures,
    further_measures,
    plain_measures,
    quality,
    score_of,
)
from parambudget.records.streams import shuffled

# These bound the time and the memory of a fit.
_MOST_VALUES = 100_000_000
_MOST_WEIGHTS = 5_000_000
_MOST_ITERATIONS = 300
_MOST_FOR_TREES = 5000  # inputs × the trees of one round
_MOST_TREES_IN_A_ROUND = 100

_LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss


@dataclass(frozen=True)
class Baseline:
    model: str
    score: float | None  # test accuracy or RMSE
    note: str = ""  # why it is rough or missing
    measures: Measures = field(default_factory=dict)  # earlier releases wrote none
    is_balanced: bool = False

    @property
    def remark(self) -> str:
        return "; ".join(
            filter(None, ["with balanced class weights" * self.is_balanced, self.note])
        )


def fit_baselines(data: Dataset, is_table: bool, is_balanced: bool = False) -> dict[str, Baseline]:
    """`is_balanced` says whether the networks weigh their classes, as the baselines then do."""
    baselines = {"trivial": _trivial(data), "linear": _linear(data, is_balanced)}
    return baselines | ({"boosted_trees": _boosted_trees(data, is_balanced)} if is_table else {})


def _trivial(data: Dataset) -> Baseline:
    labels, sizes = data.train.labels, data.description
    if sizes.target:
        name, outputs = "the training mean", np.array([labels.mean(dtype=np.float64)])
    else:
        shares = np.bincount(labels, minlength=sizes.outputs) / len(labels)
        name, outputs = "the commonest class", _logits(shares)
    return _scored(name, np.broadcast_to(outputs, (sizes.test_examples, sizes.outputs)), data)


def _linear(data: Dataset, is_balanced: bool) -> Baseline:
    from sklearn.linear_model import LogisticRegression, Ridge

    sizes = data.description
    name = "ridge regression" if sizes.target else "logistic regression"
    if sizes.inputs * sizes.outputs > _MOST_WEIGHTS:
        return Baseline(name, None, f"not fitted, since it has over {_MOST_WEIGHTS:,} weights")
    model = Ridge() if sizes.target else LogisticRegression(max_iter=_MOST_ITERATIONS)
    return _fitted(name, model, data, _MOST_VALUES // (sizes.inputs + sizes.outputs), is_balanced)


def _boosted_trees(data: Dataset, is_balanced: bool) -> Baseline:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    name, sizes = "boosted trees", data.description
    trees = sizes.outputs if sizes.outputs > 2 else 1
    if trees > _MOST_TREES_IN_A_ROUND or sizes.inputs * trees > _MOST_FOR_TREES:
        return Baseline(name, None, "not fitted, since so many inputs or classes would take long")
    kind = HistGradientBoostingRegressor if sizes.target else HistGradientBoostingClassifier
    # Its own early stopping, on large data, fails if a class has just one example.
    # A rare class can make unpenalised leaves explode.
    model = kind(early_stopping=False, l2_regularization=float(not sizes.target), random_state=0)
    return _fitted(name, model, data, _MOST_VALUES // (sizes.inputs * trees), is_balanced)


def _fitted(name: str, model: Any, data: Dataset, most: int, is_balanced: bool) -> Baseline:
    """Fit a model on at most so many training examples, and score it."""
    from sklearn.exceptions import ConvergenceWarning

    inputs, labels, notes = data.train.inputs, data.train.labels, []
    if len(labels) > most:
        sample = np.sort(shuffled(np.array(0), np.arange(1, len(labels) + 1))[:most])
        inputs, labels = inputs[sample], labels[sample]
        notes.append(f"fitted on a random {most:,} of the training examples")
    if np.ptp(labels) == 0:
        return Baseline(name, None, "not fitted, since its sample has one value of the target")
    if is_balanced:
        model.set_params(class_weight="balanced")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(inputs.astype(np.float64), labels)
    if any(warning.category is ConvergenceWarning for warning in caught):
        notes.append(f"stopped after {_MOST_ITERATIONS} iterations, before it converged")
    outputs = np.zeros((len(data.test.labels), data.description.outputs))
    for start in range(0, len(outputs), most):
        batch, own = data.test.inputs[start : start + most], outputs[start : start + most]
        if data.description.target:
            own[:, 0] = model.predict(batch)
        else:
            own[:, model.classes_] = model.predict_proba(batch)
            own[:] = _logits(own)
    return _scored(name, outputs, data, "; ".join(notes), is_balanced)


def _logits(probabilities: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.log(np.maximum(probabilities, _LEAST_PROBABILITY)))


def _scored(
    name: str, outputs: NDArray[Any], data: Dataset, note: str = "", is_balanced: bool = False
) -> Baseline:
    labels, sizes = data.test.labels, data.description
    score = score_of(outputs, labels, sizes)
    measures = {**plain_measures(score, sizes), **further_measures(outputs, labels, sizes)}
    return Baseline(name, quality(score, sizes), note, measures, is_balanced)
