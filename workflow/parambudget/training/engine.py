"""The reference engine: plain autograd on any `nn.Module`, with the data in memory."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import cross_entropy

from parambudget.data.dataset import Dataset, Split
from parambudget.training.history import Score
from parambudget.training.spec import RunSpec

OPTIMIZERS = {"adam": torch.optim.Adam}
_EVALUATION_BATCH = 1000

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class State:
    """All that the next step depends on."""

    weights: Arrays
    optimizer: Arrays


class ReferenceEngine:
    def __init__(self, network: nn.Module, spec: RunSpec, data: Dataset, device: str) -> None:
        # The order of a sum depends on the number of threads, and with it the last bits.
        torch.set_num_threads(1)
        self._device = device
        self._batch_size = spec.batch_size
        self._network = network.to(device)
        self._optimizer = OPTIMIZERS[spec.optimizer](network.parameters(), lr=spec.learning_rate)
        self._train, self._test = self._on_device(data.train), self._on_device(data.test)

    def train_epoch(self, order: NDArray[np.intp]) -> Score:
        """One update for each batch of `order`, the last and short one included."""
        self._network.train()
        inputs, labels = self._train
        # Summed on the device, so that a GPU need not wait after every step.
        total_loss = torch.zeros((), dtype=torch.float64, device=self._device)
        correct = torch.zeros((), dtype=torch.int64, device=self._device)
        for batch in torch.from_numpy(order).to(self._device).split(self._batch_size):
            logits, targets = self._network(inputs.index_select(0, batch)), labels[batch]
            loss = cross_entropy(logits, targets)
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()
            total_loss.add_(loss.detach(), alpha=len(batch))
            correct += (logits.argmax(dim=1) == targets).sum()
        return Score(total_loss.item() / len(order), correct.item() / len(order))

    def score_train(self) -> Score:
        return self._score(*self._train)

    def score_test(self) -> Score:
        return self._score(*self._test)

    def predict_test(self) -> NDArray[np.int64]:
        return self._logits(self._test[0]).argmax(dim=1).cpu().numpy()

    def state(self) -> State:
        optimizer = {
            f"{index}.{name}": tensor
            for index, tensors in self._optimizer.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }
        return State(_copied(self._network.state_dict()), _copied(optimizer))

    def restore(self, state: State) -> None:
        self._network.load_state_dict({k: torch.tensor(v) for k, v in state.weights.items()})
        nested: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, array in state.optimizer.items():
            index, name = key.split(".")
            nested[int(index)][name] = torch.tensor(array)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": nested})

    def _score(self, inputs: torch.Tensor, labels: torch.Tensor) -> Score:
        logits = self._logits(inputs)
        correct = (logits.argmax(dim=1) == labels).sum().item()
        return Score(cross_entropy(logits.double(), labels).item(), correct / len(labels))

    def _logits(self, inputs: torch.Tensor) -> torch.Tensor:
        self._network.eval()
        with torch.no_grad():
            return torch.cat([self._network(part) for part in inputs.split(_EVALUATION_BATCH)])

    def _on_device(self, split: Split) -> tuple[torch.Tensor, torch.Tensor]:
        inputs, labels = torch.from_numpy(split.inputs), torch.from_numpy(split.labels)
        return inputs.to(self._device), labels.to(self._device)


def _copied(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
