"""What the host spends on each run of a GPU's stack, measured with an engine that takes no time."""

import io
import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.workspace import NORMAL, paper_plan, prepare_mnist, scratch_folder
from parambudget.data.prepared import map_prepared
from parambudget.records.datasets import Dataset, Description
from parambudget.records.histories import Arrays, Score, State
from parambudget.records.specs import RunSpec
from parambudget.store.runs import RunStore
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store
from parambudget.training.loop import Updates

SEEDS = 100


class Instant:
    """Gives answers of the right sizes, and computes none."""

    def __init__(self, states: Sequence[State], data: Dataset) -> None:
        shape = len(data.test.labels), data.description.outputs
        self._states, self._outputs = states, np.random.default_rng(0).random(shape, np.float32)
        self._scores = [Score(np.pi, 1 / np.e)] * len(states)

    def select(self, members: Sequence[int]) -> None:
        """All train to the end."""

    def train_epoch(self, number: int) -> list[Updates]:
        return [Updates(score, np.full(938, 60)) for score in self._scores]

    def score_train(self) -> list[Score]:
        return self._scores

    score_test = score_validation = score_train

    def outputs(self, part: str) -> Iterator[NDArray[np.float32]]:
        return iter([self._outputs] * len(self._states))

    def restore(self, member: int, weights: Arrays) -> None:
        self._states[member].weights.update(weights)

    def weights_are_finite(self) -> list[bool]:
        return [True] * len(self._states)

    def weights(self, member: int) -> Arrays:
        return {name: array.copy() for name, array in self._states[member].weights.items()}

    def optimizer_state(self, member: int) -> Arrays:
        return {
            f"{name}.{n}": array for n in (1, 2) for name, array in self.weights(member).items()
        }


class Stacking(Cpu):
    seconds_between_checkpoints = 30.0

    def runs_at_once(self, specs: Sequence[RunSpec], data: Description) -> int:
        return SEEDS

    def engine(
        self, specs: Sequence[RunSpec], states: Sequence[State], datasets: Sequence[Dataset]
    ) -> Instant:
        return Instant(states, datasets[0])


def main() -> None:
    with scratch_folder():
        data, runs = (
            map_prepared(prepare_mnist()).data,
            paper_plan(architectures=NORMAL, seeds=SEEDS).runs,
        )
        times = []
        for folder in "abcde":
            began = np.array([time.process_time(), time.perf_counter()])
            with redirect_stdout(io.StringIO()):
                train_into_store(runs, lambda _: data, RunStore(Path(folder)), Stacking())
            times.append([time.process_time(), time.perf_counter()] - began)
    cpu, wall = 1000 * np.median(times, axis=0) / SEEDS
    print(f"For each run: {cpu:.1f} ms of CPU time, and {wall:.1f} ms on the clock")


if __name__ == "__main__":
    main()
