"""Between a classifier's logits and its probabilities."""

import numpy as np

from parambudget.records.datasets import Array

_LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss


def log_probabilities(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def as_logits(probabilities: Array) -> Array:
    return np.asarray(np.log(np.maximum(probabilities, _LEAST_PROBABILITY)))
