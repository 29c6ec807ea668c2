"""Simple models as yardsticks for the networks. They have scikit-learn's defaults, untuned.

scikit-learn is imported late, since that takes a second.
"""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np

from parambudget.learners.interface import Estimator, Fit
from parambudget.learners.ngrams import Ngram
from parambudget.records.datasets import Array, Dataset, Description
from parambudget.records.specs import RunSpec
from parambudget.records.streams import shuffled
from parambudget.tasks.logits import as_logits

# These bound the time and the memory of a fit.
_MOST_VALUES = 100_000_000
_MOST_WEIGHTS = 5_000_000
_MOST_ITERATIONS = 300
_MOST_FOR_TREES = 5000  # inputs × the trees of one round
_MOST_TREES_IN_A_ROUND = 100
# A class that the training part lacks counts as so many examples. With none, one test example of
# it would decide the loss.
_UNSEEN = 0.5


def logits_among(probabilities: Array, classes: Array, data: Description) -> Array:
    """A classifier's outputs, from its probabilities of the classes that it was fitted on."""
    whole = np.full((len(probabilities), data.outputs), _UNSEEN / data.train_examples)
    whole[:, classes] = probabilities
    return as_logits(whole)


class _CommonestClass(Estimator):
    title = "the commonest class"

    def fit(self, spec: RunSpec, data: Dataset) -> Fit:
        labels = data.train.labels
        counts = np.bincount(labels, minlength=data.description.outputs)
        shares = np.maximum(counts, _UNSEEN) / len(labels)
        return Fit(np.tile(as_logits(shares), (len(data.test.labels), 1)))


class _TrainingMean(Estimator):
    title = "the training mean"

    def fit(self, spec: RunSpec, data: Dataset) -> Fit:
        return Fit(np.full((len(data.test.labels), 1), data.train.labels.mean(dtype=np.float64)))


class _ScikitLearn(Estimator):
    @abstractmethod
    def model(self) -> Any: ...

    @abstractmethod
    def obstacle(self, data: Description) -> str:
        """Why the data is too large for it. Empty if it is not."""

    @abstractmethod
    def most_examples(self, data: Description) -> int: ...

    @abstractmethod
    def outputs(self, model: Any, inputs: Array, data: Description) -> Array:
        """The fitted model's answers, in the form of a network's outputs."""

    def fit(self, spec: RunSpec, data: Dataset) -> Fit:
        from sklearn.exceptions import ConvergenceWarning

        if obstacle := self.obstacle(data.description):
            return Fit(None, f"not fitted, since {obstacle}")
        train, most, notes = data.train, self.most_examples(data.description), []
        if len(train.labels) > most:
            order = shuffled(np.array(0), np.arange(1, len(train.labels) + 1))
            train = train.among(np.sort(order[:most]))
            notes.append(f"fitted on a random {most:,} of the training examples")
        if np.ptp(train.labels) == 0:
            return Fit(None, "not fitted, since its sample has one value of the target")
        model = self.model()
        if spec.class_weights == "balanced":
            model.set_params(class_weight="balanced")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(train.inputs.astype(np.float64), train.labels)
        if any(warning.category is ConvergenceWarning for warning in caught):
            notes.append(f"stopped after {_MOST_ITERATIONS} iterations, before it converged")
        batches = np.split(data.test.inputs, range(most, len(data.test.labels), most))
        outputs = [self.outputs(model, batch, data.description) for batch in batches]
        return Fit(np.concatenate(outputs), "; ".join(notes))


class _Classifier(_ScikitLearn):
    takes_class_weights = True

    def outputs(self, model: Any, inputs: Array, data: Description) -> Array:
        return logits_among(model.predict_proba(inputs), model.classes_, data)


class _Regressor(_ScikitLearn):
    def outputs(self, model: Any, inputs: Array, data: Description) -> Array:
        return np.asarray(model.predict(inputs), np.float64)[:, None]


class _Linear(_ScikitLearn):
    def obstacle(self, data: Description) -> str:
        if data.inputs * data.outputs > _MOST_WEIGHTS:
            return f"it has over {_MOST_WEIGHTS:,} weights"
        return ""

    def most_examples(self, data: Description) -> int:
        return _MOST_VALUES // (data.inputs + data.outputs)


class _LogisticRegression(_Linear, _Classifier):
    title = "logistic regression"

    def model(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=_MOST_ITERATIONS)


class _RidgeRegression(_Linear, _Regressor):
    title = "ridge regression"

    def model(self) -> Any:
        from sklearn.linear_model import Ridge

        return Ridge()


class _BoostedTrees(_ScikitLearn):
    """Without scikit-learn's early stopping, which fails if a class has just one example."""

    title = "boosted trees"
    needs_table = True

    def obstacle(self, data: Description) -> str:
        trees = _trees_in_a_round(data)
        if trees > _MOST_TREES_IN_A_ROUND or data.inputs * trees > _MOST_FOR_TREES:
            return "so many inputs or classes would take long"
        return ""

    def most_examples(self, data: Description) -> int:
        return _MOST_VALUES // (data.inputs * _trees_in_a_round(data))


def _trees_in_a_round(data: Description) -> int:
    return data.outputs if data.outputs > 2 else 1


class _BoostedClassifier(_BoostedTrees, _Classifier):
    def model(self) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        # A rare class can make unpenalised leaves explode.
        return HistGradientBoostingClassifier(
            early_stopping=False, l2_regularization=1.0, random_state=0
        )


class _BoostedRegressor(_BoostedTrees, _Regressor):
    def model(self) -> Any:
        from sklearn.ensemble import HistGradientBoostingRegressor

        return HistGradientBoostingRegressor(early_stopping=False, random_state=0)


# Each task names its own among these.
ESTIMATORS: dict[str, Estimator] = {
    "commonest_class": _CommonestClass(),
    "training_mean": _TrainingMean(),
    "logistic_regression": _LogisticRegression(),
    "ridge_regression": _RidgeRegression(),
    "boosted_classifier": _BoostedClassifier(),
    "boosted_regressor": _BoostedRegressor(),
    "byte_frequencies": Ngram("the bytes' frequencies", order=1),
    "ngram": Ngram("a 5-gram model", order=5),
}
