"""All that the two kernels share: the runs' state, batches, updates and scores."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from parambudget.learners.mlp import layer_sizes
from parambudget.records.datasets import EVALUATION_BATCH, Array, Dataset, Description, Split
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.records.streams import dropout_key, order_key
from parambudget.tasks import task_of
from parambudget.tasks.weights import class_weights
from parambudget.training.fast.buffer import Floats, aligned_zeros
from parambudget.training.fast.capacity import suits_lanes
from parambudget.training.fast.draws import Rows, shuffle
from parambudget.training.fast.kernel import Doubles, Kernel, Numbers
from parambudget.training.fast.losses import CORRECT, LOSS, LOSSES, TOTALS, WEIGHTED_LOSS, measure
from parambudget.training.fast.optimizers import NO_STEP, SETTINGS, STEPS, settings_of, update
from parambudget.training.loop import Updates
from parambudget.training.steps import joined, learning_rates, moments_of

Item = TypeVar("Item")

# A run may overflow. The loop finds that out from its losses and weights.
_silently = np.errstate(all="ignore")


class _Part:
    """One part of each run's data, such as its test part."""

    def __init__(self, splits: Sequence[Split]) -> None:
        whole, self.starts = joined(splits)
        self.inputs = np.ascontiguousarray(whole.inputs)
        self.labels = np.array(whole.labels, np.float32)
        self.sizes = [len(split.labels) for split in splits]


