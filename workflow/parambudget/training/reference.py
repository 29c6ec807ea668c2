"""The reference engine: plain autograd on any `nn.Module`. Tests hold the others to it."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from parambudget.learners.builders.generic import compute_repeatably, seed_generators
from parambudget.learners.builders.mlp import StreamDropout, dropout_factors
from parambudget.learners.families import family_of
from parambudget.records.datasets import Dataset, Split, scored_at_once
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import MLP, RunSpec
from parambudget.records.streams import dropout_key
from parambudget.tasks import task_of
from parambudget.tasks.weights import class_weights
from parambudget.training.descent import Descent
from parambudget.training.loop import Updates, validated
from parambudget.training.steps import epoch_order, learning_rates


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
        modules = network.modules() if spec.model == MLP else ()
        self._dropouts = [each for each in modules if isinstance(each, StreamDropout)]

    def select(self, members: Sequence[int]) -> None:
        """It has just one."""

    def train_epoch(self, number: int) -> list[Updates]:
        # On a GPU, the fused kernels of attention add up their gradients in no fixed order.
        with nullcontext() if self._device == "cpu" else sdpa_kernel(SDPBackend.MATH):
            return self._train_epoch(number)

    def _train_epoch(self, number: int) -> list[Updates]:
        seed_generators(self._spec, number)
        self.network.train()
        train = self._data.train
        order, draws = epoch_order(self._spec, number, len(train.labels))
        size = min(self._spec.batch_size, len(train.labels))
        key, total_loss, correct = torch.tensor(dropout_key(self._spec, number)), 0.0, []

        def examples(places: slice) -> list[Tensor]:
            return list(map(torch.tensor, train.examples(order[places], draws[places])))

        rates = learning_rates(self._spec, number, len(train.labels))
        for start, rate in zip(range(0, len(order), size), rates, strict=False):
            inputs, labels = batch = examples(slice(start, start + size))
            # A lone last example has company, which batch normalisation needs.
            company = batch if len(labels) > 1 else examples(slice(-size, None))
            self._draw_dropout(key, start, len(labels))
            if self._spec.model.has_loss:
                outputs = self._watched_outputs(inputs, company[0])
            else:
                outputs = self._outputs(inputs, company[0])
            loss = self._task.batch_loss(outputs, labels)
            correct.append(int(self._task.are_right(outputs, labels).sum()))
            self._optimizer.zero_grad()
            if self._spec.model.has_loss:
                self._own_loss(*company).backward()
            elif self._class_weights is None:
                loss.backward()
            else:
                losses = self._task.example_losses(outputs, labels)
                (losses * self._class_weights.to(outputs)[labels]).mean().backward()
            self.update(rate)
            total_loss += loss.item() * len(labels)
        running = self._task.mean_score(total_loss, sum(correct), len(order))
        return [Updates(running, np.array(correct, np.int64))]

    def update(self, rate: float) -> None:
        """Step along the gradients. A subclass can watch the training here."""
        self._optimizer.step(rate)

    def score_train(self) -> list[Score]:
        return [self._score(self._data.train)]

    def score_test(self) -> list[Score]:
        return [self._score(self._data.test)]

    def score_validation(self) -> list[Score]:
        sample = self._data.parts["validation"].sample
        data = replace(self._data, validation=sample)
        return [validated(self._kept_outputs(sample), self._spec, data)]

    def outputs(self, part: str) -> Iterator[NDArray[np.float32]]:
        yield self._kept_outputs(self._data.parts[part])

    def weights_are_finite(self) -> list[bool]:
        return [all(tensor.isfinite().all() for tensor in self.network.parameters())]

    def weights(self, member: int) -> Arrays:
        return family_of(self._spec).weights_of(self.network, self._spec)

    def restore(self, member: int, weights: Arrays) -> None:
        family_of(self._spec).load(self.network, weights)

    def optimizer_state(self, member: int) -> Arrays:
        return self._optimizer.state()

    @np.errstate(all="ignore")  # a run may overflow
    def _score(self, split: Split) -> Score:
        sample = split.sample
        return self._task.score_of(self._kept_outputs(sample), sample.labels)

    def _draw_dropout(self, key: torch.Tensor, start: int, size: int) -> None:
        if self._dropouts:
            rate = torch.tensor(self._spec.dropout, dtype=torch.float64)
            factors = dropout_factors(
                self._spec.widths, rate, key, torch.arange(start, start + size)
            )
            for module, own in zip(self._dropouts, factors, strict=True):
                module.factors = own.to(self._device)

    def _outputs(self, inputs: Tensor, company: Tensor) -> Tensor:
        """A lone example that a network cannot take, as with batch normalisation, passes as the
        last of `company`. Only its own outputs count.
        """
        if len(inputs) > 1:
            return self._forward(inputs)
        with suppress(Exception):  # any other cause fails again below
            outputs = self._forward(inputs.clone())
            if outputs.shape == self._spec.model.output_shape(1, self._data.description.outputs):
                return outputs
        return self._forward(company)[-1:]

    @torch.no_grad()
    def _watched_outputs(self, inputs: Tensor, company: Tensor) -> Tensor:
        """For the running scores of a network with its own loss, in a pass that changes nothing."""
        modes = [(module, module.training) for module in self.network.modules()]
        self.network.eval()
        outputs = self._outputs(inputs.clone(), company.clone())
        for module, was_training in modes:
            module.training = was_training
        return outputs

    def _own_loss(self, inputs: Tensor, labels: Tensor) -> Tensor:
        inputs, labels = inputs.to(self._device), labels.to(self._device)
        return family_of(self._spec).own_loss(self.network, self._spec, inputs, labels)

    def _forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(inputs.to(self._device))
        return outputs.cpu()

    @torch.no_grad()
    def _kept_outputs(self, split: Split) -> NDArray[np.float32]:
        self.network.eval()
        before, kept = self.weights(0) if self._spec.keeps_state else None, []
        at_once = scored_at_once(self._spec.model.context)
        for start in range(0, len(split.labels), at_once):
            places = np.arange(start, min(start + at_once, len(split.labels)))
            inputs, labels = map(torch.tensor, split.examples(places))
            kept.append(self._task.kept_outputs(self._outputs(inputs, inputs[[-1, -1]]), labels))
            if before:  # so that a score is that of the stored network, and changes nothing
                self.restore(0, before)
        return torch.cat(kept).numpy()
