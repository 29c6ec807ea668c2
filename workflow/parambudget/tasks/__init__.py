"""What a network is asked to predict. All that differs between tasks is in this package."""

from parambudget.tasks.classification import Classification
from parambudget.tasks.interface import HasTarget, Task
from parambudget.tasks.language_model import LanguageModel
from parambudget.tasks.metrics import Metric
from parambudget.tasks.regression import Regression

__all__ = ["CLASSIFICATION", "LANGUAGE_MODEL", "METRICS", "REGRESSION", "TASKS", "Task", "task_of"]

CLASSIFICATION, REGRESSION, LANGUAGE_MODEL = Classification(), Regression(), LanguageModel()
TASKS: dict[str, Task] = {task.name: task for task in (CLASSIFICATION, REGRESSION, LANGUAGE_MODEL)}
# By name. Where tasks share one, as for the loss, the first task's stands here.
METRICS: dict[str, Metric] = {}
for _task in TASKS.values():
    METRICS |= {metric.name: metric for metric in _task.metrics if metric.name not in METRICS}


def task_of(data: HasTarget) -> Task:
    """The task of a dataset, given its description or its source."""
    if data.task:
        return TASKS[data.task]
    return REGRESSION if data.target else CLASSIFICATION
