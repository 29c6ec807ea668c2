"""What every task offers. tests/tasks/test_tasks.py holds each to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from parambudget.records.datasets import Array, ClassCount, Dataset, Description, Scaling
from parambudget.records.histories import Score
from parambudget.tasks.metrics import Metric, Scores

if TYPE_CHECKING:
    from torch import Tensor


class HasTarget(Protocol):
    """A dataset's `Description`, or its `DataSource`."""

    @property
    def task(self) -> str: ...

    @property
    def target(self) -> Scaling | None: ...


class Task(ABC):
    """A kind of prediction, with its loss, its metrics and its baselines.

    `outputs` are examples × outputs of a network, and `labels` are as a `Split` holds them.
    Methods import torch only when they are called, since planning and the fast engine need none.
    """

    name: str
    title: str  # Its name in a sentence.
    loss: str  # What training minimises, in words. The fast engine has a kernel under each name.
    words: str  # The usual score in a sentence, such as "RMSE".
    test: Metric  # The usual score on the test part, which every epoch records.
    gap: Metric
    primary: Metric  # What a study of the user's own data goes by, unless it names another.
    metrics: tuple[Metric, ...]
    baselines: Mapping[str, str]  # For each name in baselines.csv, one of the `ESTIMATORS`.
    counts_right_answers: bool  # True if an answer is right or wrong, so that runs have accuracies.
    refused_settings: tuple[str, ...] = ()  # The training settings that make no sense for it.
    # For the user's own data. None leaves it to the size of the data, or to early stopping.
    default_splits: int | None = None
    default_steps: int | None = None
    default_activation = "relu"
    takes_log_probabilities: bool  # True if a model may end in a log-softmax.
    why_outputs_are_unbounded: str  # Said to a user whose model ends in an activation.

    @abstractmethod
    def batch_loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """The mean loss of a batch, for autograd."""

    @abstractmethod
    def example_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Each example's loss. Any leading axes, such as that of a stack's runs, are kept."""

    @abstractmethod
    def are_right(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Whether each answer is right. All False if the task counts no right answers."""

    @abstractmethod
    def score_of(self, outputs: Array, labels: Array, weights: Array | None = None) -> Score:
        """The mean loss and any accuracy. `weights` has a factor for each class's losses."""

    @abstractmethod
    def reported(self, score: Score, data: Description) -> dict[str, float]:
        """The usual score and the loss, in the units of the tables."""

    @abstractmethod
    def in_words(self, score: float) -> str:
        """Spell the usual score for a line of progress, such as "accuracy 97.10%"."""

    @abstractmethod
    def predictions(self, outputs: Array) -> Array:
        """The answers, in the form of the labels."""

    def kept_outputs(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """What a run keeps of its network's outputs. The methods that take arrays get this."""
        return outputs

    def answers(self, outputs: Array, labels: Array, data: Description) -> dict[str, Array]:
        """The columns of `predictions()`."""
        return {
            "target": self.unscaled(labels, data),
            "predicted": self.unscaled(self.predictions(outputs), data),
        }

    def described(self, data: Dataset) -> Description:
        """The description of a first split, with whatever else the metrics need to know of it."""
        return data.description

    def count_classes(self, data: Dataset) -> list[ClassCount]:
        return []

    def unscaled(self, labels: Array, data: Description) -> Array:
        """Labels or predictions as users get them."""
        return labels

    def rescaled(self, labels: Array, train: Array, data: Description) -> tuple[Array, Description]:
        """Scale all labels anew by those in the mask `train`, for a further split."""
        return labels, data

    def strata(self, labels: Array) -> Array:
        """Number the kinds of example that a split keeps in proportion."""
        return labels

    def scale_of(self, metric: Metric, data: HasTarget) -> float | None:
        """The size that a metric's default margin is a share of. None if that margin is fixed."""
        return None

    @property
    def score(self) -> str:
        """The usual score as columns name it, such as "rmse"."""
        return self.test.measure

    @property
    def test_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.measure]

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)

    def mean_score(self, loss: float, correct: int, examples: int) -> Score:
        return Score(loss / examples, correct / examples if self.counts_right_answers else None)

    def scores_of(self, outputs: Array, labels: Array, data: Description) -> Scores:
        """Every metric of these outputs, under its `measure`."""
        outputs = outputs.astype(np.float64)
        scores: Scores = dict(self.reported(self.score_of(outputs, labels), data))
        for metric in self.metrics:
            if metric.of_outputs:
                scores[metric.measure] = metric.of_outputs(outputs, labels, data)
        return scores
