"""Predicting a class. The outputs are logits, and the labels are positions among the classes."""

from __future__ import annotations

from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from parambudget.records.datasets import Array, ClassCount, Dataset, Description
from parambudget.records.histories import Score
from parambudget.tasks import metrics
from parambudget.tasks.interface import Task
from parambudget.tasks.logits import log_probabilities

if TYPE_CHECKING:
    from torch import Tensor


class Classification(Task):
    name = title = "classification"
    loss = "cross-entropy"
    words = "accuracy"
    metrics = metrics.OF_CLASSES
    test, gap = metrics[:2]
    primary = metrics[-1]  # The loss shows differences that are too small to change many answers.
    baselines = MappingProxyType(
        {
            "trivial": "commonest_class",
            "linear": "logistic_regression",
            "boosted_trees": "boosted_classifier",
        }
    )
    counts_right_answers = True
    takes_log_probabilities = True  # The loss does the same to logits.
    why_outputs_are_unbounded = (
        "the loss applies a softmax itself, so the network could never grow confident"
    )

    def batch_loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs, labels)

    def example_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        losses = cross_entropy(outputs.flatten(0, -2), labels.flatten(), reduction="none")
        return losses.view(labels.shape)

    def are_right(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return outputs.argmax(dim=-1) == labels

    def score_of(self, outputs: Array, labels: Array, weights: Array | None = None) -> Score:
        outputs = outputs.astype(np.float64)
        losses = -log_probabilities(outputs)[np.arange(len(labels)), labels]
        loss = losses.mean() if weights is None else (weights[labels] * losses).mean()
        return Score(float(loss), float((outputs.argmax(axis=1) == labels).mean()))

    def reported(self, score: Score, data: Description) -> dict[str, float]:
        assert score.accuracy is not None
        return {"accuracy": score.accuracy, "loss": score.loss}

    def in_words(self, score: float) -> str:
        return f"accuracy {score:.2%}"

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(outputs.argmax(axis=1))

    def answers(self, outputs: Array, labels: Array, data: Description) -> dict[str, Array]:
        names, probabilities = np.array(data.classes), np.exp(log_probabilities(outputs)).T
        columns = {"target": names[labels], "predicted": names[self.predictions(outputs)]}
        return columns | {f"p_{n}": own for n, own in zip(data.classes, probabilities, strict=True)}

    def described(self, data: Dataset) -> Description:
        if data.description.outputs != 2:
            return data.description
        return replace(data.description, rarer_class=int(data.train.labels.mean() <= 0.5))

    def count_classes(self, data: Dataset) -> list[ClassCount]:
        names = data.description.classes
        train = np.bincount(data.train.labels, minlength=len(names)).tolist()
        test = np.bincount(data.test.labels, minlength=len(names)).tolist()
        return list(map(ClassCount, map(str, names), train, test))
