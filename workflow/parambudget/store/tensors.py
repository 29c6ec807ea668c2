"""A finished run's weights and predictions."""

from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
from numpy.typing import NDArray
from torch import nn

from parambudget.files import atomic_file, write_atomically
from parambudget.store.runs import PREDICTIONS, WEIGHTS, RunStore
from parambudget.training.engine import Arrays
from parambudget.training.network import build_network


def write_weights(folder: Path, weights: Arrays) -> None:
    write_atomically(folder / WEIGHTS, safetensors.numpy.save(weights))


def write_predictions(
    folder: Path, predicted: NDArray[np.int64], labels: NDArray[np.int64]
) -> None:
    with atomic_file(folder / PREDICTIONS) as file:
        np.savez_compressed(file, predicted=predicted, label=labels)


def read_network(store: RunStore, run: str) -> nn.Module:
    store.verify(run)
    record = store.record(run)
    network = build_network(record.spec, record.data)
    network.load_state_dict(safetensors.torch.load_file(store.folder(run) / WEIGHTS))
    return network.eval()
