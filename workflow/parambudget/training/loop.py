"""The loop over a run's epochs, and what it asks of an engine."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays, Curve, Epoch, History, Score

_EARLY_FULL_PASSES = 2

# Every step to 64, every second to 128, and so on: none is more than 1/32 past the one before.
_SIGNIFICANT_BITS = 6


@dataclass(frozen=True)
class Updates:
    """An epoch's batches, each scored before its update."""

    running: Score
    correct: NDArray[np.int64]  # in each batch; all zero for regression


def mean_score(loss: float, correct: int, examples: int, data: Description) -> Score:
    return Score(loss / examples, None if data.target else correct / examples)


class Engine(Protocol):
    """Trains one or more runs, its members, which differ in their seeds alone.

    Every list has one item for each member.
    """

    def train_epoch(self, number: int) -> list[Updates]:
        """One update for each batch of that epoch's order, the last and short one included."""

    def score_train(self) -> list[Score]: ...

    def score_test(self) -> list[Score]: ...

    def predict_test(self) -> list[NDArray[Any]]:
        """The predictions for the test part, in the form of its labels."""

    def weights_are_finite(self) -> list[bool]: ...

    def weights(self, member: int) -> Arrays:
        """A copy of a member's weights, as in a `State`."""

    def optimizer_state(self, member: int) -> Arrays:
        """A copy of a member's optimiser state, as in a `State`."""


@dataclass(frozen=True)
class Outcome:
    history: History  # without the epoch in which the run diverged
    weights: Arrays
    predictions: NDArray[Any] | None  # None if the run diverged


def train(
    engine: Engine,
    histories: Sequence[History],
    epochs: int,
    after_epoch: Callable[[Mapping[int, History]], None],
) -> list[Outcome]:
    """Train on from equally long histories. `after_epoch` gets those that have not diverged."""
    training, outcomes = dict(enumerate(histories)), {}

    def diverge(member: int, history: History) -> None:
        outcomes[member] = Outcome(history, engine.weights(member), predictions=None)
        del training[member]

    for number in range(len(histories[0]) + 1, epochs + 1):
        measured, finite_weights = _train_epoch(engine, number), engine.weights_are_finite()
        for member, history in list(training.items()):
            if finite_weights[member] and _has_finite_losses(measured[member]):
                training[member] = (*history, measured[member])
            else:
                diverge(member, history)
        if not training:
            break
        after_epoch(training)

    if training:
        full_passes = engine.score_train() if epochs > _EARLY_FULL_PASSES else None
        predictions = engine.predict_test()
        for member, (*earlier, last) in list(training.items()):
            last = replace(last, train=full_passes[member]) if full_passes else last
            if _has_finite_losses(last):
                weights = engine.weights(member)
                outcomes[member] = Outcome((*earlier, last), weights, predictions[member])
            else:
                diverge(member, tuple(earlier))
    return [outcomes[member] for member in range(len(histories))]


def _train_epoch(engine: Engine, number: int) -> list[Epoch]:
    began = time.perf_counter()
    updates = engine.train_epoch(number)
    seconds = (time.perf_counter() - began) / len(updates)
    full_passes = engine.score_train() if number <= _EARLY_FULL_PASSES else [None] * len(updates)
    epochs = []
    for own, test, full_pass in zip(updates, engine.score_test(), full_passes, strict=True):
        curve = None if test.accuracy is None else thinned_curve(own.correct, number)
        epochs.append(Epoch(own.running, test, full_pass, seconds, curve))
    return epochs


def _has_finite_losses(epoch: Epoch) -> bool:
    scores = (epoch.running, epoch.test, epoch.train)
    return all(math.isfinite(score.loss) for score in scores if score)


def thinned_curve(correct: NDArray[np.int64], epoch: int) -> Curve:
    """Sum up the right answers of an epoch's batches, at fewer steps as learning slows."""
    steps = _kept_steps(len(correct), epoch)
    totals = correct.cumsum().tolist()
    return Curve(steps, tuple(totals[step - 1] for step in steps))


@lru_cache(maxsize=1000)
def _kept_steps(count: int, epoch: int) -> tuple[int, ...]:
    steps = np.arange(1, count + 1)
    overall = steps + (epoch - 1) * count
    _, bits = np.frexp(overall)
    spacing = 1 << np.maximum(0, bits - _SIGNIFICANT_BITS)
    return tuple(steps[(overall % spacing == 0) | (steps == count)].tolist())
