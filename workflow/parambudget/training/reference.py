"""The reference engine: plain autograd on any `nn.Module`. Tests hold the others to it."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from parambudget.data.dataset import Dataset, Split
from parambudget.training.autograd import make_optimizer, measure, predictions
from parambudget.training.engine import Updates, mean_score
from parambudget.training.history import Score
from parambudget.training.network import StreamDropout, dropout_factors
from parambudget.training.shapes import EVALUATION_BATCH
from parambudget.training.spec import RunSpec
from parambudget.training.state import Arrays
from parambudget.training.streams import batch_order, dropout_key


class ReferenceEngine:
    """One run, on the CPU."""

    def __init__(
        self, spec: RunSpec, network: nn.Module, optimizer_state: Arrays, data: Dataset
    ) -> None:
        # The order of a sum depends on the number of threads, and with it the last bits.
        torch.set_num_threads(1)
        self._spec, self._network, self._data = spec, network, data
        self._optimizer = make_optimizer(spec, network.parameters())
        self._dropouts = [m for m in network.modules() if isinstance(m, StreamDropout)]
        nested: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, array in optimizer_state.items():
            position, name = key.split(".")
            nested[int(position)][name] = torch.tensor(array)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": nested})

    def train_epoch(self, number: int) -> list[Updates]:
        self._network.train()
        inputs, labels = map(torch.from_numpy, (self._data.train.inputs, self._data.train.labels))
        order = torch.from_numpy(batch_order(self._spec, number, len(labels)))
        total_loss, correct = 0.0, []
        key = torch.tensor(dropout_key(self._spec, number))
        for places in torch.arange(len(order)).split(self._spec.batch_size):
            self._draw_dropout(key, places)
            batch = order[places]
            losses, right = measure(self._network(inputs[batch]), labels[batch])
            loss = losses.mean()
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()
            total_loss += loss.item() * len(batch)
            correct.append(int(right.sum()))
        running = mean_score(total_loss, sum(correct), len(order), self._data.description)
        return [Updates(running, np.array(correct))]

    def score_train(self) -> list[Score]:
        return [self._score(self._data.train)]

    def score_test(self) -> list[Score]:
        return [self._score(self._data.test)]

    def predict_test(self) -> list[NDArray[Any]]:
        test = self._data.test
        return [predictions(self._logits(test), torch.from_numpy(test.labels)).numpy()]

    def weights_are_finite(self) -> list[bool]:
        return [all(tensor.isfinite().all() for tensor in self._network.parameters())]

    def weights(self, member: int) -> Arrays:
        return _copied(self._network.state_dict())

    def optimizer_state(self, member: int) -> Arrays:
        nested = self._optimizer.state_dict()["state"]
        return _copied({f"{i}.{name}": t for i in nested for name, t in nested[i].items()})

    def _score(self, split: Split) -> Score:
        losses, right = measure(self._logits(split).double(), torch.from_numpy(split.labels))
        return mean_score(losses.sum().item(), int(right.sum()), len(right), self._data.description)

    def _draw_dropout(self, key: torch.Tensor, places: torch.Tensor) -> None:
        if self._dropouts:
            factors = dropout_factors(self._spec, key, places)
            for module, own in zip(self._dropouts, factors, strict=True):
                module.factors = own

    def _logits(self, split: Split) -> torch.Tensor:
        self._network.eval()
        parts = torch.from_numpy(split.inputs).split(EVALUATION_BATCH)
        with torch.no_grad():
            return torch.cat([self._network(part) for part in parts])


def _copied(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}
