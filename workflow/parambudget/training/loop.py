"""A run from its first epoch, or from a checkpoint, to its last."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from parambudget.data.dataset import Dataset
from parambudget.training.engine import Arrays, ReferenceEngine, State
from parambudget.training.history import Epoch
from parambudget.training.network import build_network, count_parameters
from parambudget.training.spec import RunSpec
from parambudget.training.streams import batch_order

_EARLY_FULL_PASSES = 2


@dataclass(frozen=True)
class Progress:
    """A run after some epochs. It does not depend on how many are to follow."""

    history: tuple[Epoch, ...]
    state: State


@dataclass(frozen=True)
class Outcome:
    parameters: int
    history: tuple[Epoch, ...]  # without the epoch in which the run diverged
    weights: Arrays
    predictions: NDArray[np.int64] | None  # None if the run diverged


def train(
    spec: RunSpec,
    data: Dataset,
    device: str,
    start: Progress | None,
    after_epoch: Callable[[Progress], None],
) -> Outcome:
    network = build_network(spec, data.description)
    parameters = count_parameters(network)
    engine = ReferenceEngine(network, spec, data, device)
    history = start.history if start else ()
    if start:
        engine.restore(start.state)

    for number in range(len(history) + 1, spec.epochs + 1):
        began = time.perf_counter()
        running = engine.train_epoch(batch_order(spec, number, len(data.train.labels)))
        seconds = time.perf_counter() - began
        full_pass = engine.score_train() if number <= _EARLY_FULL_PASSES else None
        epoch, state = Epoch(running, engine.score_test(), full_pass, seconds), engine.state()
        if not _finite(epoch, state):
            return Outcome(parameters, history, state.weights, predictions=None)
        history += (epoch,)
        after_epoch(Progress(history, state))

    state = engine.state()
    last = replace(history[-1], train=history[-1].train or engine.score_train())
    if not _finite(last, state):
        return Outcome(parameters, history[:-1], state.weights, predictions=None)
    return Outcome(parameters, (*history[:-1], last), state.weights, engine.predict_test())


def _finite(epoch: Epoch, state: State) -> bool:
    scores = [score for score in (epoch.running, epoch.test, epoch.train) if score]
    return all(math.isfinite(score.loss) for score in scores) and all(
        np.isfinite(tensor).all() for tensor in state.weights.values()
    )
