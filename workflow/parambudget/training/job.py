"""A training job: its runs, in groups that suit the device, from checkpoints into the store."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from statistics import fmean
from typing import TypeVar

from parambudget.networks.families import family_of, first_state, size_of
from parambudget.records.datasets import Dataset, Description
from parambudget.records.histories import Epoch, History, State
from parambudget.records.specs import PlannedRun, by_network, describe
from parambudget.store.runs import Environment, RunRecord, RunStore, quality
from parambudget.store.tensors import (
    Checkpoint,
    furthest_checkpoints,
    write_checkpoint,
    write_predictions,
    write_weights,
)
from parambudget.system.errors import InputError
from parambudget.training.devices import Device
from parambudget.training.loop import Engine, Outcome, train

Work = Callable[[list[PlannedRun]], None]

T = TypeVar("T")

# Checksums, compression and waiting for the disk all let other threads run.
_WRITERS = 4


def train_into_store(
    runs: Sequence[PlannedRun], data: Dataset, store: RunStore, device: Device
) -> None:
    missing = [run for run in runs if not store.has(run.id)]
    if not missing:
        print(f"{describe(runs)}: already stored")
    train_group = partial(_train_group, data=data, store=store, device=device)
    in_groups(train_group, missing, data.description, device)


def _train_group(runs: list[PlannedRun], data: Dataset, store: RunStore, device: Device) -> None:
    with ExitStack() as locks:
        # In one order everywhere, so that two jobs cannot wait for each other.
        for run_id in sorted(run.id for run in runs):
            locks.enter_context(store.writing(run_id))
        missing = [run for run in runs if not store.has(run.id)]
        found = furthest_checkpoints(store, [run.spec for run in missing])
        by_epoch: dict[int, dict[PlannedRun, Checkpoint]] = defaultdict(dict)
        for run, checkpoint in zip(missing, found, strict=True):
            start = checkpoint or _beginning(run, data)
            by_epoch[len(start.history)][run] = start
        for starts in by_epoch.values():
            _train_together(starts, data, store, device)


def _train_together(
    starts: Mapping[PlannedRun, Checkpoint], data: Dataset, store: RunStore, device: Device
) -> None:
    specs = [run.spec for run in starts]
    engine = device.engine(specs, [start.state for start in starts.values()], data)
    recorder = Recorder(starts, engine, data, store, device)
    recorder.begin()
    histories = [start.history for start in starts.values()]
    recorder.finish(train(engine, histories, specs[0].epochs, recorder.after_epoch))


def _beginning(run: PlannedRun, data: Dataset) -> Checkpoint:
    return Checkpoint(history=(), state=first_state(run.spec, data.description), environments=())


def in_groups(work: Work, runs: Sequence[PlannedRun], data: Description, device: Device) -> None:
    """Do some work on the runs, on as many seeds of one network at once as suit the device."""
    problems = []
    for seeds in by_network(runs):
        try:
            with family_of(seeds[0].spec).running(seeds[0].spec):
                _on_seeds(work, seeds, data, device)
        except InputError as error:  # one network's trouble must not cost the others
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))


def _on_seeds(work: Work, runs: list[PlannedRun], data: Description, device: Device) -> None:
    most = len(runs)
    while runs:
        rounds = math.ceil(len(runs) / min(most, device.runs_at_once(runs[0].spec, data)))
        size = math.ceil(len(runs) / rounds)
        try:
            work(runs[:size])
        except (MemoryError, RuntimeError) as error:
            if not device.is_out_of_memory(error):
                raise
            if size == 1:
                raise InputError(
                    f"{runs[0].label} does not fit into the memory of {device.name}. "
                    "Free some, choose another `device`, or use a smaller network or batch_size."
                ) from error
            most = size // 2
            print(f"{describe(runs[:size])}: out of memory; going on with at most {most} at once")
        else:
            runs = runs[size:]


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
        return Checkpoint(
            history, state, self._environments(member), self._runs[member].spec.behaviour
        )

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
