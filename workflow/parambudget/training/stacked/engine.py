"""Many MLPs of one shape, trained as one model with all their data on one device."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import layer_norm

from parambudget.networks.builders.mlp import ACTIVATIONS, dropout_factors, with_shortcut
from parambudget.networks.mlp import layer_sizes, parameter_shapes
from parambudget.records.datasets import EVALUATION_BATCH, Dataset, Split
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key, order_key, shuffled
from parambudget.training.loop import Updates, mean_score
from parambudget.training.reference import measure
from parambudget.training.steps import class_weights, learning_rates

_WARM_UPS = 3


class StackedEngine:
    def __init__(
        self, specs: Sequence[RunSpec], states: Sequence[State], data: Dataset, device: torch.device
    ) -> None:
        # Some containers turn on TensorFloat-32, which keeps 10 of float32's 23 bits.
        torch.set_float32_matmul_precision("highest")
        spec, runs, examples = specs[0], len(specs), len(data.train.labels)
        self._specs, self._device, self._description = specs, device, data.description
        self._parts = {name: self._on_device(part) for name, part in data.parts.items()}
        weights = class_weights(spec, data)
        self._class_weights = None if weights is None else torch.from_numpy(weights).to(device)
        self._stack = Stack(spec, layer_sizes(spec, data.description), runs, device)

        size = spec.batch_size
        self._batch_sizes = [min(size, examples - start) for start in range(0, examples, size)]

        self._orders = torch.zeros(runs, examples, dtype=torch.int64, device=device)
        self._dropout_keys = torch.zeros(runs, 1, 1, dtype=torch.int64, device=device)
        self._done = torch.zeros((), dtype=torch.int64, device=device)
        self._losses = torch.zeros(runs, dtype=torch.float64, device=device)
        self._correct = torch.zeros(runs, len(self._batch_sizes), dtype=torch.int64, device=device)
        self._rates = torch.zeros(len(self._batch_sizes), device=device)
        self._positions = torch.arange(examples, device=device)

        self._steps = {n: recorded(partial(self._step, n), device) for n in {*self._batch_sizes}}
        self._stack.load(states)

    def train_epoch(self, number: int) -> list[Updates]:
        keys = torch.tensor([[order_key(spec, number)] for spec in self._specs])
        self._orders.copy_(shuffled(keys.to(self._device), self._positions + 1))
        self._dropout_keys.copy_(torch.tensor([[[dropout_key(s, number)]] for s in self._specs]))
        rates = learning_rates(self._specs[0], number, len(self._positions))
        self._rates.copy_(torch.tensor(rates))
        for counter in (self._done, self._losses, self._correct):
            counter.zero_()
        for size in self._batch_sizes:
            self._steps[size]()
        running = self._scores(self._losses, self._correct.sum(dim=1), len(self._positions))
        return list(map(Updates, running, self._correct.to("cpu", copy=True).numpy()))

    def score_train(self) -> list[Score]:
        return self._score(*self._parts["train"])

    def score_test(self) -> list[Score]:
        return self._score(*self._parts["test"])

    def outputs(self, part: str) -> Iterator[NDArray[np.float32]]:
        return map(_to_host, torch.cat(list(self._logits_in_parts(self._parts[part][0])), dim=1))

    def weights_are_finite(self) -> list[bool]:
        return self._stack.weights_are_finite()

    def weights(self, member: int) -> Arrays:
        return self._stack.weights(member)

    def restore(self, member: int, weights: Arrays) -> None:
        self._stack.restore(member, weights)

    def optimizer_state(self, member: int) -> Arrays:
        return self._stack.optimizer_state(member)

    def _step(self, size: int) -> None:
        inputs, labels = self._parts["train"]
        # The remainder keeps the trial steps of `recorded` inside the orders.
        places = (self._done + self._positions[:size]) % len(self._positions)
        batches = self._orders.index_select(1, places)
        spec = self._specs[0]
        logits = self._stack.logits(
            inputs.index_select(0, batches.flatten()).unflatten(0, (-1, size)),
            dropout_factors(spec, self._dropout_keys, places) if spec.dropout else (),
        )
        targets, batch = labels[batches], places[:1] // self._batch_sizes[0]
        losses, right = measure(logits, targets)
        weighted = losses if self._class_weights is None else losses * self._class_weights[targets]
        self._stack.descend(weighted.sum(dim=1) / size, self._rates.index_select(0, batch))
        self._losses += losses.detach().sum(dim=1)
        self._correct.index_copy_(1, batch, right.sum(dim=1, keepdim=True))
        self._done += size

    def _score(self, inputs: Tensor, labels: Tensor) -> list[Score]:
        parts = zip(self._logits_in_parts(inputs), labels.split(EVALUATION_BATCH), strict=True)
        totals = [_measure(logits.double(), part.expand(len(logits), -1)) for logits, part in parts]
        losses, correct = (torch.stack(total).sum(dim=0) for total in zip(*totals, strict=True))
        return self._scores(losses, correct, len(labels))

    def _scores(self, losses: Tensor, correct: Tensor, examples: int) -> list[Score]:
        totals = zip(losses.tolist(), correct.tolist(), strict=True)
        return [mean_score(loss, right, examples, self._description) for loss, right in totals]

    @torch.no_grad()
    def _logits_in_parts(self, inputs: Tensor) -> Iterator[Tensor]:
        for part in inputs.split(EVALUATION_BATCH):
            yield self._stack.logits(part.expand(len(self._specs), -1, -1))

    def _on_device(self, split: Split) -> tuple[Tensor, Tensor]:
        inputs, labels = torch.from_numpy(split.inputs), torch.from_numpy(split.labels)
        return inputs.to(self._device), labels.to(self._device)


def _measure(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each run's summed loss and number of right answers."""
    losses, right = measure(logits, labels)
    return losses.sum(dim=1), right.sum(dim=1)


