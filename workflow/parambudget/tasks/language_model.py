"""Predicting the next byte of a text. An example is a window, with a prediction at each position.

Logits for a whole test part would be hundreds of times its size. So a run keeps one output for each
window, the sum of its losses, and the label that goes with that is the number of its bytes.
"""

from __future__ import annotations

import math
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from parambudget.records.datasets import NO_SYMBOL, Array, Description
from parambudget.records.histories import Score
from parambudget.tasks import metrics
from parambudget.tasks.classification import Classification
from parambudget.tasks.interface import Task

if TYPE_CHECKING:
    from torch import Tensor


class LanguageModel(Task):
    name = "language_model"
    title = "language modelling task"
    loss = "cross-entropy"
    words = "bits per byte"
    metrics = metrics.OF_A_TEXT
    test, gap, primary = metrics
    baselines = MappingProxyType({"trivial": "byte_frequencies", "ngram": "ngram"})
    counts_right_answers = False
    refused_settings = ("random_labels", "class_weights")
    default_splits, default_steps = 1, 1000  # Its runs are long, and seldom get to overfit.
    default_activation = "gelu"  # as in GPT-2
    takes_log_probabilities = True
    why_outputs_are_unbounded = Classification.why_outputs_are_unbounded

    def batch_loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs.flatten(0, -2), labels.flatten(), ignore_index=NO_SYMBOL)

    def example_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        losses = cross_entropy(
            outputs.flatten(0, -2), labels.flatten(), ignore_index=NO_SYMBOL, reduction="none"
        )
        return losses.view(labels.shape).sum(dim=-1)

    def are_right(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return labels.new_zeros(labels.shape[:-1]).bool()

    def kept_outputs(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self.example_losses(outputs.float(), labels)[:, None]

    def score_of(self, outputs: Array, labels: Array, weights: Array | None = None) -> Score:
        return Score(metrics.mean_over_bytes(outputs, labels), None)

    def reported(self, score: Score, data: Description) -> dict[str, float]:
        return {"bits_per_byte": score.loss / math.log(2), "loss": score.loss}

    def in_words(self, score: float) -> str:
        return f"bits per byte {score:.4g}"

    def predictions(self, outputs: Array) -> Array:
        return outputs[:, 0].copy()

    def answers(self, outputs: Array, labels: Array, data: Description) -> dict[str, Array]:
        return {"bytes": labels.astype(np.int64), "loss": outputs[:, 0] / labels}

    def strata(self, labels: Array) -> Array:
        return np.zeros(len(labels), np.uint8)
