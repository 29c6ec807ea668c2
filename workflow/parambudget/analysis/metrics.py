"""What architectures are compared on. A name is a column of runs.csv and a key of the margins."""

from dataclasses import dataclass
from typing import Literal

from parambudget.records.datasets import Description
from parambudget.study.model import Study


@dataclass(frozen=True)
class Metric:
    name: str
    words: str
    higher_is_better: bool
    unit: Literal["points", "steps", "target units"]

    @property
    def is_share(self) -> bool:
        return self.unit == "points"

    @property
    def is_steps(self) -> bool:
        return self.unit == "steps"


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


CLASSIFICATION = Task(
    "classification",
    "accuracy",
    "accuracy",
    test=Metric("test_accuracy", "test accuracy", True, "points"),
    gap=Metric("gap", "overfitting gap", False, "points"),
    others=(Metric("steps_to_threshold", "steps to threshold", False, "steps"),),
)
REGRESSION = Task(
    "regression",
    "rmse",
    "RMSE",
    test=Metric("test_rmse", "test RMSE", False, "target units"),
    gap=Metric("rmse_gap", "overfitting gap", False, "target units"),
)
METRICS = {metric.name: metric for task in (CLASSIFICATION, REGRESSION) for metric in task.metrics}


def task_of(data: Description) -> Task:
    return REGRESSION if data.target else CLASSIFICATION


def is_gap_by_full_pass(study: Study) -> bool:
    """Whether the gap needs a full pass. Dropout lowers the running score, hiding overfitting."""
    return any(study.values("dropout"))


def task_with(metric: str) -> Task:
    """The task that a metric belongs to."""
    return REGRESSION if METRICS[metric] in REGRESSION.metrics else CLASSIFICATION