def recorded(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """The same step, but cheaper to call. On every device, `step` is run a few times first.

    A replay repeats the kernels on the same memory and runs no Python. So `step` must keep all that
    changes in tensors, change them in place, and read no value back to the host.
    """
    if device.type != "cuda":
        step()
        return step
    # Whatever torch sets up on first use must exist before the recording, on the same stream.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        for _ in range(_WARM_UPS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


class Stack:
    def __init__(
        self, spec: RunSpec, sizes: tuple[int, ...], runs: int, device: torch.device
    ) -> None:
        self._spec, self._shapes = spec, parameter_shapes(sizes, spec.layer_norm)
        self._activation = ACTIVATIONS[spec.activation]()
        # A matrix is runs × inputs × outputs, and a vector runs × 1 × outputs.
        self._tensors = [
            torch.zeros(runs, *(*shape, 1)[1::-1], device=device, requires_grad=True)
            for shape in self._shapes.values()
        ]
        # A recorded step sees a rate change only if that is a tensor.
        self._rate = torch.zeros((), device=device)
        # Each entry is updated from its own gradient alone, so one optimiser keeps the runs apart.
        self._optimizer = _optimizer_for_a_graph(spec, self._tensors, self._rate)

    def logits(self, inputs: Tensor, dropout: Sequence[Tensor] = ()) -> Tensor:
        """Map runs × examples × inputs to runs × examples × outputs."""
        values, pairs = inputs, zip(self._tensors[::2], self._tensors[1::2], strict=True)
        for layer, width in enumerate(self._spec.widths):
            weight, bias = next(pairs)
            outputs = torch.baddbmm(bias, values, weight)
            if self._spec.layer_norm:
                gain, shift = next(pairs)
                outputs = layer_norm(outputs, (width,)) * gain + shift
            outputs = self._activation(outputs)
            if dropout:
                outputs = outputs * dropout[layer]
            values = with_shortcut(outputs, values) if layer and self._spec.residual else outputs
        weight, bias = next(pairs)
        return torch.baddbmm(bias, values, weight)

    def descend(self, losses: Tensor, rate: Tensor) -> None:
        """One step on each run's own loss: no other term of the sum depends on its weights."""
        losses.sum().backward()
        if self._spec.is_scheduled:
            self._rate.copy_(rate[0])
        self._optimizer.step()
        self._optimizer.zero_grad()

    @torch.no_grad()
    def load(self, states: Sequence[State]) -> None:
        """Load the states in place. A step must come first, to make the optimiser's tensors."""
        for position, (name, tensor) in enumerate(zip(self._shapes, self._tensors, strict=True)):
            _fill(tensor, [state.weights[name] for state in states])
            for kind, kept in self._optimizer.state[tensor].items():
                key = f"{position}.{kind}"
                if not states[0].optimizer:
                    kept.zero_()
                elif kind == "step":
                    kept.fill_(float(states[0].optimizer[key]))
                else:
                    _fill(kept, [state.optimizer[key] for state in states])

    @torch.no_grad()
    def restore(self, run: int, weights: Arrays) -> None:
        for name, tensor in zip(self._shapes, self._tensors, strict=True):
            _fill(tensor[run : run + 1], [weights[name]])

    def weights(self, run: int) -> Arrays:
        named = zip(self._shapes.items(), self._tensors, strict=True)
        return {name: _of_run(tensor, run, shape) for (name, shape), tensor in named}

    def optimizer_state(self, run: int) -> Arrays:
        state = {}
        for position, shape in enumerate(self._shapes.values()):
            for kind, kept in self._optimizer.state[self._tensors[position]].items():
                array = _to_host(kept) if kind == "step" else _of_run(kept, run, shape)
                state[f"{position}.{kind}"] = array
        return state

    def weights_are_finite(self) -> list[bool]:
        finite = torch.stack([tensor.isfinite().flatten(1).all(dim=1) for tensor in self._tensors])
        return finite.all(dim=0).tolist()


def _optimizer_for_a_graph(
    spec: RunSpec, tensors: list[Tensor], changing: Tensor
) -> torch.optim.Optimizer:
    rate, decay = changing if spec.is_scheduled else spec.learning_rate, spec.weight_decay
    if spec.optimizer == "sgd":
        fused = spec.is_scheduled or None  # any other form reads a tensor's rate back to the host
        return torch.optim.SGD(tensors, rate, spec.momentum, weight_decay=decay, fused=fused)
    adam = torch.optim.AdamW if spec.optimizer == "adamw" else torch.optim.Adam
    return adam(tensors, rate, weight_decay=decay, fused=True, capturable=True)


def _fill(stacked: Tensor, arrays: Sequence[NDArray[np.float32]]) -> None:
    stacked.mT.copy_(torch.from_numpy(np.stack(arrays)).view(stacked.mT.shape))


def _of_run(stacked: Tensor, run: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
    return _to_host(stacked[run].T.contiguous()).reshape(shape)


def _to_host(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.detach().to("cpu", copy=True).numpy()
