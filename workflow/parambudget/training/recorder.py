"""What an engine's runs leave behind: lines of progress, checkpoints, and finished runs."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from statistics import fmean
from typing import TypeVar

from parambudget.networks.families import size_of
from parambudget.records.datasets import Dataset
from parambudget.records.histories import Epoch, History, State
from parambudget.records.specs import PlannedRun, describe
from parambudget.store.format import Environment, RunRecord, quality
from parambudget.store.runs import RunStore
from parambudget.store.tensors import Checkpoint, write_checkpoint, write_predictions, write_weights
from parambudget.training.devices import Device
from parambudget.training.engine import Engine
from parambudget.training.loop import Outcome

T = TypeVar("T")

# Checksums, compression and waiting for the disk all let other threads run.
_WRITERS = 4


class Recorder:
    def __init__(
        self,
        starts: Mapping[PlannedRun, Checkpoint],
        engine: Engine,
        data: Dataset,
        store: RunStore,
        device: Device,
    ) -> None:
        self._runs, self._starts = list(starts), list(starts.values())
        self._engine, self._data, self._store, self._device = engine, data, store, device
        self._environment = device.environment(self._runs[0].spec)
        self._saved_at = time.monotonic()

    def begin(self) -> None:
        if done := len(self._starts[0].history):
            print(f"{describe(self._runs)}: going on after epoch {done}")
            # The checkpoint may be that of a shorter or longer run, which may be pruned.
            _for_each(self._write_checkpoint, dict(enumerate(self._starts)))

    def after_epoch(self, histories: Mapping[int, History]) -> None:
        number, last = len(next(iter(histories.values()))), self._runs[0].spec.epochs
        waited = time.monotonic() - self._saved_at
        if number == last or waited >= self._device.seconds_between_checkpoints:
            checkpoints = {member: self._checkpoint(member, h) for member, h in histories.items()}
            _for_each(self._write_checkpoint, checkpoints)
            self._saved_at = time.monotonic()
        epochs = [history[-1] for history in histories.values()]
        print(
            f"{describe([self._runs[member] for member in histories])}: epoch {number}/{last}, "
            f"{'on average ' if len(epochs) > 1 else ''}"
            f"loss {fmean(epoch.running.loss for epoch in epochs):.4g}, "
            f"{'validation' if self._runs[0].is_trial else 'test'} {self._quality(epochs)}, "
            f"{epochs[0].seconds * len(self._runs):.1f} s"
        )

    def finish(self, outcomes: Sequence[Outcome]) -> None:
        for run, outcome in zip(self._runs, outcomes, strict=True):
            if outcome.predictions is None:
                print(f"{run.label}: diverged in epoch {len(outcome.history) + 1}")
        _for_each(self._write_run, dict(enumerate(outcomes)))

    def _quality(self, epochs: Sequence[Epoch]) -> str:
        data = self._data.description
        mean = fmean(quality(epoch.test, data) for epoch in epochs)
        return f"RMSE {mean:.4g}" if data.target else f"accuracy {mean:.2%}"

    def _checkpoint(self, member: int, history: History) -> Checkpoint:
        state = State(self._engine.weights(member), self._engine.optimizer_state(member))
        return Checkpoint(history, state, self._environments(member))

    def _environments(self, member: int) -> tuple[Environment, ...]:
        return tuple(dict.fromkeys([*self._starts[member].environments, self._environment]))

    def _write_checkpoint(self, member: int, checkpoint: Checkpoint) -> None:
        write_checkpoint(self._store.folder(self._runs[member].id), checkpoint)

    def _write_run(self, member: int, outcome: Outcome) -> None:
        run, data = self._runs[member], self._data.description
        folder = self._store.folder(run.id)
        write_weights(folder, outcome.weights)
        if outcome.predictions is not None:
            write_predictions(folder, outcome.predictions, self._data.test.labels, data.target)
        record = RunRecord(
            spec=run.spec,
            data=data,
            parameters=size_of(run.spec, data.inputs, data.outputs).parameters,
            status="diverged" if outcome.predictions is None else "ok",
            history=outcome.history,
            environments=self._environments(member),
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        self._store.finish(run.id, record)


def _for_each(write: Callable[[int, T], None], items: Mapping[int, T]) -> None:
    with ThreadPoolExecutor(_WRITERS) as writers:
        list(writers.map(write, items, items.values()))
