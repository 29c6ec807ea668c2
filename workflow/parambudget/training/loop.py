"""The loop over a run's epochs, and what it asks of an engine."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Dataset
from parambudget.records.histories import Arrays, Curve, Epoch, History, Score, kept_epoch
from parambudget.records.specs import RunSpec
from parambudget.tasks import task_of
from parambudget.tasks.weights import class_weights

_EARLY_FULL_PASSES = 2

# Every step to 64, every second to 128, and so on: none is more than 1/32 past the one before.
_SIGNIFICANT_BITS = 6


@dataclass(frozen=True)
class Updates:
    """An epoch's batches, each scored before its update."""

    running: Score
    correct: NDArray[np.int64]  # in each batch; all zero if the task counts none


class Engine(Protocol):
    """Trains one or more runs, its members, which have the same network.

    Every list has one item for each selected member. At first, all are selected.
    """

    def select(self, members: Sequence[int]) -> None:
        """Train and score only these from now on. The others' weights may still change.

        One that was left out is selected again only to be restored and scored.
        """

    def train_epoch(self, number: int) -> list[Updates]:
        """One update for each batch of that epoch's order, the last and short one included."""

    def score_train(self) -> list[Score]: ...

    def score_test(self) -> list[Score]: ...

    def score_validation(self) -> list[Score]:
        """With the weights of the classes, or training for them would look like getting worse."""

    def outputs(self, part: str) -> Iterator[NDArray[np.float32]]:
        """Each member's outputs for one of the data's `parts`, as examples × outputs."""

    def weights_are_finite(self) -> list[bool]: ...

    def weights(self, member: int) -> Arrays:
        """A copy of a member's weights, as in a `State`."""

    def restore(self, member: int, weights: Arrays) -> None:
        """Put back earlier weights of a member, to score them."""

    def optimizer_state(self, member: int) -> Arrays:
        """A copy of a member's optimiser state, as in a `State`."""


@dataclass(frozen=True, slots=True)
class Progress:
    history: History = ()
    best: Arrays = field(default_factory=dict)  # with early stopping, the kept epoch's weights
    kept: int = 0  # the history's `kept_epoch`, which would be slow to find anew after each

    def has_ended(self, spec: RunSpec) -> bool:
        done = len(self.history)
        return done >= spec.epochs or done - self.kept >= (spec.patience or math.inf)

    def is_beaten_by(self, epoch: Epoch) -> bool:
        """Whether a run would keep this epoch, if it were the next."""
        return not self.history or kept_epoch((self.history[self.kept - 1], epoch)) == 2


@dataclass(frozen=True)
class Outcome:
    history: History  # without the epoch in which the run diverged
    weights: Arrays
    outputs: NDArray[np.float32] | None = None  # For the test part, or None if the run diverged.


def train(
    engine: Engine,
    specs: Sequence[RunSpec],
    starts: Sequence[Progress],
    after_epoch: Callable[[Mapping[int, Progress]], None] = lambda _: None,
    with_curves: bool = True,
) -> list[Outcome]:
    """Train on from equally long histories, until each member has ended or diverged.

    `after_epoch` gets the members that have finished that epoch.
    """
    sound, outcomes = dict(enumerate(starts)), dict[int, Outcome]()
    training, number = list(sound), len(starts[0].history)
    while True:
        ended = {member for member in training if sound[member].has_ended(specs[member])}
        if not (training := [member for member in training if member not in ended]):
            break
        for member in ended:
            if not sound[member].best:  # The engine may train it on with the others.
                sound[member] = replace(sound[member], best=engine.weights(member))
        number += 1
        engine.select(training)
        epochs = _train_epoch(engine, number, bool(specs[0].patience), with_curves)
        are_finite = engine.weights_are_finite()
        for member, epoch, is_finite in zip(training, epochs, are_finite, strict=True):
            if is_finite and _has_finite_losses(epoch):
                before = sound[member]
                best, kept = before.best, before.kept
                if before.is_beaten_by(epoch):
                    best, kept = engine.weights(member) if epoch.validation else {}, number
                sound[member] = Progress((*before.history, epoch), best, kept)
            else:
                outcomes[member] = Outcome(sound.pop(member).history, engine.weights(member))
        if training := [member for member in training if member in sound]:
            after_epoch({member: sound[member] for member in training})
    outcomes |= _scored(engine, sound) if sound else {}
    return [outcomes[member] for member in range(len(starts))]