class FastEngine:
    """Trains runs in blocks, each with as many as the kernel has lanes.

    The selected runs fill the first blocks, so the lane of a run that has stopped goes to another.
    A run with fewer examples than its neighbours repeats its last one, which then does not count.
    """

    def __init__(
        self, specs: Sequence[RunSpec], states: Sequence[State], datasets: Sequence[Dataset]
    ) -> None:
        spec, data = specs[0], datasets[0].description
        self._specs, self._task = specs, task_of(data)
        self._loss = LOSSES.index(self._task.loss)
        self._parts = {n: _Part([own.parts[n] for own in datasets]) for n in datasets[0].parts}
        self._kernel = _kernel_for(spec, data, self._loss, self._parts)
        self._layout, self._lanes = self._kernel.layout, self._kernel.lanes

        blocks, moments = math.ceil(len(specs) / self._lanes), 1 if spec.optimizer == "sgd" else 2
        self._state = aligned_zeros(blocks, 1 + moments, self._layout.length, self._lanes)
        self._settings = np.zeros((blocks, len(SETTINGS), self._lanes))
        self._class_weights = np.ones((blocks, self._lanes, data.outputs), np.float32)
        self._places = list(range(len(specs)))  # Each member's, counted through all blocks.
        self._members = list(range(len(specs)))  # The member in each place.
        self._selected: Sequence[int] = range(len(specs))
        # A trial is tested on its validation part, so one pass gives both scores.
        self._tests_on_validation = all(own.test is own.validation for own in datasets)
        self._totals: dict[str, list[Doubles]] = {}  # Of the parts scored since the last change.
        for member, (state, own) in enumerate(zip(states, datasets, strict=True)):
            self._load(member, state, own)

    def select(self, members: Sequence[int]) -> None:
        self._totals.clear()
        self._selected, chosen = members, set(members)
        free = [place for place in range(len(members)) if self._members[place] not in chosen]
        outside = [member for member in members if self._places[member] >= len(members)]
        for place, member in zip(free, outside, strict=True):
            self._swap(self._members[place], member)

    @_silently
    def train_epoch(self, number: int) -> list[Updates]:
        self._totals.clear()
        return self._in_order([u for block in self._blocks() for u in self._train(*block, number)])

    def score_train(self) -> list[Score]:
        return self._score("train", LOSS)

    def score_test(self) -> list[Score]:
        return self._score("test", LOSS)

    def score_validation(self) -> list[Score]:
        return self._score("test" if self._tests_on_validation else "validation", WEIGHTED_LOSS)

    @_silently
    def outputs(self, part: str) -> Iterator[Floats]:
        found = []
        for block, members in self._blocks():
            batches = [outputs.copy() for outputs, _, _ in self._passes(block, members, part)]
            joined, sizes = np.concatenate(batches), self._parts[part].sizes
            found += [joined[: sizes[m], :, lane].copy() for lane, m in enumerate(members)]
        return iter(self._in_order(found))

    def weights_are_finite(self) -> list[bool]:
        found: list[bool] = []
        for block, members in self._blocks():
            are_finite = np.isfinite(self._state[block, 0])
            found += [True] * len(members) if are_finite.all() else are_finite.all(0).tolist()
        return self._in_order(found)

    def weights(self, member: int) -> Arrays:
        tensors = self._layout.read(self._own(member)[0][0])
        return dict(zip(self._layout.names, tensors, strict=True))

    def restore(self, member: int, weights: Arrays) -> None:
        self._totals.clear()
        self._layout.write(self._own(member)[0][0], [weights[n] for n in self._layout.names])

    def optimizer_state(self, member: int) -> Arrays:
        spec, (own, settings, _) = self._specs[member], self._own(member)
        state: Arrays = {}
        for name, flat in zip(moments_of(spec), own[1:], strict=False):
            state |= {f"{n}.{name}": tensor for n, tensor in enumerate(self._layout.read(flat))}
        if spec.optimizer != "sgd":
            positions = range(len(self._layout.names))
            state |= {f"{n}.step": np.array(settings[STEPS], np.float32) for n in positions}
        return state

    def _own(self, member: int) -> list[Array]:
        """Views of a member's weights and moments, its settings, and its weights of the classes."""
        block, lane = divmod(self._places[member], self._lanes)
        state, settings = self._state[block, :, :, lane], self._settings[block, :, lane]
        return [state, settings, self._class_weights[block, lane]]

    def _load(self, member: int, state: State, data: Dataset) -> None:
        spec, (own, settings, of_classes) = self._specs[member], self._own(member)
        self.restore(member, state.weights)
        settings[:] = settings_of(spec, int(state.optimizer.get("0.step", 0)))
        for name, flat in zip(moments_of(spec) if state.optimizer else (), own[1:], strict=False):
            positions = range(len(self._layout.names))
            self._layout.write(flat, [state.optimizer[f"{n}.{name}"] for n in positions])
        if (weights := class_weights(spec, data)) is not None:
            of_classes[:] = weights

    def _swap(self, one: int, other: int) -> None:
        for a, b in zip(self._own(one), self._own(other), strict=True):
            a[...], b[...] = b.copy(), a.copy()
        self._places[one], self._places[other] = self._places[other], self._places[one]
        self._members[self._places[one]], self._members[self._places[other]] = one, other

    def _blocks(self) -> Iterator[tuple[int, list[int]]]:
        """The number of each block that has selected members, and those members by their lanes."""
        members = self._members[: len(self._selected)]
        for block, first in enumerate(range(0, len(members), self._lanes)):
            yield block, members[first : first + self._lanes]

    def _in_order(self, by_place: list[Item]) -> list[Item]:
        return [by_place[self._places[member]] for member in self._selected]

    def _train(self, number: int, members: list[int], epoch: int) -> list[Updates]:
        part, size, lanes = self._parts["train"], self._specs[0].batch_size, self._lanes
        sizes = self._by_lane(part.sizes, members)
        starts = range(0, sizes.max(), size)
        rows = np.zeros((sizes.max(), lanes), np.uint32)
        rates = np.zeros((len(starts), lanes))
        dropout, keys = np.zeros(lanes), np.zeros(lanes, np.int64)
        first_lanes: dict[object, int] = {}  # The trials of a split and seed have the same order.
        for lane, member in enumerate(members):
            spec, where = self._specs[member], (part.starts[member], part.sizes[member])
            if (first := first_lanes.setdefault((spec.stream_seed, where), lane)) == lane:
                shuffle(rows, lane, order_key(spec, epoch), *where)
            else:
                rows[:, lane] = rows[:, first]
            own = learning_rates(spec, epoch, part.sizes[member])
            rates[: len(own), lane], rates[len(own) :, lane] = own, NO_STEP
            if spec.dropout:
                dropout[lane], keys[lane] = spec.dropout, dropout_key(spec, epoch)

        state, settings = self._state[number], self._settings[number]
        block = state[0], self._class_weights[number], dropout, keys
        counts = (sizes - np.array(starts)[:, None]).clip(0, size)
        totals = np.zeros((len(starts), len(TOTALS), lanes))
        for start, count, total, rate in zip(starts, counts, totals, rates, strict=True):
            batch = rows[start : start + size]
            update(state, self._kernel.gradients(block, batch, start, count, total), settings, rate)

        correct, batches = totals[:, CORRECT].T.astype(np.int64), np.count_nonzero(counts, axis=0)
        # In the batches' order. A plain sum would choose its order by the shape of the array.
        scores = self._means(
            totals.cumsum(axis=0)[-1], LOSS, [part.sizes[member] for member in members]
        )
        return [Updates(s, own[:n]) for s, own, n in zip(scores, correct, batches, strict=False)]

    def _score(self, name: str, kind: int) -> list[Score]:
        if name not in self._totals:
            self._totals[name] = [self._summed(*block, name) for block in self._blocks()]
        sizes = [self._parts[name].sizes[member] for member in self._members]
        return self._in_order(self._means(np.hstack(self._totals[name]), kind, sizes))

    @_silently
    def _summed(self, block: int, members: list[int], name: str) -> Doubles:
        totals, labels = np.zeros((len(TOTALS), self._lanes)), self._parts[name].labels
        for outputs, rows, counts in self._passes(block, members, name):
            measure(self._loss, outputs, labels, rows, counts, self._class_weights[block], totals)
        return totals[:, : len(members)]

    def _passes(
        self, block: int, members: list[int], name: str
    ) -> Iterator[tuple[Floats, Rows, Numbers]]:
        """A part's outputs batch by batch, with their rows and how many of those count."""
        part = self._parts[name]
        starts, sizes = self._by_lane(part.starts, members), self._by_lane(part.sizes, members)
        for first in range(0, most := sizes.max(), EVALUATION_BATCH):
            numbers = np.arange(first, min(first + EVALUATION_BATCH, most))[:, None]
            rows = (starts + np.minimum(numbers, np.maximum(sizes - 1, 0))).astype(np.uint32)
            yield self._kernel.outputs(self._state[block, 0], name, rows), rows, sizes - first

    def _by_lane(self, values: list[int], members: list[int]) -> Numbers:
        return np.array([values[m] for m in members] + [0] * (self._lanes - len(members)))

    def _means(self, totals: Doubles, kind: int, sizes: Sequence[int]) -> list[Score]:
        sums = totals.tolist()
        return list(map(self._task.mean_score, sums[kind], map(int, sums[CORRECT]), sizes))


def _kernel_for(spec: RunSpec, data: Description, loss: int, parts: dict[str, _Part]) -> Kernel:
    """Each is imported late, since loading its compiled code takes time."""
    sizes = layer_sizes(spec, data)
    given = spec, sizes, loss, {n: part.inputs for n, part in parts.items()}, parts["train"].labels
    if suits_lanes(spec, data):
        from parambudget.training.fast.lanes import Lanes

        return Lanes(*given)
    from parambudget.training.fast.matrices import Matrices

    return Matrices(*given)
