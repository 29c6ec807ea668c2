"""The reference engine: plain autograd on any `nn.Module`. Tests hold the others to it."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from parambudget.learners.builders.generic import compute_repeatably, seed_generators
from parambudget.learners.builders.mlp import StreamDropout, dropout_factors
from parambudget.learners.families import family_of
from parambudget.records.datasets import EVALUATION_BATCH, Dataset, Split
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.records.streams import batch_order, dropout_key
from parambudget.tasks import task_of
from parambudget.tasks.weights import class_weights
from parambudget.training.descent import Descent
from parambudget.training.loop import Updates, validated
from parambudget.training.steps import learning_rates


class ReferenceEngine:
    """Trains one run. Each batch goes to the network's device, and its outputs come back."""

    def __init__(
        self, spec: RunSpec, state: State, data: Dataset, device: torch.device | str = "cpu"
    ) -> None:
        compute_repeatably()
        self._spec, self._data, self._device = spec, data, device
        self._task = task_of(data.description)
        self.network = network = family_of(spec).initial_network(spec, data.description).to(device)
        self.restore(0, state.weights)  # after the move, so a model's own tensors go there too
        self._optimizer = Descent(spec, network.parameters(), state.optimizer)
        weights = class_weights(spec, data)
        self._class_weights = None if weights is None else torch.from_numpy(weights)
        self._dropouts = [m for m in network.modules() if isinstance(m, StreamDropout)]

    def select(self, members: Sequence[int]) -> None:
        """It has just one."""

    def train_epoch(self, number: int) -> list[Updates]:
        # On a GPU, the fused kernels of attention add up their gradients in no fixed order.
        with nullcontext() if self._device == "cpu" else sdpa_kernel(SDPBackend.MATH):
            return self._train_epoch(number)

    def _train_epoch(self, number: int) -> list[Updates]:
        seed_generators(self._spec, number)
        self.network.train()
        inputs, labels = map(torch.from_numpy, (self._data.train.inputs, self._data.train.labels))
        order = torch.from_numpy(batch_order(self._spec, number, len(labels)))
        size, key = self._spec.batch_size, torch.tensor(dropout_key(self._spec, number))
        total_loss, answers, labels = 0.0, [], labels[order]
        rates = learning_rates(self._spec, number, len(labels))
        for start, batch, targets, rate in zip(
            count(0, size), order.split(size), labels.split(size), rates
        ):
            self._draw_dropout(key, start, len(batch))
            if self._spec.model.has_loss:
                outputs = self._watched_outputs(inputs, batch, order[-size:])
            else:
                outputs = self._outputs(inputs, batch, order[-size:])
            loss = self._task.batch_loss(outputs, targets)
            answers.append(self._task.are_right(outputs, targets))
            self._optimizer.zero_grad()
            if self._spec.model.has_loss:
                # A lone last example has company, which batch normalisation needs.
                places = slice(start, start + size) if len(batch) > 1 else slice(-size, None)
                self._own_loss(inputs[order[places]], labels[places]).backward()
            elif self._class_weights is None:
                loss.backward()
            else:
                losses = self._task.example_losses(outputs, targets)
                (losses * self._class_weights.to(outputs)[targets]).mean().backward()
            self.update(rate)
            total_loss += loss.item() * len(batch)
        right = torch.cat(answers).numpy()
        correct = np.add.reduceat(right, range(0, len(order), size), dtype=np.int64)
        running = self._task.mean_score(total_loss, int(correct.sum()), len(order))
        return [Updates(running, correct)]

    def update(self, rate: float) -> None:
        """Step along the gradients. A subclass can watch the training here."""
        self._optimizer.step(rate)

    def score_train(self) -> list[Score]:
        return [self._score(self._data.train)]

    def score_test(self) -> list[Score]:
        return [self._score(self._data.test)]

    def score_validation(self) -> list[Score]:
        return [validated(next(self.outputs("validation")), self._spec, self._data)]

    def outputs(self, part: str) -> Iterator[NDArray[np.float32]]:
        yield self._logits(self._data.parts[part]).numpy()

    def weights_are_finite(self) -> list[bool]:
        return [all(tensor.isfinite().all() for tensor in self.network.parameters())]

    def weights(self, member: int) -> Arrays:
        return family_of(self._spec).weights_of(self.network, self._spec)

    def restore(self, member: int, weights: Arrays) -> None:
        family_of(self._spec).load(self.network, weights)

    def optimizer_state(self, member: int) -> Arrays:
        return self._optimizer.state()

    def _score(self, split: Split) -> Score:
        outputs, labels = self._logits(split).double(), torch.from_numpy(split.labels)
        loss = self._task.example_losses(outputs, labels).sum().item()
        correct = int(self._task.are_right(outputs, labels).sum())
        return self._task.mean_score(loss, correct, len(labels))

    def _draw_dropout(self, key: torch.Tensor, start: int, size: int) -> None:
        if self._dropouts:
            rate = torch.tensor(self._spec.dropout, dtype=torch.float64)
            factors = dropout_factors(
                self._spec.widths, rate, key, torch.arange(start, start + size)
            )
            for module, own in zip(self._dropouts, factors, strict=True):
                module.factors = own.to(self._device)

    def _outputs(self, inputs: Tensor, rows: Tensor, company: Tensor) -> Tensor:
        """A lone example that a network cannot take, as with batch normalisation, passes as the
        last of `company`. Only its own outputs count.
        """
        if len(rows) > 1:
            return self._forward(inputs.index_select(0, rows))
        with suppress(Exception):  # any other cause fails again below
            outputs = self._forward(inputs.index_select(0, rows))
            if outputs.shape == (1, self._data.description.outputs):
                return outputs
        return self._forward(inputs.index_select(0, company))[-1:]

    @torch.no_grad()
    def _watched_outputs(self, inputs: Tensor, rows: Tensor, company: Tensor) -> Tensor:
        """For the running scores of a network with its own loss, in a pass that changes nothing."""
        modes = [(module, module.training) for module in self.network.modules()]
        self.network.eval()
        outputs = self._outputs(inputs, rows, company)
        for module, was_training in modes:
            module.training = was_training
        return outputs

    def _own_loss(self, inputs: Tensor, labels: Tensor) -> Tensor:
        inputs, labels = inputs.to(self._device), labels.to(self._device)
        return family_of(self._spec).own_loss(self.network, self._spec, inputs, labels)

    def _forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(inputs.to(self._device))
        return outputs.cpu()

    def _logits(self, split: Split) -> torch.Tensor:
        self.network.eval()
        inputs, rows = torch.from_numpy(split.inputs), torch.arange(len(split.labels))
        before, outputs = self.weights(0) if self._spec.keeps_state else None, []
        with torch.no_grad():
            for part in rows.split(EVALUATION_BATCH):
                outputs.append(self._outputs(inputs, part, rows[[-1, -1]]))
                if before:  # so that a score is that of the stored network, and changes nothing
                    self.restore(0, before)
        return torch.cat(outputs)
