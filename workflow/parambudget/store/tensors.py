"""A finished run's weights and predictions."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from parambudget.files import atomic_file, write_atomically
from parambudget.store.runs import PREDICTIONS, WEIGHTS, RunStore
from parambudget.training.state import Arrays


def write_weights(folder: Path, weights: Arrays) -> None:
    write_atomically(folder / WEIGHTS, safetensors.numpy.save(weights))


def write_predictions(
    folder: Path, predicted: NDArray[np.int64], labels: NDArray[np.int64]
) -> None:
    with atomic_file(folder / PREDICTIONS) as file:
        np.savez_compressed(file, predicted=predicted, label=labels)


def read_correctness(store: RunStore, run: str) -> NDArray[np.bool_]:
    """For each test example, whether the run predicts its label."""
    with np.load(store.folder(run) / PREDICTIONS) as stored:
        return np.asarray(stored["predicted"] == stored["label"])


def read_weights(store: RunStore, run: str) -> Arrays:
    store.verify(run)
    return safetensors.numpy.load_file(store.folder(run) / WEIGHTS)