def _scored(engine: Engine, ended: Mapping[int, Progress]) -> dict[int, Outcome]:
    """Score the weights that the members keep. The kept epoch gets a full pass."""
    engine.select(list(ended))
    for member, progress in ended.items():
        if progress.best:
            engine.restore(member, progress.best)
    outcomes, full_passes = {}, engine.score_train()
    for member, full_pass, outputs in zip(ended, full_passes, engine.outputs("test"), strict=True):
        epochs, weights = list(ended[member].history), engine.weights(member)
        kept = ended[member].kept - 1
        epochs[kept] = replace(epochs[kept], train=epochs[kept].train or full_pass)
        if _has_finite_losses(epochs[kept]):
            outcomes[member] = Outcome(tuple(epochs), weights, outputs)
        else:
            outcomes[member] = Outcome(tuple(epochs[:kept]), weights)
    return outcomes


def scored_in_full(outcome: Outcome, data: Dataset) -> Outcome:
    """Where the epochs have scored a sample of the test part, give the kept one all of it."""
    if outcome.outputs is None or len(data.test.sample.labels) == len(data.test.labels):
        return outcome
    epochs, kept = list(outcome.history), kept_epoch(outcome.history) - 1
    score = task_of(data.description).score_of(outcome.outputs, data.test.labels)
    if not math.isfinite(score.loss):
        return Outcome(tuple(epochs[:kept]), outcome.weights)
    epochs[kept] = replace(epochs[kept], test=score)
    return replace(outcome, history=tuple(epochs))


def _train_epoch(engine: Engine, number: int, is_validated: bool, with_curves: bool) -> list[Epoch]:
    began = time.perf_counter()
    updates = engine.train_epoch(number)
    seconds, nothing = (time.perf_counter() - began) / len(updates), [None] * len(updates)
    full_passes = engine.score_train() if number <= _EARLY_FULL_PASSES else nothing
    validations = engine.score_validation() if is_validated else nothing
    scores, epochs = zip(updates, engine.score_test(), full_passes, validations, strict=True), []
    for own, test, full_pass, validation in scores:
        has_curve = with_curves and test.accuracy is not None
        curve = thinned_curve(own.correct, number) if has_curve else None
        epochs.append(Epoch(own.running, test, full_pass, seconds, curve, validation))
    return epochs


@np.errstate(all="ignore")  # a run may overflow
def validated(outputs: NDArray[np.float32], spec: RunSpec, data: Dataset) -> Score:
    """The score of a run's outputs for its validation part."""
    labels = data.parts["validation"].labels
    return task_of(data.description).score_of(outputs, labels, class_weights(spec, data))


def _has_finite_losses(epoch: Epoch) -> bool:
    for score in (epoch.running, epoch.test, epoch.train, epoch.validation):
        if score and not math.isfinite(score.loss):
            return False
    return True


def thinned_curve(correct: NDArray[np.int64], epoch: int) -> Curve:
    """Sum up the right answers of an epoch's batches, at fewer steps as learning slows."""
    steps, totals = _kept_steps(len(correct), epoch), [0, *accumulate(correct.tolist())]
    return Curve(steps, tuple([totals[step] for step in steps]))


@lru_cache(maxsize=1000)
def _kept_steps(count: int, epoch: int) -> tuple[int, ...]:
    steps = np.arange(1, count + 1)
    overall = steps + (epoch - 1) * count
    _, bits = np.frexp(overall)
    spacing = 1 << np.maximum(0, bits - _SIGNIFICANT_BITS)
    return tuple(steps[(overall % spacing == 0) | (steps == count)].tolist())
