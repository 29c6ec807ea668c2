"""Predicting a number. The one output and the labels are in the units of the scaled target."""

from __future__ import annotations

import math
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from parambudget.records.datasets import Array, Description, Scaling
from parambudget.records.histories import Score
from parambudget.tasks import metrics
from parambudget.tasks.interface import HasTarget, Task
from parambudget.tasks.metrics import Metric

if TYPE_CHECKING:
    from torch import Tensor

# Splits are stratified by ranges of the target.
_MOST_RANGES = 10
_EXAMPLES_IN_A_RANGE = 20


class Regression(Task):
    name = title = "regression"
    loss = "squared error"
    words = "RMSE"
    metrics = metrics.OF_A_NUMBER
    test, gap = metrics[:2]
    primary = test
    baselines = MappingProxyType(
        {
            "trivial": "training_mean",
            "linear": "ridge_regression",
            "boosted_trees": "boosted_regressor",
        }
    )
    counts_right_answers = False
    refused_settings = ("random_labels", "class_weights")
    takes_log_probabilities = False
    why_outputs_are_unbounded = (
        "the target is standardised, and lies on both sides of 0 and beyond 1"
    )

    def batch_loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self.example_losses(outputs, labels).mean()

    def example_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs[..., 0] - labels).square()

    def are_right(self, outputs: Tensor, labels: Tensor) -> Tensor:
        import torch

        return torch.zeros_like(labels, dtype=torch.bool)

    def score_of(self, outputs: Array, labels: Array, weights: Array | None = None) -> Score:
        return Score(float(np.square(outputs.astype(np.float64)[:, 0] - labels).mean()), None)

    def reported(self, score: Score, data: Description) -> dict[str, float]:
        sd = _target(data).sd
        return {"rmse": sd * math.sqrt(score.loss), "loss": sd**2 * score.loss}

    def in_words(self, score: float) -> str:
        return f"RMSE {score:.4g}"

    def predictions(self, outputs: Array) -> Array:
        return outputs[:, 0].copy()

    def unscaled(self, labels: Array, data: Description) -> Array:
        target = _target(data)
        return np.asarray(target.mean + target.sd * labels.astype(float))

    def rescaled(self, labels: Array, train: Array, data: Description) -> tuple[Array, Description]:
        target = _target(data)
        mean, sd = float(labels[train].mean(dtype=float)), float(labels[train].std(dtype=float))
        scaled = ((labels.astype(np.float64) - mean) / sd).astype(np.float32)
        return scaled, replace(data, target=Scaling(target.mean + target.sd * mean, target.sd * sd))

    def strata(self, labels: Array) -> Array:
        count = min(_MOST_RANGES, max(1, len(labels) // _EXAMPLES_IN_A_RANGE))
        return np.sort(labels).searchsorted(labels) * count // len(labels)

    def scale_of(self, metric: Metric, data: HasTarget) -> float | None:
        sd = _target(data).sd
        return {"target units": sd, "squared target units": sd**2}.get(metric.unit)


def _target(data: HasTarget) -> Scaling:
    assert data.target
    return data.target
