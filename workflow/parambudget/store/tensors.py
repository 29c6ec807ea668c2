"""A finished run's weights and predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from parambudget.data.dataset import Scaling
from parambudget.files import atomic_file, write_atomically
from parambudget.store.runs import PREDICTIONS, WEIGHTS, RunStore
from parambudget.training.state import Arrays


def write_weights(folder: Path, weights: Arrays) -> None:
    write_atomically(folder / WEIGHTS, safetensors.numpy.save(weights))


def write_predictions(
    folder: Path, predicted: NDArray[Any], labels: NDArray[Any], target: Scaling | None = None
) -> None:
    if target:
        predicted, labels = (target.mean + target.sd * v.astype(float) for v in (predicted, labels))
    with atomic_file(folder / PREDICTIONS) as file:
        np.savez_compressed(file, predicted=predicted, label=labels)


def read_predictions(store: RunStore, run: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """With the labels."""
    with np.load(store.folder(run) / PREDICTIONS) as stored:
        return stored["predicted"], stored["label"]


def read_weights(store: RunStore, run: str) -> Arrays:
    store.verify(run)
    return safetensors.numpy.load_file(store.folder(run) / WEIGHTS)
