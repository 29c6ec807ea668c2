"""How good a model's outputs are on labelled examples. scikit-learn gives the same values.

A classifier's outputs are logits, and a regression's are in the units of the scaled target.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Description
from parambudget.records.histories import Score

Array = NDArray[Any]
Measures = dict[str, float | None]  # None where the labels leave one undefined

# Beyond the loss and the accuracy or RMSE, which every epoch has.
OF_CLASSES = ("balanced_accuracy", "auroc", "average_precision")
OF_A_NUMBER = ("mae", "r2")
LOWER_IS_BETTER = ("loss", "rmse", "mae")


def predictions_of(outputs: Array, data: Description) -> Array:
    """The predictions, in the form of the labels."""
    return outputs[:, 0].copy() if data.target else outputs.argmax(axis=1)


def score_of(
    outputs: Array, labels: Array, data: Description, weights: Array | None = None
) -> Score:
    """The mean loss and the accuracy. `weights` has a factor for each class's losses."""
    outputs = outputs.astype(np.float64)
    if data.target:
        return Score(float(np.square(outputs[:, 0] - labels).mean()), None)
    losses = -_log_probabilities(outputs)[np.arange(len(labels)), labels]
    loss = losses.mean() if weights is None else (weights[labels] * losses).mean()
    return Score(float(loss), float((outputs.argmax(axis=1) == labels).mean()))


def quality(score: Score, data: Description) -> float:
    """The accuracy or, for regression, the root mean squared error in the target's units."""
    if data.target:
        return data.target.sd * math.sqrt(score.loss)
    assert score.accuracy is not None
    return score.accuracy


def plain_measures(score: Score, data: Description) -> dict[str, float]:
    """The quality and the loss. A regression's loss is in the square of the target's units."""
    if data.target:
        return {"rmse": quality(score, data), "loss": data.target.sd**2 * score.loss}
    return {"accuracy": quality(score, data), "loss": score.loss}


def further_measures(outputs: Array, labels: Array, data: Description) -> Measures:
    outputs = outputs.astype(np.float64)
    if data.target:
        errors, variance = outputs[:, 0] - labels, labels.var(dtype=np.float64)
        return {
            "mae": data.target.sd * float(np.abs(errors).mean()),
            "r2": float(1 - np.square(errors).mean() / variance) if np.ptp(labels) else None,
        }
    counts = np.bincount(labels, minlength=data.outputs)
    right = np.bincount(labels[outputs.argmax(axis=1) == labels], minlength=data.outputs)
    present = np.flatnonzero(counts)
    if data.outputs == 2:
        # The log-odds rank as the probability does, and never round to a tie.
        rarer = 1 if data.rarer_class is None else data.rarer_class
        scores = {rarer: outputs[:, rarer] - outputs[:, 1 - rarer]}
    else:
        columns = _log_probabilities(outputs).T
        scores = {each: columns[each] for each in present.tolist()}
    areas = [_areas(own, labels == each) for each, own in scores.items() if len(present) > 1]
    auroc, average_precision = np.mean(areas, axis=0).tolist() if areas else (None, None)
    return {
        "balanced_accuracy": float((right[present] / counts[present]).mean()),
        "auroc": auroc,
        "average_precision": average_precision,
    }


def _areas(scores: Array, is_positive: Array) -> tuple[float, float]:
    """The area under the ROC curve, with ties as halves, and the average precision."""
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    below, not_above = (negatives.searchsorted(positives, side) for side in ("left", "right"))
    # With each positive example's score as the threshold.
    true, false = len(positives) - positives.searchsorted(positives), len(negatives) - below
    return (below + not_above).mean() / (2 * len(negatives)), (true / (true + false)).mean()


def _log_probabilities(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
