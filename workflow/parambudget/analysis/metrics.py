"""What architectures are compared on. A name is a column of runs.csv and a key of the margins."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from parambudget.analysis.metric_names import nature_of
from parambudget.records.datasets import Description
from parambudget.study.model import Study

Scores = TypeVar("Scores", float, NDArray[np.float64])
Unit = Literal["points", "steps", "nats", "target units", "squared target units", "units"]


@dataclass(frozen=True)
class Metric:
    name: str
    words: str
    higher_is_better: bool
    unit: Unit
    perfect: float = 1.0  # if higher is better; infinite if there is no best score

    def error_of(self, score: Scores) -> Scores:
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


@dataclass(frozen=True)
class Task:
    name: str
    score: str  # as in the names of columns
    words: str
    test: Metric
    gap: Metric  # how much better training looks than the test
    others: tuple[Metric, ...] = ()

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return self.test, self.gap, *self.others

    @property
    def test_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.measure]

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)


def _known(name: str, words: str, unit: Unit) -> Metric:
    nature = nature_of(name)
    assert nature
    return Metric(name, words, nature.higher_is_better, unit)


CLASSIFICATION = Task(
    "classification",
    "accuracy",
    "accuracy",
    test=_known("test_accuracy", "test accuracy", "points"),
    gap=_known("gap", "overfitting gap", "points"),
    others=(
        _known("steps_to_threshold", "steps to threshold", "steps"),
        _known("test_balanced_accuracy", "test balanced accuracy", "points"),
        _known("test_auroc", "test AUROC", "points"),
        _known("test_average_precision", "test average precision", "points"),
        _known("test_loss", "test loss", "nats"),
    ),
)
REGRESSION = Task(
    "regression",
    "rmse",
    "RMSE",
    test=_known("test_rmse", "test RMSE", "target units"),
    gap=_known("rmse_gap", "overfitting gap", "target units"),
    others=(
        _known("test_mae", "test MAE", "target units"),
        _known("test_r2", "test R²", "points"),
        _known("test_loss", "test loss", "squared target units"),
    ),
)


def task_of(data: Description) -> Task:
    return REGRESSION if data.target else CLASSIFICATION


def is_gap_by_full_pass(study: Study) -> bool:
    """Whether the gap needs a full pass. Dropout lowers the running score, hiding overfitting."""
    return any(study.values("dropout"))


def metrics_among(columns: Collection[str]) -> list[Metric]:
    """The metrics that a table of runs has."""
    task = REGRESSION if REGRESSION.test.name in columns else CLASSIFICATION
    return [metric for metric in task.metrics if metric.name in columns]
