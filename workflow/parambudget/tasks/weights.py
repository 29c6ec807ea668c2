"""The weights of the classes in a loss."""

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Dataset
from parambudget.records.specs import RunSpec


def class_weights(spec: RunSpec, data: Dataset) -> NDArray[np.float32] | None:
    """For each class, n / (classes × its examples), so that the training examples average 1."""
    if spec.class_weights == "none":
        return None
    counts = np.bincount(data.train.labels, minlength=data.description.outputs)
    weights = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return np.where(counts, weights, 0).astype(np.float32)
